"""The range of the label noise (Figure 6), from 3 to 0 hp at -2 dB, with two controls that the paper lacks."""

from jaxfd.cli.study import Grid, script

TASK, NOISE = ["cwru_3_0"], {"snr_db": -2}
GRIDS = [
    Grid(TASK, ["cnn", "noisy_da"], {"label_noise": [0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4]}, NOISE),
    # Label noise of range 0.25 has the same expected loss as this fixed smoothing.
    Grid(TASK, ["mkmmd"], {"label_smoothing": [0.125]}, NOISE),
    # What simply giving the source the target's noise achieves, with no adaptation.
    Grid(TASK, ["cnn"], {"source_snr_db": [-2]}, NOISE),
]

if __name__ == "__main__":
    script("noise_range", __doc__, "noisy_da", GRIDS)
