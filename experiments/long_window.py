"""Give the papers' methods and DANN the window of order_da, to see how much of its gain is the window alone."""

from jaxfd.cli.study import Grid, script

GRIDS = [Grid(["cwru_six"], ["cnn", "noisy_da", "dann"], {"turns": [0, 12]})]

if __name__ == "__main__":
    script("long_window", __doc__, "noisy_da", GRIDS)
