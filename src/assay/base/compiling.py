"""Numba's side of `assay.base.jit`: compiling, and a disk cache that is never stale."""

# mypy: disable-error-code="no-untyped-call, attr-defined, call-overload"

import contextlib
import functools
import hashlib
import inspect
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

from assay.base.numba_range import check_installed_numba

check_installed_numba()

from numba.core import caching, ccallback, sigutils  # noqa: E402

_OPTIONS = {"error_model": "numpy"}
_announced = False


def dispatcher(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """A Numba function that compiles, or loads, one version for each set of argument types."""
    compiled: Any = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS | options)(function)
    compiled._cache = _cache_for(function, is_bare=options.get("_nrt") is False)
    return compiled


def c_function(function: Callable[..., Any], signature: Any, pipeline: type) -> Any:
    """A function with C's calling convention, compiled now by this pipeline or loaded."""
    options = _OPTIONS | {"_nrt": False}
    compiled: Any = ccallback.CFunc(
        function, sigutils.normalize_signature(signature), {}, options, pipeline
    )
    compiled._cache = _cache_for(function, is_bare=True)
    compiled.compile()
    return compiled


def _cache_for(function: Callable[..., Any], is_bare: bool) -> Any:
    """A bare function allocates nothing, and so needs none of Numba's runtime."""
    try:
        return _Cache(function, is_bare)
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        return _NoCache()


def _announce(afterwards: str) -> None:
    global _announced
    if not _announced and sys.stderr is not None:
        _announced = True
        with contextlib.suppress(OSError):
            print(f"Compiling for this processor, for some seconds. {afterwards}", file=sys.stderr)


@functools.cache
def _fingerprint(folder: Path) -> bytes:
    sources = sorted([*folder.glob("*.py"), Path(__file__)])
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()


class _NoCache(caching.NullCache):
    def load_overload(self, sig: Any, target_context: Any) -> None:
        _announce("To keep the code for later runs, set NUMBA_CACHE_DIR to a writable folder.")


class _Cache(caching.FunctionCache):
    """Numba watches a kernel's own file. This watches its whole folder, where its helpers are."""

    def __init__(self, function: Callable[..., Any], is_bare: bool) -> None:
        super().__init__(function)
        self._is_bare = is_bare
        stamp = _fingerprint(Path(inspect.getfile(function)).parent)
        self._cache_file = _Files(self._cache_path, self._impl.filename_base, stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first import all that it can compile, which takes longer than the loading.
        load = self._load_overload if self._is_bare else super().load_overload
        loaded = load(sig, target_context)
        if loaded is None:
            _announce("Later runs reuse the code; in CI, set NUMBA_CACHE_DIR to a cached folder.")
        return loaded

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # A full disk costs time, not the answer.
            super().save_overload(sig, data)


class _Files(caching.IndexDataCacheFile):
    """Files named by their key. Numba numbers them, and two processes can take one number."""

    def _name(self, key: Any) -> str:
        digest = hashlib.sha256(repr((key, self._version)).encode()).hexdigest()
        return f"{self._index_name.removesuffix('.nbi')}.{digest[:20]}.nbc"

    def save(self, key: Any, data: Any) -> None:
        with self._open_for_write(self._data_path(self._name(key))) as file:
            file.write(self._dump(data) + self._source_stamp)  # Unpickling ignores the stamp.

    def load(self, key: Any) -> Any:
        try:
            content = Path(self._data_path(self._name(key))).read_bytes()
        except OSError:
            return None
        return pickle.loads(content) if content.endswith(self._source_stamp) else None
