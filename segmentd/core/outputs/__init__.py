"""Files out. `catalogue` lists them."""
