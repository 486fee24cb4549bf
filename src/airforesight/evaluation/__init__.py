"""Lockstep flights and their scores."""
