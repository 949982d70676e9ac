"""HTTP routes, errors, access rules and the command line."""
