"""File readers and other helpers that depend on no other package."""
