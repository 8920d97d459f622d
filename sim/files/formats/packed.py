"""A file's bytes, unpacked if its name says that it is compressed."""

import bz2
import gzip
import lzma
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa

from sim.errors import InputError, counted
from sim.files.formats.limits import require_size

_STREAMS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(path, compression="zstd"),
}
_ARCHIVES = (".zip", ".tar", ".tgz")
_CHUNK_BYTES = 2**20


class Contents(NamedTuple):
    """What a file holds."""

    data: bytes
    suffix: str  # in lower case: .csv for table.CSV.gz


def contents(path: Path) -> Contents:
    """Read a file. A compressed one is measured first, a piece at a time, since it may hold far more than memory."""
    require_size(path.name, size=path.stat().st_size)
    if path.suffix.lower() not in (*_STREAMS, *_ARCHIVES):
        return Contents(path.read_bytes(), path.suffix.lower())
    with _unpacking(path) as (stream, _):
        _measure(stream, path.name)
    with _unpacking(path) as (stream, name):
        return Contents(stream.read(), PurePath(name).suffix.lower())


def count_of(character: str, data: bytes) -> int:
    """How often an ASCII character occurs. This is several times as fast as `bytes.count`."""
    codes = np.frombuffer(data, np.uint8)
    starts = range(0, len(codes), _CHUNK_BYTES)
    return sum(int(np.count_nonzero(codes[start : start + _CHUNK_BYTES] == ord(character))) for start in starts)


@contextmanager
def _unpacking(path: Path) -> Iterator[tuple[IO[bytes], str]]:
    """The packed file as a stream, and its name."""
    suffixes = [suffix.lower() for suffix in path.suffixes[-2:]]
    if suffixes[-1] == ".zip":
        with zipfile.ZipFile(path) as zipped:
            name = _only_file([item.filename for item in zipped.infolist() if not item.is_dir()], path.name)
            require_size(path.name, size=zipped.getinfo(name).file_size)
            with zipped.open(name) as stream:
                yield stream, name
    elif ".tar" in suffixes or suffixes[-1] == ".tgz":
        with tarfile.open(path) as tar:
            files = {}
            for item in tar:
                require_size(path.name, size=item.offset_data + item.size)
                if item.isfile():
                    files[item.name] = item
            name = _only_file(list(files), path.name)
            member = tar.extractfile(files[name])
            assert member is not None
            yield member, name
    else:
        with _STREAMS[suffixes[-1]](path) as stream:
            yield stream, path.stem


def _only_file(names: list[str], source: str) -> str:
    files = [name for name in names if not PurePath(name).name.startswith(".")]  # macOS adds hidden ones
    if len(files) != 1:
        raise InputError(f"{source} holds {counted(len(files), 'file')}; unpack it, and name the one to read")
    return files[0]


def _measure(stream: IO[bytes], source: str) -> None:
    """Stop at the first piece that passes a limit. A line ends a row, and the commonest separator a cell."""
    size = 0
    counts = dict.fromkeys("\n\r,;\t|", 0)
    while chunk := stream.read(_CHUNK_BYTES):
        size += len(chunk)
        for character in counts:
            if character.encode() in chunk:
                counts[character] += count_of(character, chunk)
        require_size(source, size=size, rows=max(counts["\n"], counts["\r"]), cells=max(counts.values()))
