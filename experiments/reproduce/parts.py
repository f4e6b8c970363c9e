"""What is run, most important first."""

from jaxfd.studies.plan import Study

FLOAT32, BFLOAT16, SMALL = {"precision": "float32"}, {"precision": "bfloat16"}, {"image_size": 64}
NOISY_RIVALS = ["svm", "tca", "jda", "bda", "gfk", "dnn", "cnn_noisy", "mkmmd", "upper_bound"]
MKDCAN_RIVALS = ["jda", "cnn", "coral", "msdan", "maan", "dann"]
NOISE_RANGES = {"label_noise": [0, 0.1, 0.2, 0.25, 0.3, 0.4]}

CWRU = {
    "noisy_da": Study(["cwru_six"], ["cnn", "noisy_da"], 3, FLOAT32),
    "noisy_da_bfloat16": Study(["cwru_six"], ["noisy_da"], 3, BFLOAT16),
    "mkdcan": Study(["cwru_double"], ["mkdcan"], 3, SMALL | FLOAT32, paper="mkdcan"),
    "mkdcan_224": Study(["cwru_2+3_0", "cwru_0+1_3"], ["mkdcan"], 1, paper="mkdcan"),
    "noisy_rivals": Study(["cwru_six"], NOISY_RIVALS, 3),
    "noise_range": Study(["cwru_3_0"], ["noisy_da"], 3, {"snr_db": -2}, NOISE_RANGES),
    "mkdcan_rivals": Study(["cwru_double"], MKDCAN_RIVALS, 1, SMALL, paper="mkdcan"),
    "mkdcan_bfloat16": Study(["cwru_double"], ["mkdcan"], 1, SMALL | BFLOAT16, paper="mkdcan"),
}
PADERBORN = {
    "paderborn_noisy_da": Study(["pu_six"], ["cnn", "noisy_da", *NOISY_RIVALS], 3),
    "paderborn_mkdcan": Study(["pu15_three"], ["mkdcan", *MKDCAN_RIVALS], 3, paper="mkdcan"),
}
PARTS = CWRU | PADERBORN
