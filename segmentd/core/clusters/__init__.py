"""Grouping points in feature space: k-means and mean shift."""
