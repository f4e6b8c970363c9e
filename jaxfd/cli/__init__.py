"""Flags in, progress and tables out. Heavy libraries load only once the flags are read, so `--help` is quick."""
