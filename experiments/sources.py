"""One source against two (Yin et al., Table 3)."""

from jaxfd.cli.study import Grid, script

GRIDS = [Grid(["cwru_single", "cwru_double"], ["mkdcan"])]

if __name__ == "__main__":
    script("sources", __doc__, "mkdcan", GRIDS)
