"""Finished blocks, in one SQLite file a study. Only the parent process writes to it."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from zlib import crc32

from sim.errors import InputError
from sim.study.execution.block import Row

FORMAT = 1
_APPLICATION = int.from_bytes(b"psim")
_SCHEMA = """
CREATE TABLE blocks (
    key BLOB NOT NULL, number INTEGER NOT NULL, metrics TEXT NOT NULL, count INTEGER NOT NULL,
    moments BLOB NOT NULL, first_failure INTEGER, checksum INTEGER NOT NULL, PRIMARY KEY (key, number)
) WITHOUT ROWID;
CREATE TABLE raw (
    key BLOB NOT NULL, number INTEGER NOT NULL, checksum INTEGER NOT NULL, scores BLOB NOT NULL,
    PRIMARY KEY (key, number)
)
"""
_DAMAGED = "is damaged or is not a store. It was left as it is: restore it from a copy, or move it away"
_CAUSES = {
    "SQLITE_FULL": "cannot grow: the disk is full. Saved blocks are safe; free some space and run again",
    "SQLITE_IOERR": "cannot be written: the disk is full or failing. Saved blocks are safe; run again later",
    "SQLITE_READONLY": "is read-only. Choose another folder with --out",
    "SQLITE_CANTOPEN": "cannot be opened: its folder may be read-only. Choose another with --out",
    "SQLITE_BUSY": "is locked by another program. Saved blocks are safe; run again when it has finished",
}
_encode, _decode = lru_cache(json.dumps), lru_cache(lambda text: tuple(json.loads(text)))


def _checksum(key: bytes, number: int, metrics: str, count: int, moments: bytes) -> int:
    return crc32(b"%b %d %b %d %b" % (key, number, metrics.encode(), count, moments))


class Store:
    """It keeps SQLite's rollback journal, which unlike the write-ahead log works on network disks."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._explained():
            self.connection = sqlite3.connect(path, timeout=300, isolation_level=None)
        try:
            self._check()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.connection.close()

    def _check(self) -> None:
        def pragma(name: str) -> object:
            return self.connection.execute(f"PRAGMA {name}").fetchone()[0]

        with self._transaction("IMMEDIATE"):
            if not pragma("schema_version"):
                stamps = f"PRAGMA application_id = {_APPLICATION}", f"PRAGMA user_version = {FORMAT}"
                for statement in (*_SCHEMA.split(";"), *stamps):
                    self.connection.execute(statement)
            if pragma("application_id") == _APPLICATION and (found := pragma("user_version")) != FORMAT:
                raise InputError(f"{self.path} has format {found}, and this pessim reads {FORMAT}: upgrade pessim")
            if pragma("application_id") != _APPLICATION or pragma("quick_check(blocks)") != "ok":
                raise InputError(f"{self.path} {_DAMAGED}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            kind = "_".join((getattr(error, "sqlite_errorname", None) or "").split("_")[:2])
            raise InputError(f"{self.path} {_CAUSES.get(kind, _DAMAGED)} ({error})") from error

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[None]:
        with self._explained(), self.connection:
            self.connection.execute(f"BEGIN {kind}")
            yield

    def save(self, rows: Sequence[Row]) -> None:
        """All of the rows or none."""
        heads = [(row.key, row.number, _encode(row.metrics), row.count, row.moments) for row in rows]
        blocks = [(*head, row.first_failure, _checksum(*head)) for head, row in zip(heads, rows, strict=True)]
        raw = [(row.key, row.number, crc32(row.raw), row.raw) for row in rows if row.raw is not None]
        with self._transaction("IMMEDIATE"):
            self.connection.executemany("INSERT OR REPLACE INTO blocks VALUES (?, ?, ?, ?, ?, ?, ?)", blocks)
            self.connection.executemany("INSERT OR REPLACE INTO raw VALUES (?, ?, ?, ?)", raw)

    def forget(self, keys: Iterable[bytes]) -> None:
        listed = [(key,) for key in keys]
        with self._transaction("IMMEDIATE"):
            self.connection.executemany("DELETE FROM blocks WHERE key = ?", listed)
            self.connection.executemany("DELETE FROM raw WHERE key = ?", listed)

    def keys(self) -> set[bytes]:
        with self._explained():
            return {key for (key,) in self.connection.execute("SELECT DISTINCT key FROM blocks")}

    def numbers(self, key: bytes, blocks: int, *, raw: bool) -> set[int]:
        """Which of the first blocks are saved, with their raw scores if those are wanted."""
        query = f"SELECT number FROM {'raw' if raw else 'blocks'} WHERE key = ? AND number < ?"
        with self._explained():
            return {number for (number,) in self.connection.execute(query, (key, blocks))}

    def rows(self, key: bytes, blocks: int) -> Iterator[Row]:
        """Those of the first blocks that are saved, in order, without raw scores."""
        query = "SELECT * FROM blocks WHERE key = ? AND number < ? ORDER BY number"
        with self._explained():
            for *head, first_failure, checksum in self.connection.execute(query, (key, blocks)):
                if tuple(map(type, head)) != (bytes, int, str, int, bytes) or checksum != _checksum(*head):
                    raise InputError(f"{self.path} {_DAMAGED}")
                yield Row(key, head[1], _decode(head[2]), head[3], head[4], None, first_failure)

    def raw(self, key: bytes, number: int) -> bytes:
        query = "SELECT checksum, scores FROM raw WHERE key = ? AND number = ?"
        with self._explained():
            found = self.connection.execute(query, (key, number)).fetchone()
        if found is None or found[0] != crc32(found[1]):
            raise InputError(f"{self.path} {_DAMAGED}")
        return bytes(found[1])
