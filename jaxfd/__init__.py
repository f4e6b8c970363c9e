"""Cross-domain bearing fault diagnosis in JAX.

Names load on first use, so `from jaxfd import mk_mmd` costs no more than importing JAX.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxfd.datasets.dataset import DataLocation
    from jaxfd.diagnosis.diagnose import diagnose as diagnose
    from jaxfd.diagnosis.diagnoses import Diagnosis as Diagnosis
    from jaxfd.diagnosis.fit import fit as fit
    from jaxfd.diagnosis.loading import load as load
    from jaxfd.diagnosis.model import Model as Model
    from jaxfd.diagnosis.verdicts import Verdict as Verdict
    from jaxfd.errors import InputError as InputError
    from jaxfd.errors import JaxfdWarning as JaxfdWarning
    from jaxfd.frontends.catalogue import front_end as front_end
    from jaxfd.frontends.windows import Windows as Windows
    from jaxfd.io.signals import read_signal as read_signal
    from jaxfd.mmd import joint_mmd as joint_mmd
    from jaxfd.mmd import lmmd as lmmd
    from jaxfd.mmd import mk_mmd as mk_mmd
    from jaxfd.mmd import mmd_test as mmd_test
    from jaxfd.nn.catalogue import register_network as register_network
    from jaxfd.plugins import load_plugin as load_plugin
    from jaxfd.reports import write_report as write_report
    from jaxfd.signal.bearings import Bearing as Bearing
    from jaxfd.signal.images import gadf as gadf
    from jaxfd.signal.images import gadf_dft as gadf_dft
    from jaxfd.signal.images import gasf as gasf
    from jaxfd.signal.images import gasf_dft as gasf_dft
    from jaxfd.signal.images import recurrence_plot as recurrence_plot
    from jaxfd.signal.images import recurrence_plot_dft as recurrence_plot_dft
    from jaxfd.studies.cluster import Cluster as Cluster
    from jaxfd.studies.plan import Study as Study
    from jaxfd.studies.results import Results as Results
    from jaxfd.studies.study import run_study as run_study
    from jaxfd.training.arrays import Runs as Runs
    from jaxfd.training.arrays import train as train
    from jaxfd.training.classifier import Classifier as Classifier
    from jaxfd.training.data import TrainingData as TrainingData
    from jaxfd.training.trainer import Trainer as Trainer

    Access = DataLocation

__version__ = "0.2.0.dev0"

_MODULES = {
    "errors": ("InputError", "JaxfdWarning"),
    "plugins": ("load_plugin",),
    "reports": ("write_report",),
    "io.signals": ("read_signal",),
    "mmd": ("mk_mmd", "lmmd", "joint_mmd", "mmd_test"),
    "signal.images": ("gadf", "gasf", "recurrence_plot", "gadf_dft", "gasf_dft", "recurrence_plot_dft"),
    "nn.catalogue": ("register_network",),
    "frontends.catalogue": ("front_end",),
    "frontends.windows": ("Windows",),
    "training.arrays": ("Runs", "train"),
    "training.classifier": ("Classifier",),
    "training.data": ("TrainingData",),
    "training.trainer": ("Trainer",),
    "signal.bearings": ("Bearing",),
    "diagnosis.diagnose": ("diagnose",),
    "diagnosis.diagnoses": ("Diagnosis",),
    "diagnosis.fit": ("fit",),
    "diagnosis.model": ("Model",),
    "diagnosis.verdicts": ("Verdict",),
    "diagnosis.loading": ("load",),
    "studies.cluster": ("Cluster",),
    "studies.plan": ("Study",),
    "studies.results": ("Results",),
    "studies.study": ("run_study",),
}
_HOMES = {name: (module, name) for module, names in _MODULES.items() for name in names}
_HOMES["Access"] = "datasets.dataset", "DataLocation"
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "methods":
        return importlib.import_module("jaxfd.methods")
    if name not in _HOMES:
        raise AttributeError(f"module 'jaxfd' has no attribute {name!r}")
    module, inner_name = _HOMES[name]
    globals()[name] = getattr(importlib.import_module(f"jaxfd.{module}"), inner_name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
