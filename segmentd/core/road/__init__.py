"""Finding the road in a photo taken from a vehicle."""
