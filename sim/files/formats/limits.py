"""The largest table that is read. Each reader checks these before it builds one."""

from sim.errors import InputError

MOST_BYTES = 8 * 2**30  # once unpacked
MOST_ROWS = 50_000_000
MOST_CELLS = 300_000_000
MOST_SHEET_CELLS = 60_000_000  # a workbook's cells take several times the memory of others


def require_size(source: str, *, size: int = 0, rows: int = 0, cells: int = 0) -> None:
    """Refuse a file that has at least this many bytes, rows or cells, if that is too many."""
    for count, limit, unit in ((size, MOST_BYTES, "bytes"), (rows, MOST_ROWS, "rows"), (cells, MOST_CELLS, "cells")):
        if count > limit:
            raise InputError(
                f"{source} holds at least {count:,} {unit}, beyond the limit of {limit:,}; "
                "save fewer rows, or only the columns that you need"
            )
