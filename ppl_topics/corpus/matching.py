"""Matching the rows of a table to documents by their ids."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from ppl_topics.corpus.input_warnings import flag, warn
from ppl_topics.corpus.tables.table import counts_up, id_key
from ppl_topics.corpus.tables.usual_names import ID, name_key
from ppl_topics.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def spellings_of(ids: Sequence[str]) -> Iterator[list[str]]:
    """Yield the ids, numbers without their zeros, and files without sub-folder and suffix."""
    yield (keys := list(map(id_key, ids)))
    shorter = []
    if all(map(str.isdecimal, keys)):
        shorter = [[key.lstrip("0") or "0" for key in keys]]
    elif all("." in key for key in keys):
        paths = list(map(PurePosixPath, keys))
        shorter = [[path.name for path in paths], [path.stem for path in paths]]
    yield from (names for names in shorter if len(set(names)) == len(keys))


def in_order_of(
    ids: Sequence[str],
    frame: "pd.DataFrame",
    own: "pd.DataFrame | None" = None,
    *,
    are_numbered: bool = False,
) -> "pd.DataFrame":
    """The frame's rows in the documents' order, if something in it names them; or else as they are.

    That may be its index, or a column that holds the ids or a key of the documents' ``own``
    metadata. Ids that only number the rows are sought in the index alone.
    """
    import pandas as pd

    spellings = [] if are_numbered and _count_up(ids) else list(spellings_of(ids))
    index = None if frame.index.equals(pd.RangeIndex(len(frame))) else _keys(frame.index)
    if index in spellings:
        return frame
    # Each guide has a column's name, its cells, and what the documents are called in it.
    guides = [("id", index, keys) for keys in spellings if index and set(index) == set(keys)]
    named = [] if are_numbered else [name for name in frame if name_key(name) in ID]
    for name in [name for name in frame if name in named or frame[name].dtype.kind in "Oiu"]:
        cells = _keys(frame[name])
        known = _keys(own[name]) if own is not None and name in own else []
        if cells == known and name in named:
            named.remove(name)
        if name not in named and len(set(cells)) < len(cells):
            continue
        choices = [known] if set(known) == set(cells) else [] if are_numbered else spellings
        keys = max(choices, key=lambda keys: len(set(cells) & set(keys)), default=[])
        # Numbers must share all the ids, and text half. A column named "id" needs one step less.
        step = (name in named) + (not "".join(cells).isdecimal())
        if keys and len(set(cells) & set(keys)) >= (len(set(keys)), len(keys) // 2 + 1, 1)[step]:
            guides.insert(0 if name in named else len(guides), (name, cells, keys))
    if named and not guides:
        warn(
            f"the metadata is matched to the documents by order, since its column {named[0]!r} "
            f"does not hold their ids, such as {ids[0]!r:.40}"
        )
    if not guides or (guides[0][0] not in named and any(a == b for _, a, b in guides)):
        return frame
    name, cells, keys = guides[0]
    where, are_ids = f"metadata, column {name!r}", keys in spellings
    matched = frame.iloc[rows_by_id(keys, cells, where, "Give the documents' own ids")]
    # Small numbers may be ranks, and the documents' own rows may have been shuffled for a test.
    is_measure = "".join(cells).isdecimal() and not name_key(name).endswith("id")
    is_shuffle = not are_ids and matched.reset_index(drop=True).equals(own)
    if is_measure and is_shuffle:
        return frame
    if is_shuffle or (is_measure and (not are_ids or _count_up(cells))):
        raise InputError(
            f"{where}: it may name the documents in another order. If it does, call it 'id', and "
            f"choose it with {flag('id_column')} when reading the texts; to match by order, leave "
            "it out, or give its numbers the type float"
        )
    return matched


def _keys(cells: Any) -> list[str]:
    return [id_key(str(cell).strip()) for cell in cells]


def _count_up(ids: Sequence[str]) -> bool:
    return counts_up(sorted(ids, key=lambda name: (len(name), name)), (0, 1, 2))


def rows_by_id(ids: list[str], names: list[str], where: str, remedy: str) -> list[int]:
    """For each id, the one row that has it among ``names``. No row may be left over."""
    if names == ids:
        return list(range(len(ids)))
    row_of = {name: row for row, name in enumerate(names)}
    if len(row_of) < len(names):
        name, times = Counter(names).most_common(1)[0]
        raise InputError(f"{where}: the id {name!r:.40} is on {times} rows")
    lacking, spare = [name for name in ids if name not in row_of], row_of.keys() - set(ids)
    if lacking or spare:
        faults = [
            f"{len(odd):,} {what}, such as {min(odd)!r:.40}"
            for what, odd in (("documents have no row", lacking), ("rows have no document", spare))
            if odd
        ]
        raise InputError(
            f"{where}: the ids do not match the documents' own: {', and '.join(faults)}. "
            f"{remedy}, or remove the column to match by order"
        )
    return [row_of[name] for name in ids]
