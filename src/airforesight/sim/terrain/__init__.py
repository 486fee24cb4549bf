"""Worlds made of a height field and a photographic texture."""
