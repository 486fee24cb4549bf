"""The `airforesight` command."""
