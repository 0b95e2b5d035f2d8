"""Tables whose columns are always named: JSON Lines and Parquet."""

import json
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ppl_topics.corpus.refusals import refusing
from ppl_topics.corpus.sizes import check_unpacked
from ppl_topics.corpus.tables.table import Table
from ppl_topics.errors import InputError
from ppl_topics.readers.text_files import read_lines, without_rows

if TYPE_CHECKING:
    import pandas as pd


def read_json_lines(path: Path, encoding: str, skipped: Collection[int] | None) -> Table:
    """Read one value a line, an array of them, or one object. A value may be the text."""
    lines = read_lines(path, encoding)
    first, second = [*islice(filter(None, map(str.strip, lines.values())), 2), ""][:2]
    is_array = first[0] == "[" and (
        (first + second)[1:].lstrip()[:1] == "{" or ".json" in path.suffixes
    )
    if is_array or (first[0] == "{" and (first[-1] in "{[" or not second)):
        whole = parse_json(path, "\n".join(lines.values()))
        array = whole if is_array else _records_of(whole)
        values, unit = without_rows(path, dict(enumerate(array, 1)), skipped), "record"
    else:
        kept, unit = without_rows(path, lines, skipped), "line"
        values = {n: parse_json(path, line, n) for n, line in kept.items() if line.strip()}
    records = [value if isinstance(value, dict) else {"text": value} for value in values.values()]
    names = list(dict.fromkeys(name for record in records for name in record))
    columns = [[record.get(name) for record in records] for name in names]
    return Table(path, names, columns, list(values), unit)


def _records_of(whole: dict[str, Any]) -> list[Any]:
    """One object is one record, unless it has only lists of one length, with texts in one."""
    lists = [value for value in whole.values() if isinstance(value, list)]
    has_texts = any(isinstance(cell, str) and " " in cell for cells in lists for cell in cells)
    if has_texts and len(lists) == len(whole) and len(set(map(len, lists))) == 1:
        return [dict(zip(whole, row, strict=True)) for row in zip(*lists, strict=True)]
    return [whole]


def parse_json(path: Path, text: str, first_line: int = 1) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(f"{path}, line {line}: not valid JSON ({error.msg})") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}, line {first_line}: the JSON is too deep or long") from error


def read_parquet(path: Path, skipped: Collection[int] | None) -> Table:
    """Read one file, or a folder of parts whose sub-folders, such as year=2020, are columns."""
    with refusing("this needs the parquet extra: pip install 'ppl-topics[parquet]'", ImportError):
        from pyarrow import dataset, parquet
    with refusing(f"{path} is not a Parquet file, or it is truncated or damaged"):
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
        cells = stored.to_pydict()
        index = (stored.schema.pandas_metadata or {}).get("index_columns", [])
    # pandas stores its index last, where a CSV file has it first.
    order = sorted(cells, key=lambda name: name not in index)
    names = ["" if name.startswith("__index_level_") else name for name in order]
    kept = without_rows(path, {row + 1: row for row in range(len(stored))}, skipped)
    rows = list(kept.values())

    def typed(index: int) -> "pd.Series":
        column = stored[order[index]].to_pandas(date_as_object=False, integer_object_nulls=True)
        # Arrow takes every value in a folder's name for a category, a year too.
        if path.is_dir() and hasattr(column, "cat") and column.cat.categories.dtype.kind == "i":
            column = column.astype("Int64" if column.hasnans else int)
        return column.iloc[rows]

    columns = [[cells[name][row] for row in rows] for name in order]
    return Table(path, names, columns, list(kept), typed=typed)
