"""Real sites: surveys that are loaded as textured terrain."""
