"""Yin et al.'s six encodings (Figure 6), with a plain spectrum into the 1-D CNN as a control."""

from jaxfd.cli.study import Grid, script

GRIDS = [
    Grid(["cwru_0+1_2"], ["mkdcan"], {"encoding": ["gadf", "gadf_dft", "gasf", "gasf_dft", "rp", "rp_dft", "spectrum"]})
]

if __name__ == "__main__":
    script("encodings", __doc__, "mkdcan", GRIDS)
