"""Frames, cameras and projection."""
