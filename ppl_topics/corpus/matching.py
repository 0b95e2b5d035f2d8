"""Matching the rows of a table to documents by their ids."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ppl_topics.corpus.tables import usual_names
from ppl_topics.corpus.tables.table import id_key
from ppl_topics.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def in_order_of(
    ids: Sequence[str], frame: "pd.DataFrame", own: "pd.DataFrame | None" = None
) -> "pd.DataFrame":
    """The frame's rows in the order of the ids, if it holds them; or else as they are.

    A column that the documents' ``own`` metadata has, in just this order, is no guide.
    """
    import pandas as pd

    new = [
        name
        for name in frame
        if own is None
        or name not in own
        or not own[name].equals(frame[name].reset_index(drop=True))
    ]
    named = [name for name in new if usual_names.name_key(name) in usual_names.ID]
    # Numbers under another name may be the ids by chance, as ranks are.
    others = [name for name in new if frame[name].dtype.kind == "O"]
    index = [] if frame.index.equals(pd.RangeIndex(len(frame))) else [frame.index]
    keys = list(map(id_key, ids))
    for columns in [frame[name] for name in named], index, [frame[name] for name in others]:
        spelled = ([id_key(str(cell).strip()) for cell in column] for column in columns)
        if found := [names for names in spelled if set(names) >= set(keys)]:
            break
    else:
        found = [[id_key(str(cell)) for cell in frame[name]] for name in named]
    if not found or keys in found:
        return frame
    return frame.iloc[rows_by_id(keys, found[0], "metadata", "Give the documents' own ids")]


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
