"""Scores of a segmentation. docs/metrics.md defines each."""
