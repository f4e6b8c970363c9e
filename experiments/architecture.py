"""Filters, filter length, depth and dense width (Figure 5), one at a time, by 5-fold cross-validation in time."""

from jaxfd.cli.study import Grid, script

# The paper shows its values only in the figure, so these are ours, around the ones it chose.
AXES = {
    "filters": [10, 20, 30, 40, 50],
    "filter_length": [5, 15, 25, 35],
    "depth": [1, 2, 3, 4],
    "dense": [32, 64, 128, 256, 512],
}
GRIDS = [Grid(["cwru_0_3"], ["noisy_da"], {name: values, "fold": [1, 2, 3, 4, 5]}) for name, values in AXES.items()]

if __name__ == "__main__":
    script("architecture", __doc__, "noisy_da", GRIDS, seeds=1)
