"""An experiment on disk: a folder with an index, and a file for each run as it ends."""

from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from ppl_topics.corpus.archive import read_archive, write_archive
from ppl_topics.errors import InputError
from ppl_topics.expressions import Code
from ppl_topics.files import PathLike, check_writable
from ppl_topics.results.scored_run import ScoredRun
from ppl_topics.storage import migrations

INDEX_VERSION, RUN_VERSION = 2, 1
INDEX = "experiment.npz"


class Index(NamedTuple):
    """What an experiment is, and which runs it wants.

    Attributes:
        plan: the name and the key of each run, finished or not.
        code: the Python that repeats the experiment, by the name that each statement assigns.
        tokens: how many were scored in each test document. The first release did not say.
        outdated_keys: the keys that an earlier release made, which no plan has now.
    """

    kind: str
    setup: dict[str, Any]
    plan: list[tuple[str, str]]
    code: dict[str, Code]
    tokens: Float[np.ndarray, " docs"] | None
    outdated_keys: tuple[str, ...] = ()


class Store:
    """The runs of one split of one corpus. A run's key is a digest of all that decides it."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)

    @property
    def has_index(self) -> bool:
        return (self.folder / INDEX).exists()

    def open_for(self, split: dict[str, Any] | None) -> Index | None:
        """Make the folder; or make sure that its runs are of this split, and give its index."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot use {self.folder} as a folder: {error.strerror}") from error
        check_writable(self.folder / INDEX)
        index = self.read_index() if self.has_index else None
        if index and index.setup.get("split") != split:
            raise InputError(
                f"{self.folder} holds an experiment on another corpus or split: "
                "repeat its corpus and split, or choose another folder"
            )
        return index

    def write_index(self, index: Index) -> None:
        header = {name: getattr(index, name) for name in ("kind", "setup", "plan", "code")}
        arrays = {"tokens": np.asarray(index.tokens)}
        write_archive(self.folder / INDEX, "experiment", INDEX_VERSION, header, arrays)

    def read_index(self) -> Index:
        path = self.folder / INDEX
        if not path.is_file():
            raise InputError(f"{self.folder} is not a stored experiment: it has no {INDEX}")
        version, header, arrays = read_archive(path, "experiment", INDEX_VERSION)
        try:
            header = migrations.store_index(version, header)
            header["code"] = {name: Code.from_json(one) for name, one in header["code"].items()}
            return Index(**header, tokens=arrays.get("tokens"))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is damaged: it lacks the list of runs") from error

    def ended_runs(self, index: Index) -> list[ScoredRun]:
        runs = (self.read_run(key, name=name) for name, key in index.plan)
        return [run for run in runs if run is not None]

    def take_over(self, earlier: Index, wanted: dict[str, dict[str, Any]]) -> list[str]:
        """Copy runs with outdated keys to the new keys whose settings they have, and list those."""
        taken = []
        for old_key in earlier.outdated_keys:
            with suppress(InputError, KeyError):  # A damaged run is fitted again.
                run = self.read_run(old_key)
                for key, settings in wanted.items():
                    is_new = not self.path_of(key).exists()
                    if run and is_new and migrations.is_wanted_run(earlier.setup, run, settings):
                        self.write_run(key, run)
                        taken.append(key)
        return taken

    def write_run(self, key: str, run: ScoredRun) -> None:
        arrays = {name: item for name, item in vars(run).items() if isinstance(item, np.ndarray)}
        header = {name: item for name, item in vars(run).items() if name not in arrays}
        write_archive(self.path_of(key), "run", RUN_VERSION, header, arrays)

    def read_run(self, key: str, **changes: Any) -> ScoredRun | None:
        """A stored run, with some fields changed; None if it has not ended."""
        if not (path := self.path_of(key)).exists():
            return None
        _, header, arrays = read_archive(path, "run", RUN_VERSION)
        fields: dict[str, Any] = header | arrays | changes
        try:
            return ScoredRun(**fields)
        except TypeError as error:
            raise InputError(f"{path} is damaged: it lacks the fields of a run") from error

    def path_of(self, key: str) -> Path:
        return self.folder / f"run-{key}.npz"
