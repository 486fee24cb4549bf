"""The mission, the safety envelope and the conversation with PX4."""
