"""Evidence as it is stored: under the hash of its content, and compressed if that saves room."""

import hashlib
import sys
from collections import deque
from typing import NamedTuple

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_SMALLEST = 1_000
_LARGEST = 64_000_000
"""Larger content is stored as it is, so that no row can expand to more than this."""
# Leaving out short matches takes a third off the time for prose, and costs 2% in size.
_FAST: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.min_match: 7,
}
_idle = deque[zstd.ZstdCompressor](maxlen=4)
"""Making one takes longer than compressing a few kilobytes."""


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
        compressed = _compress(content)
        if len(compressed) < len(content):
            return Packed(content_hash(content), compressed, len(content))
    return Packed(content_hash(content), content, None)


class Packer:
    """It packs equal content once: a plain page's text is its body, and comparing is cheap."""

    def __init__(self) -> None:
        self._seen: list[tuple[bytes, Packed]] = []

    def pack(self, content: bytes) -> Packed:
        for earlier, packed in self._seen:
            if earlier == content:
                return packed
        packed = pack(content)
        self._seen.append((content, packed))
        return packed


def _compress(content: bytes) -> bytes:
    try:
        compressor = _idle.pop()
    except IndexError:
        compressor = zstd.ZstdCompressor(options=_FAST)
    compressed = compressor.compress(content, compressor.FLUSH_FRAME)
    _idle.append(compressor)
    return compressed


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
