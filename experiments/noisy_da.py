"""Noisy-label domain adaptation against source-only. The same as `jaxfd noisy-da`."""

import sys

from jaxfd.cli.main import main

if __name__ == "__main__":
    main(["noisy-da", *sys.argv[1:]])
