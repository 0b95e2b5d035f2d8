"""Tables whose columns are always named: JSON Lines and Parquet."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ppl_topics.corpus.sizes import check_unpacked
from ppl_topics.errors import InputError
from ppl_topics.readers.source import read_lines, refuse_fence, without_rows
from ppl_topics.readers.table import MISSING, Table

if TYPE_CHECKING:
    import pandas as pd


def read_json_lines(path: Path, encoding: str, skipped: Collection[int] | None) -> Table:
    """One value a line, or one JSON array of them. A value is an object, or the text itself."""
    lines = read_lines(path, encoding)
    for number, line in enumerate(lines, 1):
        refuse_fence(path, number, line)
    text = "\n".join(lines).lstrip()
    is_array = text[0] == "[" and (text[1:].lstrip().startswith("{") or ".json" in path.suffixes)
    if is_array:
        values = without_rows(path, dict(enumerate(_parse(path, "\n".join(lines), 1), 1)), skipped)
    else:
        kept = without_rows(path, dict(enumerate(lines, 1)), skipped)
        values = {n: _parse(path, line, n) for n, line in kept.items() if line.strip()}
    records = [value if isinstance(value, dict) else {"text": value} for value in values.values()]
    names = list(dict.fromkeys(name for record in records for name in record))
    rows = [[record.get(name, MISSING) for name in names] for record in records]
    return Table(path, names, rows, list(values), len(names), "record" if is_array else "line")


def _parse(path: Path, text: str, first_line: int) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(f"{path}, line {line}: not valid JSON ({error.msg})") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}, line {first_line}: the JSON is too deep or long") from error


def read_parquet(path: Path, skipped: Collection[int] | None) -> Table:
    """One file, or a folder of parts whose sub-folders, such as year=2020, give more columns."""
    try:
        from pyarrow import dataset, parquet
    except ImportError as error:
        raise InputError(
            f"{path}: Parquet needs the parquet extra (pip install 'ppl-topics[parquet]')"
        ) from error
    try:
        for part in dataset.dataset(path).files:
            about = parquet.read_metadata(part)
            groups = map(about.row_group, range(about.num_row_groups))
            unpacked = sum(group.total_byte_size + group.num_rows for group in groups)
            check_unpacked(part, unpacked, Path(part).stat().st_size)
        if path.is_dir():
            stored = parquet.read_table(path)
        else:
            with parquet.ParquetFile(path) as file:
                stored = file.read()
        stored.validate(full=True)
        columns = stored.to_pydict()
        index = (stored.schema.pandas_metadata or {}).get("index_columns", [])
    except InputError:
        raise
    except Exception as error:  # Arrow raises many kinds on damaged bytes
        raise InputError(f"{path} is not a Parquet file, or it is truncated or damaged") from error
    # pandas stores its index last, where a CSV file has it first.
    order = sorted(columns, key=lambda name: name not in index)
    rows = [list(row) for row in zip(*(columns[name] for name in order), strict=True)]
    names = ["" if name.startswith("__index_level_") else name for name in order]
    kept = without_rows(path, dict(enumerate(rows, 1)), skipped)

    def typed(index: int) -> "pd.Series":
        column = stored[order[index]].to_pandas(date_as_object=False)
        # Arrow takes every value in a folder's name for a category, a year too.
        if path.is_dir() and hasattr(column, "cat") and column.cat.categories.dtype.kind == "i":
            column = column.astype("Int64" if column.hasnans else int)
        return column.iloc[[number - 1 for number in kept]]

    return Table(path, names, list(kept.values()), list(kept), len(names), typed=typed)
