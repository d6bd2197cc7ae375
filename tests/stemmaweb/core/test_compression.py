"""Compression formats and decompression limits."""

import gzip
import zlib

import pytest

from stemmaweb.core.compression import compress_zlib, decompress_zlib, iter_decompressed_gzip

CONTENT = b"reading " * 200_000


def test_stored_formats_remain_readable():
    assert decompress_zlib(memoryview(zlib.compress(CONTENT, 3))) == CONTENT
    assert b"".join(iter_decompressed_gzip(gzip.compress(CONTENT, 1))) == CONTENT


def test_decompress_zlib_enforces_max_size():
    assert decompress_zlib(compress_zlib(CONTENT), len(CONTENT) + 1) == CONTENT
    with pytest.raises(ValueError, match="max_size=100"):
        decompress_zlib(compress_zlib(CONTENT), 100)


@pytest.mark.parametrize("compressed", [b"", b"not zlib", compress_zlib(CONTENT)[:-5]], ids=len)
def test_decompress_zlib_rejects_corrupt_data(compressed):
    with pytest.raises(ValueError, match="zlib data"):
        decompress_zlib(compressed)
