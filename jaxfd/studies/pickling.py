"""Pickle a user's code for a job, even if its annotations name what is imported only for a type checker."""

import annotationlib
import inspect
import io
from typing import Any

import cloudpickle  # which comes with submitit


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, annotationlib.ForwardRef):  # a dataclass's field has one, with all its module's globals
            return annotationlib.ForwardRef, (value.__forward_arg__,)
        if inspect.isfunction(value):
            _spell_out_unknown_annotations(value)
        return super().reducer_override(value)


def _spell_out_unknown_annotations(function: Any) -> None:
    """cloudpickle would evaluate them."""
    try:
        annotationlib.get_annotations(function)
    except NameError:
        function.__annotations__ = annotationlib.get_annotations(function, format=annotationlib.Format.STRING)


def pickled(value: Any) -> bytes:
    with io.BytesIO() as file:
        _Pickler(file).dump(value)
        return file.getvalue()
