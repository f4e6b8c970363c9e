"""Declare a part's options as the fields of a dataclass, with their limits and help. Flags are made from these.

Each package keeps its options in an `options.py` that imports nothing heavy, so that help is quick.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any

from jaxfd.errors import InputError


def option(
    default: Any, text: str, low: float = 1, high: float = 1e6, choices: tuple[str, ...] = (), traced: bool = False
) -> Any:
    """A `traced` option is an input of the compiled program, so runs that differ only in it share one."""
    metadata = {"help": text, "range": (low, high), "choices": choices, "traced": traced}
    return dataclasses.field(default=default, metadata=metadata)


def options_of(kind: Any) -> dict[str, dataclasses.Field[Any]]:
    """The fields of a dataclass that were declared with `option`."""
    return {field.name: field for field in dataclasses.fields(kind) if "help" in field.metadata}


def parsed(name: str, value: Any, kind: type) -> Any:
    """A value, given as text or as itself, as a `bool`, `int`, `float` or `str`."""
    if kind is bool:
        if str(value).lower() not in ("true", "false"):
            raise InputError(f"`{name}` takes true or false, not {value!r}")
        return str(value).lower() == "true"
    try:
        return kind(str(value))
    except ValueError:
        raise InputError(f"`{name}` takes a {'whole ' if kind is int else ''}number, not {value!r}") from None


def checked(field: dataclasses.Field[Any], value: Any) -> Any:
    """An option's value in its own type and within its limits."""
    choices, (low, high) = field.metadata["choices"], field.metadata["range"]
    result = parsed(field.name, value, type(field.default))
    if choices and result not in choices:
        raise InputError(f"`{field.name}` takes one of {', '.join(choices)}, not {value!r}")
    if not isinstance(result, str) and not low <= result <= high:
        raise InputError(f"`{field.name}` must be between {low:g} and {high:g}, not {value}")
    return result


def built[Options](kind: type[Options], settings: Mapping[str, Any]) -> Options:
    """A part with those of `settings` that are its own, and its defaults for the rest."""
    fields = options_of(kind)
    return kind(**{name: checked(field, settings[name]) for name, field in fields.items() if name in settings})


def values_of(part: Any) -> dict[str, Any]:
    return {name: getattr(part, name) for name in options_of(part)}
