"""From a paper's settings, a method and what the user asked for, to the parts of one run."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from jaxfd.datasets.catalogue import DATASETS
from jaxfd.datasets.options import DatasetOptions, SplitOptions
from jaxfd.errors import InputError
from jaxfd.frontends.catalogue import front_end_of
from jaxfd.identity import Static
from jaxfd.methods.base import Method, checked_option, method_options, with_classes, with_options
from jaxfd.methods.catalogue import METHODS, method_named
from jaxfd.methods.classical.svm import Classical
from jaxfd.nn.catalogue import NETWORKS, architecture, network_named
from jaxfd.options import built, values_of
from jaxfd.runs.settings import FIELDS, checked, preset, unknown_setting
from jaxfd.training.needs import check_defined
from jaxfd.training.optimisers import Scheduled
from jaxfd.training.options import ADAM_RATE
from jaxfd.training.trainer import Loop, Trainer

type Settings = Mapping[str, Any]


@dataclasses.dataclass(frozen=True)
class Recipe:
    name: str  # of the method
    method: Method  # with its options set
    settings: dict[str, Any]  # of this run's own parts alone; the method's are named `<method>.<option>`
    asked: dict[str, Any]  # what the user gave
    overruled: list[str]  # those of `asked` that the method does not allow
    unused: list[str]  # those that none of its parts has


def checked_value(name: str, value: Any) -> Any:
    """A setting's value, or that of a method's option, named `<method>.<option>` or, for any method, `<option>`."""
    if name in FIELDS:
        return checked(name, value)
    owner, _, option = name.rpartition(".")
    if owner:
        return checked_option(method_named(owner), option, value)
    for method in reversed(METHODS.values()):
        if option in method_options(method):
            return checked_option(method, option, value)
    raise unknown_setting(
        name, [*FIELDS, *(option for method in METHODS.values() for option in method_options(method))]
    )


def resolve(paper: str, dataset: str, name: str, *layers: Settings) -> Recipe:
    """A paper's settings on a dataset, overridden by the method's own and then by each of the user's `layers`."""
    method = method_named(name)
    layers = tuple({key: checked_value(key, value) for key, value in layer.items()} for layer in layers)
    asked = {key: value for layer in layers for key, value in layer.items()}
    keys = {option: _keys_of(name, option) for option in method_options(method)}
    method = with_options(method, {option: asked[key] for option in keys for key in keys[option] if key in asked})

    everything = _layered(paper, dataset, method, layers)
    settings = {key: value for part in _parts(dataset, method, everything) for key, value in values_of(part).items()}
    if settings["turns"]:
        del settings["window"]  # which the recordings will decide
    overruled = [key for key in asked if settings.get(key, asked[key]) != asked[key] and key != "turns"]
    unused = [key for key in asked if key not in settings and not any(key in own for own in keys.values())]
    settings |= {f"{name}.{option}": value for option, value in method_options(method).items()}
    return Recipe(name, method, settings, asked, overruled, unused)


def _keys_of(method: str, option: str) -> list[str]:
    """The names that set a method's option; the last one wins. A setting keeps its name to itself."""
    return [f"{method}.{option}"] if option in FIELDS else [option, f"{method}.{option}"]


def _layered(paper: str, dataset: str, method: Method, layers: Sequence[Settings]) -> dict[str, Any]:
    chosen = [{key: value for key, value in layer.items() if key in FIELDS} for layer in layers]
    if isinstance(method, Classical):  # it has no network, so naming one must not change its encoding
        chosen = [{key: value for key, value in layer.items() if key != "network"} for layer in chosen]
    given: dict[str, Any] = {}
    for layer in (method.defaults or {}, *chosen, method.pinned or {}):
        given |= _completed({key: checked(key, value) for key, value in layer.items()}, given)
    for layer in (*chosen, method.pinned or {}):  # in whichever layer, a rate that is named beats Adam's own
        if "learning_rate" in layer:
            given["learning_rate"] = layer["learning_rate"]
    settings = preset(paper, dataset, given.get("split")) | given
    if method.encodings and settings["encoding"] not in method.encodings:
        settings |= _completed({"encoding": method.encodings[0]}, settings)
    return settings


def _completed(layer: dict[str, Any], earlier: Settings) -> dict[str, Any]:
    """One setting is enough to switch: a network and an encoding imply each other, a window replaces `turns`, and
    Adam brings its own rate."""
    implied: dict[str, Any] = {"turns": 0.0} if "window" in layer else {}
    if layer.get("optimiser", "sgd") != "sgd" and earlier.get("optimiser", "sgd") == "sgd":
        implied["learning_rate"] = ADAM_RATE
    if "network" in layer and earlier.get("encoding") not in network_named(layer["network"]).encodings:
        implied["encoding"] = NETWORKS[layer["network"]].encodings[0]
    takers = [name for name, entry in NETWORKS.items() if layer.get("encoding") in entry.encodings]
    if takers and earlier.get("network") not in takers:
        implied["network"] = takers[0]
    return implied | layer


def _parts(dataset: str, method: Method, settings: Settings) -> list[Any]:
    """Those whose options this run uses, checked together."""
    split, own = built(SplitOptions, settings), DATASETS[dataset].options if dataset in DATASETS else DatasetOptions
    if split.fold and split.split in ("random", "none"):
        raise InputError(f"`fold` cuts recordings by time, so it cannot go with `split` {split.split}")
    front_end = front_end_of(settings)
    shared = [split, built(own, settings), front_end]
    if isinstance(method, Classical):
        return shared
    network, loop = architecture(settings), built(Loop, settings)
    if front_end.encoding not in (taken := network_named(network.network).encodings):
        raise InputError(
            f"`network` {network.network} cannot take `encoding` {front_end.encoding}: it takes {', '.join(taken)}"
        )
    loop.check()
    return [*shared, network, loop, built(Scheduled, settings)]


def unapplied(recipes: Iterable[Recipe]) -> list[str]:
    """Notes on what the user asked for and a method overrules, or no run uses."""
    recipes = list(recipes)
    notes = [
        f"`{key}` does not apply to {recipe.name}, which always has {recipe.settings[key]}"
        for recipe in recipes
        for key in recipe.overruled
    ]
    idle = [key for key in recipes[0].unused if all(key in recipe.unused for recipe in recipes)]
    if idle:
        methods = ", ".join(dict.fromkeys(recipe.name for recipe in recipes))
        verb = "does" if len(idle) == 1 else "do"
        notes.append(f"{', '.join(f'`{key}`' for key in idle)} {verb} not apply to {methods} with these settings")
    return list(dict.fromkeys(notes))


def trainer_of(method: Method, settings: Settings, classes: int, sources: int) -> Trainer:
    """`settings` include what the recordings decided."""
    front_end, chosen = front_end_of(settings), architecture(settings)
    shape = front_end.shape
    chosen.check(shape)
    network = chosen.build(shape, classes, sources if method.head_per_source else 1)
    bound, optimiser = Static(with_classes(method, classes)), built(Scheduled, settings)
    trainer = Trainer(Static(network), bound, optimiser, front_end, built(Loop, settings))
    check_defined(trainer.method, trainer.network, shape, "float32")
    return trainer
