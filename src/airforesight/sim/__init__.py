"""The embedded simulator. Nothing that flies imports it."""
