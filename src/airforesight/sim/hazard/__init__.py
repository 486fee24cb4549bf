"""The `hazard` suite: `target` episodes with imperfect depth, ground and batteries."""
