"""What is known about documents: checking the table, and turning its columns into numbers.

pandas loads only once there is a table.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from jaxtyping import Real

from ppl_topics.corpus.refusals import refusing
from ppl_topics.corpus.saved_frames import pack_frame
from ppl_topics.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Levels = Mapping[str, Sequence[str]]
LABEL = "label"


class Encoded(NamedTuple):
    """A number for each document in each column, and the names of the categories so numbered."""

    columns: dict[str, Real[np.ndarray, " D"]]
    levels: dict[str, tuple[str, ...]]


def as_frame(table: Any) -> "pd.DataFrame":
    import pandas as pd

    if not isinstance(table, pd.DataFrame | pd.Series | Mapping):
        raise InputError(
            f"metadata must be a DataFrame or a mapping of columns, not a {type(table).__name__}"
        )
    with refusing("metadata must be columns of one length", ValueError):
        return pd.DataFrame(table).copy().rename(columns=str)


def checked_metadata(table: Any, num_docs: int, ids: Sequence[str] | None) -> "pd.DataFrame":
    """A copy with a row for each document, in their order and numbered from zero."""
    import pandas as pd

    frame = as_frame(table)
    if len(frame) != num_docs:
        raise InputError(f"metadata: there are {len(frame):,} rows for {num_docs:,} documents")
    if not frame.columns.is_unique:
        name = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"metadata has more than one column named {name!r}")
    if ids is not None and not frame.index.equals(pd.RangeIndex(num_docs)):
        index = [str(name) for name in frame.index]
        if index != list(ids) and set(index) == set(ids):
            raise InputError(
                "metadata is matched to the documents by order, but its index holds their ids in "
                "another order: give metadata.loc[ids], or reset its index if the order is right"
            )
    frame = frame.reset_index(drop=True)
    pack_frame(frame, "metadata")  # This refuses now what could not be saved after a long fit.
    return frame


def with_labels(
    frame: "pd.DataFrame | None", labels: Sequence[str] | None
) -> "pd.DataFrame | None":
    """The metadata with the labels as the column "label", unless it has one already."""
    import pandas as pd

    if not labels or (frame is not None and LABEL in frame):
        return frame
    return (pd.DataFrame() if frame is None else frame).assign(**{LABEL: pd.Categorical(labels)})


def encode(
    frame: "pd.DataFrame | None", names: Sequence[str], levels: Levels | None = None
) -> Encoded:
    """Turn columns into numbers. Dates become days since 1970, and text numbers its categories.

    ``levels`` are those of the training corpus, if these documents are new.
    """
    encoded = Encoded({}, {})
    for name in names:
        column = complete_column(frame, name, "model")
        numbers = as_numbers(column)
        if numbers is None and levels is not None and name not in levels:
            raise InputError(f"the metadata column {name!r} held numbers in training, not text")
        if numbers is None and levels is None:
            refuse_numbers_as_text(column)
        if numbers is None or name in (levels or {}):
            known = tuple(levels[name] if levels else _levels_of(column))
            encoded.levels[name], numbers = known, _codes(column, known)
        encoded.columns[name] = numbers
    return encoded


def complete_column(frame: "pd.DataFrame | None", name: str, reader: str) -> "pd.Series":
    if frame is None or name not in frame:
        has = "no metadata" if frame is None else f"only {', '.join(map(repr, frame.columns))}"
        remedy = "; give a DataFrame of texts and that column, or a corpus with metadata="
        raise InputError(
            f"the {reader} reads the metadata column {name!r}, and the documents have {has}"
            + remedy * (frame is None)
        )
    column = frame[name].infer_objects()
    unusable = (column.isna() | column.isin([np.inf, -np.inf])).to_numpy()
    if unusable.any():
        raise InputError(
            f"the metadata column {name!r} is missing or infinite for {unusable.sum():,} "
            f"documents, first in row {unusable.argmax()}"
        )
    return column


def as_numbers(column: "pd.Series") -> Real[np.ndarray, " D"] | None:
    import pandas as pd

    kind = column.dtype.kind
    if kind == "M" or (column.dtype == object and pd.api.types.infer_dtype(column) == "date"):
        column, kind = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC"), "m"
    if kind == "m":
        return (column / pd.Timedelta(days=1)).to_numpy(float)
    if kind not in "biuf":
        return None
    return column.to_numpy(bool if kind == "b" else float)  # year**3 would overflow an int.


def refuse_numbers_as_text(column: "pd.Series") -> None:
    import pandas as pd

    is_number = pd.to_numeric(column.astype(str), errors="coerce").notna()
    if is_number.mean() > 0.5 and not hasattr(column, "cat"):
        others = "" if is_number.all() else f" beside {column[~is_number].iloc[0]!r}"
        raise InputError(
            f"the metadata column {column.name!r} holds numbers as text{others}: convert it with "
            "pandas.to_numeric, or give it the type 'category' if they are only names"
        )


def _levels_of(column: "pd.Series") -> list[str]:
    """The categories. A categorical column keeps its own, so a split cannot lose a rare one."""
    if hasattr(column, "cat"):
        return [str(level) for level in column.cat.categories]
    return sorted(set(map(str, column)))


def _codes(column: "pd.Series", levels: Sequence[str]) -> Real[np.ndarray, " D"]:
    code = {level: number for number, level in enumerate(levels)}
    try:
        return np.array([code[str(value)] for value in column], np.int32)
    except KeyError as error:
        raise InputError(
            f"the metadata column {column.name!r} holds the category {error}, which training did "
            "not see; a column of type 'category' keeps its rare categories through a split"
        ) from None
