"""Convert your own recordings to TFDS. The same as `jaxfd prepare manifest`."""

import sys

from jaxfd.cli.main import main

if __name__ == "__main__":
    main(["prepare", "manifest", *sys.argv[1:]])
