"""What the pipeline does before and after any method."""
