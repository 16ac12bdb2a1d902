"""A plain table as a Parquet file."""

from typing import TYPE_CHECKING

import numpy as np

from .. import limits
from ..recording import Recording, Unreadable
from ..source import Source
from ..tables.column import TableColumn
from ..tables.sheet import Row
from ..tables.stamps import may_be_time
from ..tables.table import Table
from .frames import table_of, timed_frame
from .plain import recording_of

if TYPE_CHECKING:
    import pyarrow.parquet as pq


def is_parquet(source: Source) -> bool:
    start = source.start
    return start.startswith(b"PAR1\x15") or (start[:4] == b"PAR1" and source.content[-4:] == b"PAR1")


def read_parquet(source: Source) -> Recording:
    table, names = parquet_table(source)
    return recording_of(timed_frame(table, names), names)


def parquet_table(source: Source) -> tuple[Table, Row]:
    """The columns, and their headings."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with source.open() as content:
            about = pq.read_metadata(content)
            limits.check_size(about.num_rows, about.num_columns, limits.MAX_TABLE_CELLS)
            limits.check_text(sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups)))
            # Text stays a dictionary, as it is stored: one long cell may stand for millions.
            text = [column.path for column in about.schema if column.physical_type == "BYTE_ARRAY"]
            file = pq.ParquetFile(content, metadata=about, read_dictionary=text, pre_buffer=False)
            return _table(file)
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise Unreadable(f"the Parquet file is damaged or cut short ({cause})") from None


def _table(file: "pq.ParquetFile") -> tuple[Table, Row]:
    """Columns of samples are read in batches. Times, text and any index go through pandas."""
    import pandas as pd
    import pyarrow as pa

    # A column of lists or records is no channel, and its size has no bound.
    flat = [field for field in file.schema_arrow if not pa.types.is_nested(field.type)]
    names, rows = [field.name for field in flat], file.metadata.num_rows
    of_pandas = file.schema_arrow.pandas_metadata or {}
    index = of_pandas.get("index_columns", ())
    has_levels = len(of_pandas.get("column_indexes", ())) > 1
    samples = {
        field.name: TableColumn()
        for field in flat
        if pa.types.is_floating(field.type)
        and not (may_be_time(field.name) or names.count(field.name) > 1 or has_levels)
        and field.name == field.name.strip()
        and field.name not in index
    }
    for name, column in samples.items():
        start, column.expected_rows = 0, rows
        for batch in file.iter_batches(columns=[name], use_threads=False):
            column.add_numbers(start, batch[0].to_numpy(zero_copy_only=False))
            start += len(batch)
        column.finish(rows)
    rest = file.read([name for name in names if name not in samples], use_threads=False)
    frame = rest.to_pandas(use_threads=False)
    blanks = pd.DataFrame(False, frame.index, list(samples))  # they keep their places among the others
    own = [name for name in rest.column_names if name not in index]
    order = np.argsort([names.index(name) for name in (*own, *samples)], kind="stable")
    return table_of(pd.concat([frame, blanks], axis=1).iloc[:, order] if samples else frame, samples)
