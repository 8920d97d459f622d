"""Short digests of values and of files."""

from collections.abc import Iterable
from hashlib import blake2b, file_digest, sha256
from pathlib import Path

DIGEST_BYTES = 16


def digest(*parts: object) -> bytes:
    """Of values whose `repr` says all there is to them."""
    return blake2b(repr(parts).encode(), digest_size=DIGEST_BYTES).digest()


def content_digest(content: bytes) -> str:
    """The same as `digest_of_file` gives for a file with this content."""
    return sha256(content).hexdigest()[: 2 * DIGEST_BYTES]


def digest_of_file(path: Path) -> str:
    """Of a file's content."""
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()[: 2 * DIGEST_BYTES]


def digest_of_code(paths: Iterable[Path]) -> str:
    """Of the Python files at these paths or, where a path is a folder, anywhere below it."""
    files = [file for path in paths for file in (sorted(path.rglob("*.py*")) if path.is_dir() else [path])]
    texts = [file.read_text("utf-8", "replace") for file in files if file.suffix in (".py", ".pyi")]
    return content_digest("\0".join(texts).encode())
