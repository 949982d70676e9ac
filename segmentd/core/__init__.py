"""Arrays and bytes in, arrays and bytes out. No network, queue or settings."""
