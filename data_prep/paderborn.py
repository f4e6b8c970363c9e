"""Convert Paderborn's recordings to TFDS. The same as `jaxfd prepare paderborn`."""

import sys

from jaxfd.cli.main import main

if __name__ == "__main__":
    main(["prepare", "paderborn", *sys.argv[1:]])
