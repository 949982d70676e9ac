"""segmentd beside its rivals. docs/benchmarks.md has the method and the figures."""
