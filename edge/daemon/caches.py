"""Where compiled code is kept when the root file system is read-only."""

import os
from pathlib import Path

import platformdirs


def keep_caches_writable(state: Path) -> None:
    """With no writable cache folder of the user's, use one under `state`. Call it before compiling.

    Numba turns to that folder when it cannot write beside the source, and TensorRT's engines are kept there.
    """
    usual = platformdirs.user_cache_path()
    nearest = next(folder for folder in (usual, *usual.absolute().parents) if os.path.lexists(folder))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        cache = state.absolute() / "cache"
        os.environ["XDG_CACHE_HOME"] = str(cache)
        os.environ.setdefault("CUPY_CACHE_DIR", str(cache / "cupy"))
