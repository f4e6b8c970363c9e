"""Accuracy against the target's signal-to-noise ratio."""

from jaxfd.cli.study import Grid, script

GRIDS = [Grid(["cwru_0_3"], ["cnn", "cnn_noisy", "mkmmd", "noisy_da"], {"snr_db": [-4, -2, 0, 2, 4, 6, 8]})]

if __name__ == "__main__":
    script("snr", __doc__, "noisy_da", GRIDS)
