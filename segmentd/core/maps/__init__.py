"""Label maps: their runs, pieces, borders and graphs."""
