"""Cross-domain bearing fault diagnosis in JAX.

Names load on first use, so `from jaxfd import mk_mmd` costs no more than importing JAX.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxfd.data.recording import Access as Access
    from jaxfd.errors import InputError as InputError
    from jaxfd.mmd import lmmd as lmmd
    from jaxfd.mmd import mk_mmd as mk_mmd
    from jaxfd.mmd import mmd_test as mmd_test
    from jaxfd.transforms.images import gadf as gadf
    from jaxfd.transforms.images import gadf_dft as gadf_dft
    from jaxfd.transforms.images import gasf as gasf
    from jaxfd.transforms.images import gasf_dft as gasf_dft
    from jaxfd.transforms.images import recurrence_plot as recurrence_plot
    from jaxfd.transforms.images import recurrence_plot_dft as recurrence_plot_dft
    from jaxfd.workflows.cluster import Cluster as Cluster
    from jaxfd.workflows.fit import fit as fit
    from jaxfd.workflows.model import Model as Model
    from jaxfd.workflows.model import load as load
    from jaxfd.workflows.plan import Study as Study
    from jaxfd.workflows.report import write_report as write_report
    from jaxfd.workflows.study import run_study as run_study

_MODULES = {
    "errors": ("InputError",),
    "data.recording": ("Access",),
    "workflows.cluster": ("Cluster",),
    "workflows.fit": ("fit",),
    "workflows.model": ("Model", "load"),
    "workflows.plan": ("Study",),
    "workflows.report": ("write_report",),
    "workflows.study": ("run_study",),
    "mmd": ("mk_mmd", "lmmd", "mmd_test"),
    "transforms.images": ("gadf", "gasf", "recurrence_plot", "gadf_dft", "gasf_dft", "recurrence_plot_dft"),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'jaxfd' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"jaxfd.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
