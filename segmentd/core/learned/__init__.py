"""Inference for the learned parts. The commands in `training/` fit them."""
