"""`segmentd run`: files and folders through a server, on the public API alone."""
