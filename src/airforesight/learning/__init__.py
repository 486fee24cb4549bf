"""Training data, training and export."""
