"""How our Numba functions are compiled and cached."""

import functools
import inspect
import logging
import re
import subprocess
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from threading import Thread
from types import FunctionType
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.types import unliteral

from .target import TARGET, usable_cores

# No fastmath: it deletes NaN checks, and would let a result depend on where a loop was cut.
# No runtime: compiled code cannot allocate, and its slices count no references.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "no_rewrites": True,
}
_RELATIVE_IMPORT = re.compile(r"^from (\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel(function: Any, variant: type | None = None) -> Any:
    """Compile a function that Python calls, on first use, and keep the result on disk if possible.

    One that serves several classes of struct needs a `variant` for each: processes that compiled two at once
    could mix them up in one cache file.
    """
    stamps = "_".join(
        f"{thing.__name__}_{_stamp(Path(inspect.getfile(thing))):08x}"
        for thing in (function, variant)
        if thing
    )
    function = FunctionType(function.__code__, function.__globals__)
    # Numba names the cache file after this, and by itself watches only the file that defines the function.
    function.__qualname__ = f"{stamps}_{TARGET.name}"
    compiled = numba.njit(**_OPTIONS)(function)
    try:
        compiled._cache = _KernelCache(function)
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        _warn_uncached()
    return compiled


def part(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only compiled code calls, into each of its callers."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, "pipeline_class": _PartCompiler}
    compiled = numba.njit(**_OPTIONS | options)(function)
    # Numba would compile it again for each constant that it is called with.
    template = compiled.get_call_template
    compiled.get_call_template = lambda given, named: template(tuple(map(unliteral, given)), named)
    return compiled


def compile_aside(owner: type, name: str) -> Callable[[], None]:
    """Let another process put a class's kernel into the cache, unless it is there. Gives the way to wait.

    That process calls the class's `compile`. If it fails, the kernel is compiled here on first use.
    """
    compiled = getattr(owner, name)
    folder, pattern = compiled.stats.cache_path, f"*{compiled.py_func.__qualname__}*.nbc"
    if not folder or usable_cores() < 2 or any(Path(folder).glob(pattern)):
        return lambda: None
    command = (
        sys.executable,
        "-Pc",
        f"import gc; gc.disable(); import {owner.__module__} as m; m.{owner.__name__}.compile()",
    )
    thread = Thread(target=lambda: subprocess.run(command, capture_output=True), daemon=True)
    thread.start()
    return thread.join


class _KernelCache(FunctionCache):
    """Numba sets up its whole compiler before it loads a function, and imports SciPy's linear algebra for it.

    That is a quarter of a short replay, and a kernel that is already compiled needs none of it.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


class _PartLibrary(JITCodeLibrary):
    """Numba optimises a function and makes its machine code, and then does both again in each caller.

    A part never runs by itself, so that is left to its kernel, which compiles it in much less time.
    """

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _PartCompiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _PartLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        result = super().compile_extra(function)
        # Callers find a function under its entry point, of which there is none without machine code.
        self.state.targetctx.insert_user_function(
            function_key := list[int]().append, result.fndesc, [result.library]
        )
        return result._replace(entry_point=function_key)


@functools.cache
def _stamp(path: Path) -> int:
    """A checksum of a module and of all that it imports of ours, any of which may be compiled into it."""
    text = path.read_text(encoding="utf-8")
    stamp = zlib.crc32(text.encode())
    for dots, module, names in _RELATIVE_IMPORT.findall(text):
        origin = path.parents[len(dots) - 1].joinpath(*module.split("."))
        for imported in (
            (origin / name for name in re.findall(r"\w+", names)) if origin.is_dir() else [origin]
        ):
            if (file := imported.with_suffix(".py")).is_file():
                stamp = zlib.crc32(_stamp(file).to_bytes(4), stamp)
    return stamp


@functools.cache
def _warn_uncached() -> None:
    logging.getLogger("aeromon").warning(
        "kernels are compiled at every start: set NUMBA_CACHE_DIR to a writable folder to keep them"
    )
