"""Scores, intervals, tables and figures. This is the only package that reads a target's labels."""
