"""A DataFrame as JSON and plain arrays, with its types kept and no pickle."""

import datetime
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ppl_topics.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Arrays = dict[str, np.ndarray]


def pack_frame(frame: "pd.DataFrame | None", prefix: str) -> tuple[Any, Arrays]:
    """A description of the columns, and the arrays that it names. The index is not kept."""
    arrays: Arrays = {}
    if frame is None:
        return None, arrays
    columns = [
        {"name": str(name)} | _pack(column, str(name), f"{prefix}.{place}", arrays)
        for place, (name, column) in enumerate(frame.items())
    ]
    return {"rows": len(frame), "columns": columns}, arrays


def unpack_frame(packed: Any, arrays: Mapping[str, np.ndarray]) -> "pd.DataFrame | None":
    if packed is None:
        return None
    import pandas as pd

    columns = {column["name"]: _unpack(column, arrays) for column in packed["columns"]}
    if any(len(column) != packed["rows"] for column in columns.values()):
        raise ValueError("its metadata has columns of several lengths")
    return pd.DataFrame(columns, pd.RangeIndex(packed["rows"]))


def _pack(column: "pd.Series", name: str, member: str, arrays: Arrays) -> dict[str, Any]:
    import pandas as pd

    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        arrays[member] = column.cat.codes.to_numpy()
        levels = _pack(pd.Series(dtype.categories), name, f"{member}.categories", arrays)
        return {"array": member, "categories": levels, "ordered": bool(dtype.ordered)}
    if isinstance(dtype, pd.DatetimeTZDtype):
        arrays[member] = column.dt.tz_convert(None).to_numpy()
        return {"array": member, "zone": str(dtype.tz)}
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        arrays[member] = column.to_numpy()
        return {"array": member}
    as_text = isinstance(dtype, pd.PeriodDtype)
    cells = [
        None if missing else _cell(str(value) if as_text else value, name)
        for value, missing in zip(column.tolist(), column.isna().tolist(), strict=True)
    ]
    return {"values": cells, "dtype": str(dtype)}


def _cell(value: Any, name: str) -> Any:
    if isinstance(value, (np.number, np.bool_)):
        return value.item()
    if isinstance(value, (str, int, float)):
        return value
    import pandas as pd

    if isinstance(value, datetime.date):
        return {"time" if isinstance(value, datetime.datetime) else "date": value.isoformat()}
    if isinstance(value, pd.Interval):
        return {"interval": [_cell(value.left, name), _cell(value.right, name), value.closed]}
    raise InputError(
        f"the metadata column {name!r} holds a {type(value).__name__}, which cannot be saved: "
        "give numbers, dates, text or categories"
    )


def _unpack(packed: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> "pd.Series":
    import pandas as pd

    if "values" in packed:
        return pd.Series([_value(cell) for cell in packed["values"]], dtype=packed["dtype"])
    values = arrays[packed["array"]]
    if "categories" in packed:
        levels = _unpack(packed["categories"], arrays)
        return pd.Series(pd.Categorical.from_codes(values, pd.Index(levels), packed["ordered"]))
    if "zone" in packed:
        return pd.Series(values).dt.tz_localize("UTC").dt.tz_convert(packed["zone"])
    return pd.Series(values)


def _value(cell: Any) -> Any:
    import pandas as pd

    match cell:
        case {"date": text}:
            return datetime.date.fromisoformat(text)
        case {"time": text}:
            return pd.Timestamp(text)
        case {"interval": [left, right, closed]}:
            return pd.Interval(_value(left), _value(right), closed)
    return cell
