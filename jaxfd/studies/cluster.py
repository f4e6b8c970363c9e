"""Share a study's runs among the jobs of a Slurm array, or among local processes, through submitit."""

import dataclasses
import pickle
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxfd import plugins
from jaxfd.errors import InputError
from jaxfd.files import write_atomically
from jaxfd.methods.catalogue import BUILT_IN, METHODS
from jaxfd.nn.catalogue import MODULES, NETWORKS, register_network
from jaxfd.runs.folder import RunFolder
from jaxfd.runs.observer import Observer
from jaxfd.runs.record import RunRecord
from jaxfd.runs.run import Run
from jaxfd.runs.schedule import by_program, train_into
from jaxfd.studies.jobs import gpu_setup, parameters, visible_gpus

POLL_SECONDS = 2.0
FRUITLESS_ATTEMPTS = 3  # of a job that dies without finishing any run
# submitit takes any state that it does not know for an end. A job in one of these will go on.
WAITING = ("SUSPENDED", "STOPPED", "CONFIGURING", "RESIZING", "SIGNALING", "STAGE_OUT", "REQUEUE", "RESV_DEL_HOLD")


@dataclasses.dataclass(frozen=True)
class Cluster:
    """Where a study's jobs go. `options` are those of submitit's `AutoExecutor`, such as `slurm_partition`."""

    jobs: int
    kind: str = "slurm"  # or "local"
    options: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.jobs < 1:
            raise InputError(f"`jobs` must be 1 or more, not {self.jobs}")

    def train(
        self,
        runs: Sequence[Run],
        replan: Callable[[], list[Run]],
        width: int | None,
        folder: RunFolder,
        observer: Observer,
    ) -> Iterator[RunRecord]:
        """Yield the results of `runs` as the jobs record them. A job that dies is sent again."""
        executor, ticket, parts = self._executor(folder), uuid.uuid4().hex, _OwnParts.of()
        write_atomically(folder.ticket, ticket)
        # A job takes neighbours in the order of the programs, so that it compiles few of them.
        ordered, count = [run.record for group in by_program(runs) for run in group.runs], min(self.jobs, len(runs))
        shares = [ordered[len(runs) * n // count : len(runs) * (n + 1) // count] for n in range(count)]
        works = [
            _Work(n, {r.key: r for r in share}, replan, parts, width, folder, ticket) for n, share in enumerate(shares)
        ]
        jobs, failures = {}, [0] * count
        try:
            jobs = dict(enumerate(self._submit(executor, works, count)))
            observer.note(f"{len(runs)} runs went to {count} {self.kind} jobs, which log to {folder.jobs}")
            while jobs:
                time.sleep(POLL_SECONDS)
                for number, job in list(jobs.items()):
                    ended = _has_ended(job)  # asked first, so that its last results are not missed
                    for record in list(shares[number]):
                        if result := folder.finished(record):
                            shares[number].remove(record)
                            failures[number] = 0
                            yield result
                    if ended and not shares[number]:
                        del jobs[number]
                    elif ended:
                        failures[number] += 1
                        if failures[number] == FRUITLESS_ATTEMPTS:
                            raise InputError(
                                f"job {job.job_id} failed {FRUITLESS_ATTEMPTS} times: see {job.paths.stderr}"
                            )
                        observer.note(f"job {job.job_id} ended early, so its other runs are sent again")
                        (jobs[number],) = self._submit(executor, [works[number]], count)
        finally:
            for job in jobs.values():
                job.cancel(check=False)

    def _executor(self, folder: RunFolder) -> Any:
        try:
            import submitit
        except ModuleNotFoundError:
            raise InputError("a cluster needs submitit: install jaxfd with its `cluster` extra") from None
        try:
            executor = submitit.AutoExecutor(folder.jobs.resolve(), self.kind)
            executor.update_parameters(**parameters(self.options))
        except (AssertionError, NameError, RuntimeError, ValueError) as error:  # its ways to refuse
            raise InputError(f"submitit cannot use this cluster: {error}") from error
        return executor

    def _submit(self, executor: Any, works: Sequence[_Work], count: int) -> list[Any]:
        from submitit.core.utils import FailedJobError, FailedSubmissionError

        def on_its_gpus(work: _Work) -> Any:
            given = parameters(self.options)
            setup = gpu_setup(work.number, count, visible_gpus(), given.get("gpus_per_node"))
            executor.update_parameters(local_setup=[*setup, *given.get("local_setup", ())])
            return executor.submit(work)

        try:
            return list(map(on_its_gpus, works)) if self.kind == "local" else executor.submit_array(works)
        except (FailedJobError, FailedSubmissionError) as error:
            raise InputError(f"Slurm refused the jobs: {error}") from error


def _has_ended(job: Any) -> bool:
    return job.done() and (job.paths.result_pickle.exists() or not job.state.upper().startswith(WAITING))


class _OwnParts(NamedTuple):
    """The user's methods and networks, as a job can have them."""

    plugins: dict[Path, str]
    pickled: bytes  # read only once the plugins, which it may refer to, are loaded

    @classmethod
    def of(cls) -> _OwnParts:
        from jaxfd.studies.pickling import pickled

        methods = {name: method for name, method in METHODS.items() if name not in BUILT_IN}
        networks = {name: (module, NETWORKS[name].encodings) for name, module in MODULES.items()}
        return cls(dict(plugins.LOADED), pickled((methods, networks)))

    def register(self) -> None:
        for path, then in self.plugins.items():
            plugins.load_plugin(path)
            if plugins.LOADED[path] != then:
                raise InputError(f"{path} has changed since this job was sent")
        methods, networks = pickle.loads(self.pickled)
        METHODS.update(methods)
        for name, (module, encodings) in networks.items():
            register_network(name, module, encodings)


@dataclasses.dataclass(frozen=True)
class _Work:
    """One job's share. It plans the study again, so that no recording has to be sent to it."""

    number: int
    records: Mapping[tuple[Any, ...], RunRecord]  # by key
    replan: Callable[[], list[Run]]
    parts: _OwnParts
    width: int | None
    folder: RunFolder
    ticket: str

    def __call__(self) -> None:
        with self.folder.job_lock(self.number):
            # A job can outlive its command in the queue. If another command has had the folder since, it is void.
            if self.folder.ticket.exists() and self.folder.ticket.read_text() == self.ticket:
                self.parts.register()
                runs = [self._as_planned(run) for run in self.replan() if run.record.key in self.records]
                for result in train_into(self.folder, by_program(runs), self.width, Observer()):
                    print(*result.key, result.status, flush=True)

    def _as_planned(self, run: Run) -> Run:
        """Code that was sent here need not hash as it did there, so the command's own hashes are recorded."""
        hashes = self.records[run.record.key].hashes
        sent = {name: value for name, value in hashes.items() if name.startswith(("method ", "network "))}
        return dataclasses.replace(run, record=dataclasses.replace(run.record, hashes=run.record.hashes | sent))

    def checkpoint(self) -> Any:
        """On pre-emption or at the time limit submitit queues this again, and its runs resume."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)
