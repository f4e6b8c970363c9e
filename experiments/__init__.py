"""A script for each table and figure of the two papers, and the benchmarks."""
