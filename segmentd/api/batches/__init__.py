"""From a form of many files and configs to a batch of jobs, and from those to reports."""
