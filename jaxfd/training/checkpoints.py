"""One run's Orbax checkpoints. Each step has its own folder, so a kill never harms the one before."""

import shutil
from pathlib import Path
from typing import Any

import jax

from jaxfd.training.run import State


def _checkpointer(folder: Path) -> Any:
    from orbax.checkpoint import v1 as orbax  # slow to import, and short runs never need it

    latest = orbax.training.preservation_policies.LatestN(1)
    return orbax.training.Checkpointer(folder.resolve(), preservation_policy=latest, cleanup_tmp_directories=True)


def save(folder: Path, state: State, record: str) -> None:
    """Save the state together with the caller's record of the run so far."""
    leaves = {str(place): leaf for place, leaf in enumerate(jax.tree.leaves(state))}
    try:
        with _checkpointer(folder) as checkpointer:
            checkpointer.save(int(state.step), leaves, custom_metadata={"record": record})
    except (OSError, ValueError) as error:  # TensorStore reports a full disk as the second
        raise OSError(f"could not write a checkpoint to {folder}: is the disk full?") from error


def load(folder: Path, like: State) -> tuple[State, str] | None:
    """The newest state and its record, if there is one."""
    if not folder.exists():
        return None
    with _checkpointer(folder) as checkpointer:
        if checkpointer.latest is None:
            return None
        leaves, record = checkpointer.load(), checkpointer.metadata().custom_metadata["record"]
    return jax.tree.unflatten(jax.tree.structure(like), [leaves[str(place)] for place in range(len(leaves))]), record


def discard(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
