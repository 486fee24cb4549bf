"""From a waypoint to a timed path that keeps clear of what the depth cameras see."""
