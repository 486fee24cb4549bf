"""Images and pages that present results."""
