"""An image-segmentation web service."""
