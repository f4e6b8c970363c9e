"""The noisy-label paper's method comparison (Figures 7 and 8). `--task cwru_six` leaves Paderborn out."""

from jaxfd.cli.study import Grid, script

METHODS = ["svm", "tca", "jda", "bda", "gfk", "dnn", "cnn", "cnn_noisy", "mkmmd", "noisy_da", "upper_bound"]
GRIDS = [Grid(["cwru_six", "pu_six"], METHODS)]

if __name__ == "__main__":
    script("noisy_methods", __doc__, "noisy_da", GRIDS)
