"""Tell whether two methods, or two networks, are the same: by their options and by a user's own code.

Equality cannot say. It misses what `__init__` sets, and a class that was edited between two commands.
"""

import dataclasses
import functools
import hashlib
import inspect
import json
import re
import sys
import sysconfig
import types
from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxfd.files import digest

_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_LIBRARIES = frozenset({"jaxfd", "jax", "flax", "optax", "numpy", *sys.stdlib_module_names}) - {"__main__"}
_NOT_OPTIONS = frozenset({"defaults", "pinned", "parent"})  # a method's settings, and a Linen module's place


def attributes(part: Any) -> dict[str, Any]:
    """A dataclass's fields, and whatever else its `__init__` has set."""
    fields = [field.name for field in dataclasses.fields(part)] if dataclasses.is_dataclass(part) else []
    own = [name for name in vars(part) if not (hasattr(part, "scope") and name.startswith("_"))]  # Linen's bookkeeping
    return {name: getattr(part, name, None) for name in dict.fromkeys(fields + own) if name not in _NOT_OPTIONS}


def _package(thing: Any) -> str:
    name = thing.__name__ if inspect.ismodule(thing) else getattr(thing, "__module__", None)
    return (name or "").partition(".")[0]


class _Describer:
    """Describes a value as JSON can hold it. A user's code is read through; a library's is only named."""

    def __init__(self, root: Any) -> None:
        self.own_package = _package(root if inspect.isclass(root) else type(root))
        self.visiting: set[int] = set()

    def is_library(self, thing: Any) -> bool:
        package = _package(thing)
        file = getattr(sys.modules.get(package), "__file__", None) or ""
        return package in _LIBRARIES or (package != self.own_package and file.startswith(_INSTALLED))

    def __call__(self, value: Any) -> Any:
        if value is None or isinstance(value, bool | int | float | str | bytes):
            return repr(value)
        if id(value) in self.visiting:
            return "itself"
        self.visiting.add(id(value))
        described = self.compound(value)
        self.visiting.remove(id(value))
        return described

    def compound(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {str(name): self(inner) for name, inner in value.items()}
        if isinstance(value, list | tuple):
            return [self(inner) for inner in value]
        if isinstance(value, set | frozenset):
            return sorted(json.dumps(self(inner)) for inner in value)
        if inspect.isclass(value):
            return self.kind(value)
        if isinstance(value, np.ndarray) or hasattr(type(value), "addressable_shards"):
            return [str(value.dtype), value.shape, hashlib.sha256(np.asarray(value).tobytes()).hexdigest()]
        if isinstance(value, functools.partial):
            return self([value.func, value.args, value.keywords])
        if isinstance(value, property):
            return self(value.fget)
        if inspect.ismethod(value):
            return self([value.__func__, value.__self__])
        if inspect.ismodule(value):
            return value.__name__
        if isinstance(value, types.CodeType):
            return [value.co_code.hex(), value.co_names, self(value.co_consts)]
        if callable(value) and inspect.isfunction(function := inspect.unwrap(value)):
            return self.function(function)
        if hasattr(value, "__dict__") and (dataclasses.is_dataclass(value) or not self.is_library(type(value))):
            return [self(type(value)), self(attributes(value))]
        return repr(value)

    def kind(self, kind: type) -> Any:
        def written(base: type) -> dict[str, Any]:
            return {name: inner for name, inner in vars(base).items() if not name.startswith("_") or _is_code(inner)}

        users = [base for base in kind.__mro__ if not self.is_library(base)]
        return [kind.__name__, [self(written(base)) for base in users]]

    def function(self, function: types.FunctionType) -> Any:
        closure = [cell.cell_contents for cell in function.__closure__ or () if cell != types.CellType()]
        if self.is_library(function):
            return [function.__module__, function.__qualname__, self(closure)]
        code, names = function.__code__, _names(function.__code__)
        used = {name: function.__globals__[name] for name in names if name in function.__globals__}
        modules = [module for module in used.values() if inspect.ismodule(module) and not self.is_library(module)]
        helpers = [getattr(module, name) for module in modules for name in names if hasattr(module, name)]
        constants = [None if constant == function.__doc__ else constant for constant in code.co_consts]
        defaults = function.__defaults__, function.__kwdefaults__
        return [code.co_code.hex(), *map(self, (names, constants, defaults, closure, used, helpers))]


def _is_code(member: Any) -> bool:
    """Whether a class's member is a function that someone wrote, and not one that `dataclass` or the compiler made."""
    function = inspect.unwrap(member) if callable(member) else None
    if not inspect.isfunction(function) or function.__module__ == "dataclasses":
        return False
    return not re.search("__create_fn__|__annotate__", function.__code__.co_qualname)


def _names(code: types.CodeType) -> list[str]:
    inner = [name for constant in code.co_consts if isinstance(constant, types.CodeType) for name in _names(constant)]
    return [*code.co_names, *inner]


def _description(value: Any) -> str:
    return json.dumps(_Describer(value)(value), sort_keys=True)


def fingerprint(value: Any) -> str:
    """A hash of a value's options and of the user's code behind it, which is the same in the next process."""
    return digest(re.sub(r" at 0x[0-9a-fA-F]+", "", _description(value)))


class Static[Value]:
    """A method or a network as part of a compiled program's name. Those that would do the same compare equal."""

    def __init__(self, value: Value) -> None:
        self.value, self._key = value, (type(value), _description(value))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Static) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)
