"""From raw files to TFDS recordings, and from recordings to a task's windows."""
