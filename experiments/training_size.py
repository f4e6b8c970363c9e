"""Accuracy against the number of training windows (Figures 9 and 10). `--task cwru_six` leaves Paderborn out."""

from jaxfd.cli.study import Grid, script

GRIDS = [Grid(["cwru_six", "pu_six"], ["noisy_da"], {"windows_per_class": [25, 50, 100, 200, 400]})]

if __name__ == "__main__":
    script("training_size", __doc__, "noisy_da", GRIDS)
