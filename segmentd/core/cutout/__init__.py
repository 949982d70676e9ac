"""An object from clicks, strokes or a box, by a small network on the region graph."""
