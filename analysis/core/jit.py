"""Compilation options and on-disk cache for all numba kernels.

Kernels release the GIL so that a worker's heartbeat thread keeps running. They never use `parallel=True`,
which is not fork-safe: parallelism comes from processes.

The cache is stored in the first writable directory among NUMBA_CACHE_DIR, `__pycache__` beside the source,
and the user's cache directory.
"""

import hashlib
import inspect
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import LazyImportType, ModuleType
from typing import Any

import numpy as np
from numba import njit
from numba.core.caching import FunctionCache, IndexDataCacheFile

# Captures the list of imported names. Much faster than parsing each module with `ast`.
_LAZY_IMPORT_PATTERN = re.compile(r"\nlazy (?:from \S+ )?import (\([^)]*|.*)")


@cache
def _read_source(module: ModuleType) -> bytes:
    return Path(inspect.getfile(module)).read_bytes()


@cache
def _find_lazy_names(module: ModuleType) -> set[str]:
    """Return the global names that the module's source binds with `lazy import` or `lazy from`."""
    name_lists = _LAZY_IMPORT_PATTERN.findall("\n" + _read_source(module).decode())
    clauses = re.sub(r"#.*|\(", "", "\n,".join(name_lists)).split(",")
    return {clause.split()[-1].partition(".")[0] for clause in clauses if clause.strip()}


def _get_eager_globals(module: ModuleType) -> dict[str, Any]:
    """Return the module's globals, except those whose value depends on what has been imported so far.

    These are lazy imports, resolved or not, and the submodules of a package. Kernels use neither.
    """
    lazy_names = _find_lazy_names(module)
    return {
        name: value
        for name, value in list(vars(module).items())
        if name not in lazy_names
        and not isinstance(value, LazyImportType)
        and not (isinstance(value, ModuleType) and value.__name__ == f"{module.__name__}.{name}")
    }


def _collect_compiled_modules(module: ModuleType, visited_modules: set[ModuleType]) -> set[ModuleType]:
    """Return `module` and its transitive dependencies in the same root package that mention jit or numba."""
    visited_modules.add(module)
    root_package = module.__name__.partition(".")[0]
    for value in _get_eager_globals(module).values():
        name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
        dependency = sys.modules.get(name) if name and name.partition(".")[0] == root_package else None
        if (
            dependency
            and dependency not in visited_modules
            and any(keyword in _read_source(dependency) for keyword in (b"jit", b"numba"))
        ):
            _collect_compiled_modules(dependency, visited_modules)
    return visited_modules


@cache
def _compute_fingerprint(module: ModuleType) -> str:
    """Hash everything compiled into the module's kernels, including imported helpers and constants."""
    digest = hashlib.sha256(_read_source(sys.modules[__name__]))
    for dependency in sorted(
        _collect_compiled_modules(module, set()), key=lambda dependency: dependency.__name__
    ):
        digest.update(_read_source(dependency))
        for name, value in _get_eager_globals(dependency).items():
            if name.isupper() and isinstance(value, int | float | str | tuple | np.ndarray):
                digest.update(value.tobytes() if isinstance(value, np.ndarray) else repr(value).encode())
    return digest.hexdigest()[:16]


class _DependencyAwareCache(FunctionCache):
    """A cache keyed by fingerprint. numba's checks only the kernel's own file, so it runs stale helpers."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        fingerprint = _compute_fingerprint(sys.modules[function.__module__])
        # The file names include it too, so that processes of two versions never load each other's code.
        self._cache_file = IndexDataCacheFile(
            self.cache_path, f"{self._impl.filename_base}-{fingerprint}", fingerprint
        )


class _NoRuntimeCache(_DependencyAwareCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        # Skip loading numba's registry of implementations, which takes longer than many searches.
        return self._load_overload(signature, context)


def _create_cached_decorator(cache_class: type[_DependencyAwareCache], **options: Any) -> Any:
    def create_dispatcher(function: Callable[..., Any]) -> Any:
        dispatcher = njit(**options)(function)
        # Without a writable cache directory, each process compiles its own kernels.
        with suppress(RuntimeError):
            dispatcher._cache = cache_class(function)
        return dispatcher

    return create_dispatcher


kernel = _create_cached_decorator(_DependencyAwareCache, nogil=True, error_model="numpy")

# For code that allocates no arrays. Without reference counting, compilation and calls are faster.
_NO_RUNTIME_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
no_runtime_kernel = _create_cached_decorator(_NoRuntimeCache, **_NO_RUNTIME_OPTIONS)
# These two can be called only from other compiled code, and are cached as part of it.
no_runtime_helper = njit(no_cpython_wrapper=True, **_NO_RUNTIME_OPTIONS)
no_runtime_inline = njit(no_cpython_wrapper=True, forceinline=True, **_NO_RUNTIME_OPTIONS)
