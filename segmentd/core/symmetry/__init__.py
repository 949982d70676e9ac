"""Axes of local symmetry, and the regions around them."""
