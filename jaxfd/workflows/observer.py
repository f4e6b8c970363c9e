"""How a workflow tells its caller what is happening. The library itself prints nothing."""

from collections.abc import Sequence

from jaxfd.evaluation.results import Result


class Observer:
    """Ignores everything. The command line overrides it to show progress."""

    def note(self, text: str) -> None:
        """Something the user should know."""

    def planned(self, runs: Sequence[Result]) -> None:
        """These runs are still to be trained."""

    def advanced(self, run: Result, step: int) -> None:
        """A run has reached this step."""

    def finished(self, run: Result) -> None:
        """A run has ended, well or not."""
