"""Files in: images, and label maps as people save them."""
