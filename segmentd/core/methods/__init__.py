"""One module for each segmentation method; `core.registry` lists them."""
