"""Parquet. Its columns keep their Arrow types, so that they can be written back as they were."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sim.files.formats import limits


def read_parquet(data: bytes, source: str) -> pd.DataFrame:
    """The table. An index with a name becomes a column."""
    file = pq.ParquetFile(pa.BufferReader(data))
    _require_size(file.metadata, data, source)
    frame = file.read().to_pandas(types_mapper=_dtype)
    frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
    frame.index += 1
    frame.attrs = {}
    return frame


def _dtype(kind: pa.DataType) -> pd.ArrowDtype | None:
    if pa.types.is_string_view(kind):  # which pandas cannot work with
        return pd.ArrowDtype(pa.large_string())
    if pa.types.is_binary_view(kind):
        return pd.ArrowDtype(pa.large_binary())
    return None if pa.types.is_dictionary(kind) else pd.ArrowDtype(kind)  # a dictionary becomes a categorical


def _require_size(about: pq.FileMetaData, data: bytes, source: str) -> None:
    """A repeated value is stored once, so a small file can hold an enormous table. Each item of a list is a cell."""
    groups = [about.row_group(place) for place in range(about.num_row_groups)]
    size = cells = 0
    for place in range(about.num_columns):
        column = about.schema.column(place)
        chunks = [group.column(place) for group in groups]
        values = sum(chunk.num_values for chunk in chunks)
        stored = sum(chunk.total_uncompressed_size for chunk in chunks)
        cells += values
        limits.require_size(source, size=size + stored, rows=about.num_rows, cells=cells)
        # No text is longer than all that its chunk stores. Only if that bound is too loose is the text measured.
        at_most = sum(chunk.num_values * chunk.total_uncompressed_size for chunk in chunks)
        if column.physical_type == "BYTE_ARRAY" and at_most > limits.MOST_BYTES / about.num_columns:
            packed = pq.ParquetFile(pa.BufferReader(data), read_dictionary=[column.path])
            size += sum(_text_bytes(batch.column(0)) for batch in packed.iter_batches(columns=[column.path]))
        else:
            size += max(stored, values * column.length)
    limits.require_size(source, size=size)


def _text_bytes(array: pa.Array) -> int:
    """The size of a column of text once its dictionary is spelled out."""
    if pa.types.is_dictionary(array.type):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    if pa.types.is_struct(array.type):
        return sum(map(_text_bytes, array.flatten()))
    return _text_bytes(array.values) if pa.types.is_nested(array.type) else int(array.nbytes)
