"""Evidence as it is stored: under the hash of its content, and compressed if that saves room."""

import hashlib
import sys
from typing import NamedTuple

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_SMALLEST = 1_000
_LARGEST = 64_000_000
"""Larger content is stored as it is, so that no row can expand to more than this."""


class Packed(NamedTuple):
    """A row of the table `evidence`."""

    hash: str
    content: bytes
    size: int | None
    """The original's length if `content` is compressed, and otherwise None."""


def content_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def pack(content: bytes) -> Packed:
    if _SMALLEST <= len(content) <= _LARGEST:
        compressed = zstd.compress(content, level=1)
        if len(compressed) < len(content):
            return Packed(content_hash(content), compressed, len(content))
    return Packed(content_hash(content), content, None)


def unpack(stored: object, size: object) -> bytes | None:
    """None if `pack` cannot have written these."""
    if not isinstance(stored, bytes):
        return None
    if size is None:
        return stored
    if not (isinstance(size, int) and 0 < size <= _LARGEST):
        return None
    frame = zstd.ZstdDecompressor()
    try:
        content = frame.decompress(stored, max_length=size + 1)
    except zstd.ZstdError:
        return None
    return content if frame.eof and not frame.unused_data and len(content) == size else None
