"""What is known about documents: checking the table, and turning its columns into numbers.

pandas loads only once there is a table.
"""

import datetime
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Real

from ppl_topics.corpus.input_warnings import flag
from ppl_topics.corpus.refusals import refusing
from ppl_topics.corpus.saved_frames import pack_frame
from ppl_topics.corpus.tables.cells import text_among_numbers
from ppl_topics.corpus.tables.dates import dates_of
from ppl_topics.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Levels = Mapping[str, Sequence[str]]
LABEL = "label"
_BY_ID = "document id"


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
        frame = pd.DataFrame(table).copy().rename(columns=str)
    if not frame.columns.is_unique:
        name = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"metadata has more than one column named {name!r}")
    return frame


def checked_metadata(table: Any, num_docs: int) -> "pd.DataFrame | None":
    """A copy with a row for each document, numbered from zero."""
    if table is None:
        return None
    frame = as_frame(table).reset_index(drop=True)
    if len(frame) != num_docs:
        raise InputError(f"metadata: there are {len(frame):,} rows for {num_docs:,} documents")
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
            refuse_misread_text(column)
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
    if (unusable := _is_unusable(column)).any():
        raise InputError(
            f"the metadata column {name!r} is missing or infinite for {unusable.sum():,} "
            f"documents, first for {document_at(frame, int(unusable.argmax()))}"
        )
    return column


def by_id(frame: "pd.DataFrame", ids: Sequence[str]) -> "pd.DataFrame":
    """The rows under the documents' ids, which messages then give."""
    return frame.set_axis(list(ids)).rename_axis(_BY_ID)


def document_at(frame: "pd.DataFrame", position: int) -> str:
    if frame.index.name == _BY_ID:
        return f"the one whose id is {frame.index[position]!r:.60}"
    return f"the one at index {frame.index[position]}"


def with_stand_ins(frame: "pd.DataFrame | None", names: Sequence[str]) -> "pd.DataFrame | None":
    """The metadata with each column's commonest value in its gaps.

    `as_corpus` lets only documents with no tokens have gaps, and their values tell a fit nothing.
    """
    if frame is None:
        return None
    gaps = {name: _is_unusable(frame[name]) for name in names if name in frame}
    filled = {
        name: frame[name].mask(gap, frame[name][~gap].mode().iloc[0])
        for name, gap in gaps.items()
        if gap.any() and not gap.all()
    }
    return frame.assign(**filled) if filled else frame


def _is_unusable(column: "pd.Series") -> Bool[np.ndarray, " D"]:
    return (column.isna() | column.isin([np.inf, -np.inf])).to_numpy()


def check_same_kinds(
    new: "pd.DataFrame | None", known: "pd.DataFrame | None", names: Sequence[str]
) -> None:
    """A date counts in years, so it cannot stand in for a number such as 201210."""
    if new is None or known is None:
        return
    for name in set(names).intersection(new, known):
        for dates, numbers in (new[name], known[name]), (known[name], new[name]):
            if (
                dates.dtype.kind == "M"
                and numbers.dtype.kind in "iuf"
                and (numbers > datetime.MAXYEAR).any()
            ):
                raise InputError(
                    f"the metadata column {name!r} must be read as it was in training, but one has "
                    f"dates and the other numbers such as {numbers.max()}: give the new "
                    f"documents a {flag('date_format')}, which is 'none' for numbers"
                )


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


def refuse_misread_text(column: "pd.Series") -> None:
    """Refuse to make categories of numbers or dates, unless the column's type says they are."""
    import pandas as pd

    if hasattr(column, "cat") or isinstance(column.dtype, pd.PeriodDtype):
        return
    texts = column.astype(str).unique().tolist()
    odd = text_among_numbers(texts)
    if odd is None and pd.to_numeric(column.astype(str), errors="coerce").notna().mean() > 0.5:
        odd = next((text for text in texts if not text[-1:].isdigit()), "")
    if dates := dates_of(str(column.name), texts):
        remedy = f"read it with {flag('date_format')}, or convert it with pandas.to_datetime"
        fault = f"dates as text: {remedy if dates.values else dates.remark}"
    elif odd is not None:
        fault = f"numbers as text{odd and f' beside {odd!r}'}: convert it with pandas.to_numeric"
    else:
        return
    raise InputError(
        f"the metadata column {column.name!r} holds {fault}; if they are only names, "
        "give it the type 'category', or write C(...) around it in a formula"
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
