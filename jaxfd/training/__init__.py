"""One run (`run`), many runs at once (`sweep`), and their checkpoints."""
