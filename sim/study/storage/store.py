"""Finished blocks, in one SQLite file a study. Only the parent process writes to it."""

import json
import sqlite3
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from time import monotonic
from typing import Any
from zlib import crc32

from sim.errors import InputError
from sim.study.storage.digests import DIGEST_BYTES
from sim.study.storage.needs import Link
from sim.study.storage.rows import Row, Trouble

_APPLICATION = int.from_bytes(b"psim")
# The statements that make each format from the one before. In the tables, a key is a row's `key` and then its `needs`.
_MIGRATIONS = (
    (
        """CREATE TABLE blocks (
            key BLOB NOT NULL, number INTEGER NOT NULL, metrics TEXT NOT NULL, count INTEGER NOT NULL,
            moments BLOB NOT NULL, first_failure INTEGER, checksum INTEGER NOT NULL, PRIMARY KEY (key, number)
        ) WITHOUT ROWID""",
        """CREATE TABLE raw (
            key BLOB NOT NULL, number INTEGER NOT NULL, checksum INTEGER NOT NULL, scores BLOB NOT NULL,
            PRIMARY KEY (key, number)
        )""",
        f"PRAGMA application_id = {_APPLICATION}",
    ),
    (
        "ALTER TABLE blocks ADD higher BLOB NOT NULL DEFAULT x''",
        "ALTER TABLE blocks ADD troubles TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE blocks ADD seconds REAL NOT NULL DEFAULT 0",
        "ALTER TABLE blocks ADD has_raw INTEGER NOT NULL DEFAULT 0",
        "CREATE TABLE links (id BLOB PRIMARY KEY, earlier BLOB NOT NULL, needs TEXT NOT NULL)",
    ),
)
FORMAT = len(_MIGRATIONS)
_COLUMNS = "key, number, metrics, count, moments, higher, troubles, checksum, seconds, has_raw"
_UNDER_KEY = "key > ? AND key <= ?"
_LAST_NEEDS = b"\xff" * DIGEST_BYTES

_ONE_WAIT = 0.1  # seconds that SQLite waits for a lock, during which Ctrl-C would go unheard
_DAMAGED = "is damaged or is not a store. It was left as it is: restore it from a copy, or move it away"
_CAUSES = {
    "SQLITE_FULL": "cannot grow: the disk is full. Saved blocks are safe; free some space and run again",
    "SQLITE_IOERR": "cannot be written: the disk is full or failing. Saved blocks are safe; run again later",
    "SQLITE_READONLY": "is read-only. Choose another folder for the output",
    "SQLITE_CANTOPEN": "cannot be opened: its folder may be read-only. Choose another folder for the output",
    "SQLITE_BUSY": "is locked by another program. Saved blocks are safe; run again when it has finished",
}


@lru_cache(maxsize=256)
def _metrics_text(metrics: tuple[str, ...]) -> str:
    return json.dumps(metrics)


@lru_cache(maxsize=256)
def _metrics(text: str) -> tuple[str, ...]:
    return tuple(json.loads(text))


def _checksum(key: bytes, number: int, metrics: str, count: int, moments: bytes, higher: bytes, troubles: str) -> int:
    return crc32(b"%b %d %b %d %b%b%b" % (key, number, metrics.encode(), count, moments, higher, troubles.encode()))


def _cause(error: sqlite3.Error) -> str:
    """SQLITE_IOERR, say, for SQLITE_IOERR_WRITE."""
    return "_".join((getattr(error, "sqlite_errorname", None) or "").split("_")[:2])


class Store:
    """It keeps SQLite's rollback journal, which unlike the write-ahead log works on network disks.

    Without a path, it is private to this process and goes with it.
    """

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.patience = 300.0  # seconds to wait for another program's lock
        if path is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
        with self._explained():
            self._connection = sqlite3.connect(
                path or "", timeout=_ONE_WAIT, isolation_level=None, check_same_thread=False
            )
        weakref.finalize(self, self._connection.close)
        self._check()

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, (self.path,)

    def _check(self) -> None:
        """Refuse what is not a sound store, and bring an older one up to date."""
        with self.transaction():
            is_new = not self._pragma("schema_version")
            is_ours = self._pragma("application_id") == _APPLICATION
            found = self._pragma("user_version")
            if is_ours and found > FORMAT:
                raise InputError(f"{self.path} has format {found}, and this pessim reads {FORMAT}: upgrade pessim")
            if not is_new and not (is_ours and self._pragma("quick_check(blocks)") == "ok"):
                raise InputError(f"{self.path} {_DAMAGED}")
            for number, statements in enumerate(_MIGRATIONS[found:], start=found + 1):
                for statement in (*statements, f"PRAGMA user_version = {number}"):
                    self._execute(statement)

    def _pragma(self, name: str) -> Any:
        return self._execute(f"PRAGMA {name}")[0][0]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise InputError(f"{self.path} {_CAUSES.get(_cause(error), _DAMAGED)} ({error})") from error

    def _execute(self, statement: str, *values: object) -> list[Any]:
        """Wait for a lock in short turns, so that Ctrl-C gets through."""
        deadline = monotonic() + self.patience
        with self._explained():
            while True:
                try:
                    return self._connection.execute(statement, values).fetchall()
                except sqlite3.OperationalError as error:
                    if _cause(error) != "SQLITE_BUSY" or monotonic() > deadline:
                        raise

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Keep every other run out meanwhile, and save all of the changes or none."""
        self._execute("BEGIN EXCLUSIVE")
        with self._explained(), self._connection:
            yield

    def save(self, rows: Sequence[Row], links: Sequence[Link]) -> None:
        """Add rows, with the links that their needs refer to."""
        blocks, raw = [], []
        for row in rows:
            key, troubles = row.key + row.needs, json.dumps(row.troubles) if row.troubles else ""
            checked = key, row.number, _metrics_text(row.metrics), row.successes, row.moments, row.higher, troubles
            blocks.append((*checked, _checksum(*checked), row.seconds, row.has_raw))
            if row.raw is not None:
                raw.append((key, row.number, crc32(row.raw), row.raw))
        with self.transaction():
            insert = self._connection.executemany
            insert("INSERT OR REPLACE INTO links VALUES (?, ?, ?)", [(link.id, *link) for link in links])
            insert(f"INSERT OR REPLACE INTO blocks ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", blocks)
            insert("INSERT OR REPLACE INTO raw VALUES (?, ?, ?, ?)", raw)

    def forget(self, keys: Iterable[bytes]) -> None:
        """Delete the rows of these keys, whatever their needs."""
        ranges = [(key, key + _LAST_NEEDS) for key in keys]
        with self.transaction():
            self._connection.executemany(f"DELETE FROM blocks WHERE {_UNDER_KEY}", ranges)
            self._connection.executemany(f"DELETE FROM raw WHERE {_UNDER_KEY}", ranges)

    def keys(self) -> set[bytes]:
        """The keys that have rows."""
        return {key[:-DIGEST_BYTES] for (key,) in self._execute("SELECT DISTINCT key FROM blocks")}

    def link(self, link_id: bytes) -> Link | None:
        """A stored link, if it is there and whole."""
        links = [Link(*found) for found in self._execute("SELECT earlier, needs FROM links WHERE id = ?", link_id)]
        return next((link for link in links if link.id == link_id), None)

    def rows(self, key: bytes, blocks: int, holds: Callable[[bytes], bool]) -> list[Row]:
        """In order, those of the first blocks that are saved with needs that hold."""
        query = f"SELECT {_COLUMNS} FROM blocks WHERE {_UNDER_KEY} AND number < ? ORDER BY number, has_raw"
        rows = {}
        for *checked, checksum, seconds, has_raw in self._execute(query, key, key + _LAST_NEEDS, blocks):
            is_typed = tuple(map(type, checked)) == (bytes, int, str, int, bytes, bytes, str)
            if not is_typed or checksum != _checksum(*checked):
                raise InputError(f"{self.path} {_DAMAGED}")
            stored_key, number, metrics, successes, moments, higher, troubles = checked
            if holds(needs := stored_key[len(key) :]):
                rows[number] = Row(
                    key=key,
                    needs=needs,
                    number=number,
                    metrics=_metrics(metrics),
                    successes=successes,
                    moments=moments,
                    higher=higher,
                    troubles=tuple(Trouble(*trouble) for trouble in json.loads(troubles)) if troubles else (),
                    seconds=seconds,
                    has_raw=bool(has_raw),
                )
        return list(rows.values())

    def raw(self, key: bytes, needs: bytes, first: int, last: int) -> dict[int, bytes]:
        """The raw scores that are kept of the blocks from `first` to `last`, by their numbers."""
        query = "SELECT number, checksum, scores FROM raw WHERE key = ? AND number BETWEEN ? AND ?"
        found = self._execute(query, key + needs, first, last)
        if any(checksum != crc32(scores) for _, checksum, scores in found):
            raise InputError(f"{self.path} {_DAMAGED}")
        return {number: scores for number, _, scores in found}
