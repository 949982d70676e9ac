"""Commands that rebuild the learned models from public data."""
