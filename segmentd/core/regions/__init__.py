"""Learned boundaries between superpixels, and the hierarchy of regions that they give."""
