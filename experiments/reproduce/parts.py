"""What is run, most important first. A part is one or more studies, whose rows share a file."""

from collections.abc import Mapping, Sequence
from typing import Any

from experiments import architecture, encodings, noise_range, snr, training_size
from jaxfd.cli.study import Grid
from jaxfd.studies.plan import Study

FLOAT32, BFLOAT16 = {"precision": "float32"}, {"precision": "bfloat16"}
SMALL = {"image_size": 64}
SIX, TWELVE, TUNED_ON = ["cwru_six"], ["cwru_double"], ["cwru_0+1_3", "cwru_2+3_0"]
CLASSICAL = ["svm", "tca", "jda", "bda", "gfk"]
NOISY_RIVALS = ["dnn", "cnn_noisy", "mkmmd", "upper_bound"]
MKDCAN_RIVALS = ["cnn", "coral", "msdan", "maan", "dann"]


def _of_script(
    grids: Sequence[Grid], seeds: int, settings: Mapping[str, Any], paper: str = "noisy_da", tasks: Sequence[str] = ()
) -> list[Study]:
    return [
        Study(tasks or grid.tasks, grid.methods, seeds, {**grid.settings, **settings}, grid.vary, paper)
        for grid in grids
    ]


def _on_images(
    methods: Sequence[str], settings: Mapping[str, Any], tasks: Sequence[str] = TWELVE, seeds: int = 3
) -> list[Study]:
    return [Study(tasks, methods, seeds, settings, paper="mkdcan")]


CWRU = {
    "noisy_da": [Study(SIX, ["cnn", "noisy_da"], 3, FLOAT32)],
    "noisy_da_bfloat16": [Study(SIX, ["noisy_da"], 3, BFLOAT16)],
    "mkdcan": _on_images(["mkdcan"], SMALL),
    "mkdcan_224": _on_images(["mkdcan"], {}),
    "noisy_rivals": [Study(SIX, NOISY_RIVALS, 3, FLOAT32)],
    "noise_range": _of_script(noise_range.GRIDS, 3, FLOAT32),
    "mkdcan_float32": _on_images(["mkdcan"], SMALL | FLOAT32),
    "mkdcan_rivals": _on_images(MKDCAN_RIVALS, SMALL),
    "mkdcan_jda": _on_images(["jda"], {}),
    "order_da": [Study(SIX, ["order_da"], 5)],
    "classical": [Study(SIX, CLASSICAL, 5)],
    "classical_without_noise": [Study(SIX, CLASSICAL, 1, {"snr_db": float("inf")})],
    "mkdcan_pretrained": _on_images(["mkdcan"], SMALL | {"pretrained": "timm/resnet18.a1_in1k"}),
    "mkdcan_256_points": _on_images(["mkdcan"], SMALL | {"image_points": 256}),
    "mkdcan_224_float32": _on_images(["mkdcan"], FLOAT32, TUNED_ON),
    "sources": _on_images(["mkdcan"], SMALL, ["cwru_single"]),
    "encodings": _of_script(encodings.GRIDS, 3, SMALL, "mkdcan"),
    "snr": _of_script(snr.GRIDS, 3, FLOAT32),
    "training_size": _of_script(training_size.GRIDS, 3, FLOAT32, tasks=SIX),
    "architecture": _of_script(architecture.GRIDS, 1, FLOAT32),
}
PADERBORN = {
    "paderborn_noisy_da": [Study(["pu_six"], ["cnn", "noisy_da", *NOISY_RIVALS, *CLASSICAL], 3)],
    "paderborn_mkdcan": _on_images(["mkdcan", *MKDCAN_RIVALS, "jda"], {}, ["pu15_three"]),
}
PARTS = CWRU | PADERBORN
