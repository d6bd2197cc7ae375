"""Eviction in the size-limited LRU cache."""

from stemmaweb.core.cache import SizedLRUCache


def test_cache_evicts_by_size_and_retains_two_oversized_values():
    cache = SizedLRUCache(1, len)
    for key in "abcd":
        cache.get(key, lambda: bytes(300_000))
    assert cache.list_keys() == ["b", "c", "d"]
    for key in "ef":
        cache.get(key, lambda: bytes(2_000_000))
    assert cache.list_keys() == ["e", "f"]
