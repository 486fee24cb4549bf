"""Open-vocabulary detection in images, and object tracks in the map frame."""
