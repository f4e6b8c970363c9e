"""MKDCAN on GADF-DFT images against source-only. The same as `jaxfd mkdcan`."""

import sys

from jaxfd.cli.main import main

if __name__ == "__main__":
    main(["mkdcan", *sys.argv[1:]])
