"""Accuracy and timing measurements on outside data."""
