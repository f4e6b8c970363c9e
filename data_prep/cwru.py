"""Convert CWRU's recordings to TFDS. The same as `jaxfd prepare cwru`."""

import sys

from jaxfd.cli.main import main

if __name__ == "__main__":
    main(["prepare", "cwru", *sys.argv[1:]])
