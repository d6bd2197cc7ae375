"""Compression of stored data and large responses.

Results are stored in the zlib format, in databases and in archives, so that format must stay readable.
Prepared files and HTTP responses use gzip.
"""

import gzip
import io
import zlib
from collections.abc import Buffer, Iterator

_ZLIB_LEVEL = 3
_GZIP_LEVEL = 1
_CHUNK_SIZE = 2**20


def compress_zlib(content: bytes) -> bytes:
    """Compress `content` for permanent storage."""
    return zlib.compress(content, _ZLIB_LEVEL)


def decompress_zlib(compressed: Buffer, max_size: int | None = None) -> bytes:
    """Decompress the output of `compress_zlib`. For untrusted input, pass `max_size` in bytes.

    Raises ValueError if `compressed` is corrupt or truncated, or expands beyond `max_size`.
    """
    decompressor = zlib.decompressobj()
    try:
        content = decompressor.decompress(compressed, max_size or 0)
    except zlib.error as error:
        raise ValueError(f"Invalid zlib data: {error}") from None
    if not decompressor.eof:
        raise ValueError(f"The zlib data is truncated or expands beyond max_size={max_size}.")
    return content


def compress_gzip(content: bytes) -> bytes:
    """Compress `content` at the fastest level, for temporary files and responses."""
    return gzip.compress(content, _GZIP_LEVEL)


def iter_decompressed_gzip(compressed: Buffer) -> Iterator[bytes]:
    """Yield the decompressed content in chunks of at most 1 MiB, to bound memory use."""
    with gzip.GzipFile(fileobj=io.BytesIO(compressed)) as file:
        while chunk := file.read(_CHUNK_SIZE):
            yield chunk
