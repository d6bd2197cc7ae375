"""Per-process caches for values that are slow to load or compute."""

import threading
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

from cachetools import LRUCache


class KeyedLock:
    """One reentrant lock per key, discarded when it is no longer referenced."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
        self._registry_lock = threading.Lock()

    def __getitem__(self, key: Hashable) -> Any:
        with self._registry_lock:
            return self._locks.setdefault(key, threading.RLock())


class SizedLRUCache[K: Hashable, V]:
    """Thread-safe LRU cache limited to `max_megabytes`; concurrent misses compute once.

    `get_size` returns the size of a value in bytes. None counts as a miss.
    """

    def __init__(self, max_megabytes: int, get_size: Callable[[V], int]) -> None:
        max_bytes = max_megabytes * 10**6
        # Cap each size so that two values always fit, or a very large tradition would reload on every
        # request.
        self._values: LRUCache[K, V] = LRUCache(max_bytes, lambda value: min(get_size(value), max_bytes // 2))
        self._lock = threading.Lock()
        self._key_locks = KeyedLock()

    def get_if_present(self, key: K) -> V | None:
        with self._lock:
            return self._values.get(key)

    def get(self, key: K, compute_value: Callable[[], V]) -> V:
        if (value := self.get_if_present(key)) is None:
            with self._key_locks[key]:
                if (value := self.get_if_present(key)) is None:
                    value = compute_value()
                    with self._lock:
                        self._values[key] = value
        return value

    def list_keys(self) -> list[K]:
        with self._lock:
            return list(self._values)

    def clear(self) -> None:
        with self._lock:
            self._values.clear()


def memoize[**P, V](
    max_megabytes: int, get_size: Callable[[Any], int], key: Callable[..., Hashable] = lambda *args: args
) -> Callable[[Callable[P, V]], Callable[P, V]]:
    """Return a decorator that caches a function's results in a `SizedLRUCache`.

    Args:
        max_megabytes: The capacity of the cache.
        get_size: Returns the size of a result in bytes.
        key: Maps the function's arguments to the cache key. Default: the positional arguments.
    """

    def decorator(function: Callable[P, V]) -> Callable[P, V]:
        cache: SizedLRUCache[Hashable, V] = SizedLRUCache(max_megabytes, get_size)

        @wraps(function)
        def wrapper(*args: P.args, **kwargs: P.kwargs) -> V:
            return cache.get(key(*args, **kwargs), lambda: function(*args, **kwargs))

        return wrapper

    return decorator


def memoize_weakly[K: Hashable, V](function: Callable[[K], V]) -> Callable[[K], V]:
    """Cache each result until its argument is garbage collected. The result must not reference it."""
    cache: WeakKeyDictionary[K, V] = WeakKeyDictionary()

    @wraps(function)
    def wrapper(argument: K) -> V:
        if argument not in cache:
            cache[argument] = function(argument)
        return cache[argument]

    return wrapper
