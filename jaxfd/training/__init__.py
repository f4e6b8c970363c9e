"""The one loop: a pure `init` and `step` (`trainer`), many runs at once (`program`), and `jaxfd.train` (`arrays`)."""
