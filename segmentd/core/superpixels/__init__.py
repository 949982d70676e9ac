"""Small connected groups of like pixels."""
