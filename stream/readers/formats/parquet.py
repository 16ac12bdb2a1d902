"""A plain table as a Parquet file."""

from typing import TYPE_CHECKING

from .. import limits
from ..recording import Recording, Unreadable
from ..source import Source
from .frames import read_frame

if TYPE_CHECKING:
    import pandas as pd


def is_parquet(source: Source) -> bool:
    return source.content.startswith(b"PAR1\x15") or source.content[:4] == source.content[-4:] == b"PAR1"


def read_parquet(source: Source) -> Recording:
    return read_frame(parquet_frame(source))


def parquet_frame(source: Source) -> "pd.DataFrame":
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        about = pq.read_metadata(pa.BufferReader(source.content))
        limits.check_size(about.num_rows, about.num_columns)
        limits.check_bytes(sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups)))
        # Text stays a dictionary, as it is stored: one long cell may stand for millions.
        text = [column.path for column in about.schema if column.physical_type == "BYTE_ARRAY"]
        file = pq.ParquetFile(pa.BufferReader(source.content), metadata=about, read_dictionary=text)
        # A column of lists or records is no channel, and its size has no bound.
        flat = [field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)]
        return file.read(flat, use_threads=False).to_pandas(use_threads=False)
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise Unreadable(f"the Parquet file is damaged or cut short ({cause})") from None
