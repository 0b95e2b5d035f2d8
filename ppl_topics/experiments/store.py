"""An experiment on disk: a folder with an index, and a file for each run as it ends."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ppl_topics.corpus.archive import read_archive, write_archive
from ppl_topics.errors import InputError
from ppl_topics.experiments.scored_run import ScoredRun
from ppl_topics.files import PathLike, check_writable

FORMAT_VERSION = 1
INDEX = "experiment.npz"


class Store:
    """The runs of one split of one corpus. A run's key is a digest of all that decides it."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)

    def open_for(self, split: dict[str, Any]) -> None:
        """Make the folder, or make sure that it holds runs on this same split."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot use {self.folder} as a folder: {error.strerror}") from error
        check_writable(self.folder / INDEX)
        if (self.folder / INDEX).exists() and self._index()["setup"].get("split") != split:
            raise InputError(
                f"{self.folder} holds an experiment on another corpus or split: "
                "repeat its corpus and split, or choose another folder"
            )

    def write_index(
        self, kind: str, setup: dict[str, Any], plan: list[tuple[str, str]], tokens: np.ndarray
    ) -> None:
        """Record the name and key of each run that is wanted, finished or not."""
        header = {"kind": kind, "setup": setup, "plan": plan}
        write_archive(self.folder / INDEX, "experiment", FORMAT_VERSION, header, {"tokens": tokens})

    def read(self) -> tuple[str, dict[str, Any], list[ScoredRun], np.ndarray | None]:
        """The kind of experiment, its setup, the runs that have ended, and the test's lengths."""
        index = self._index()
        runs = (self.get(name, key) for name, key in index["plan"])
        ended = [run for run in runs if run is not None]
        return index["kind"], index["setup"], ended, index.get("tokens")

    def get(self, name: str, key: str) -> ScoredRun | None:
        path = self._path(key)
        if not path.exists():
            return None
        _, header, arrays = read_archive(path, "run", FORMAT_VERSION)
        fields: dict[str, Any] = header | arrays
        try:
            return replace(ScoredRun(**fields), name=name)
        except TypeError as error:
            raise InputError(f"{path} is damaged: it lacks the fields of a run") from error

    def put(self, key: str, run: ScoredRun) -> None:
        arrays = {name: item for name, item in vars(run).items() if isinstance(item, np.ndarray)}
        header = {name: item for name, item in vars(run).items() if name not in arrays}
        write_archive(self._path(key), "run", FORMAT_VERSION, header, arrays)

    def _index(self) -> dict[str, Any]:
        if not (self.folder / INDEX).is_file():
            raise InputError(f"{self.folder} is not a stored experiment: it has no {INDEX}")
        _, index, arrays = read_archive(self.folder / INDEX, "experiment", FORMAT_VERSION)
        if index.keys() != {"kind", "setup", "plan"}:
            raise InputError(f"{self.folder / INDEX} is damaged: it lacks the list of runs")
        return index | arrays

    def _path(self, key: str) -> Path:
        return self.folder / f"run-{key}.npz"
