"""Yin et al.'s method comparison (Tables 4 and 7). `--task cwru_double` leaves Paderborn out."""

from jaxfd.cli.study import Grid, script

GRIDS = [Grid(["cwru_double", "pu15_three"], ["jda", "cnn", "coral", "msdan", "maan", "dann", "mkdcan"])]

if __name__ == "__main__":
    script("mkdcan_methods", __doc__, "mkdcan", GRIDS)
