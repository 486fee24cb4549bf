"""Recorded flights: OpenUAV's layout, and the ways to fill it. Nothing here imports PyTorch."""
