"""Training data and fitting for the grounded preset and the detector's heads."""
