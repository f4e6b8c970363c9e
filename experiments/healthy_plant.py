"""False alarms and missed faults when the target is 90% healthy or all healthy, with adaptation and without."""

from jaxfd.cli.study import Grid, script

GRIDS = [Grid(["cwru_six"], ["order_only", "order_da", "noisy_da"], {"healthy_share": [0.9, 1]})]

if __name__ == "__main__":
    script("healthy_plant", __doc__, "noisy_da", GRIDS)
