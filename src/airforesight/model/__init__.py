"""The AirForesight network and its losses, in PyTorch."""
