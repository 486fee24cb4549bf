"""The values that the cores send each other."""
