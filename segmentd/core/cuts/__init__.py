"""Cuts of weighted graphs."""
