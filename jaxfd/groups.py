"""Gather and thin out lists."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np


def grouped[Item, Key](items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def evenly(count: int, most: int) -> np.ndarray:
    """At most so many of `count` places, evenly spread."""
    return np.linspace(0, count - 1, min(most, count)).astype(int)


def thinned[Item](items: Sequence[Item], most: int) -> list[Item]:
    return [items[place] for place in evenly(len(items), most)]
