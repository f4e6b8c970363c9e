"""Convert raw files to TFDS datasets."""
