"""A model as one file: a zip of a JSON manifest, an ONNX network and plain arrays."""

import io
import json
import lzma
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError

import numpy as np
from numpy.typing import NDArray

from ...stream.errors import InputError
from ...stream.overwriting import Output, writing
from .manifest import FORMAT_VERSION, Manifest

SHIPPED = ("eha", "engine", "cylinder", "powerplant", "servo", "generic")
MAX_UNPACKED_BYTES = 256 << 20  # the actuator paper's full network is 11 MB
_SHIPPED_FOLDER = Path(__file__).parents[1] / "models"
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, KeyError, TypeError, ValueError,
    TokenError, SyntaxError, MemoryError, OverflowError,  # from an array's header
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Bundle:
    """`constants` are the conditioner's. The self-test is `probe`, ring rows as windows × span × width,
    and `expected`, the probabilities that a backend must give for them."""

    manifest: Manifest
    onnx: bytes
    constants: dict[str, NDArray[np.float64]]
    probe: NDArray[np.float32]
    expected: NDArray[np.float32]


def load_bundle(model: str | Path) -> Bundle:
    """The bundle in a file, or a shipped one by name."""
    path = _SHIPPED_FOLDER / f"{model}.aeromon" if model in SHIPPED else Path(model)
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(archive, path)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file; the shipped models are {', '.join(SHIPPED)}") from None
    except _DAMAGE as error:
        raise InputError(f"{path}: damaged, or not an aeromon bundle ({error})") from None
    except OSError as error:
        raise InputError(f"{path}: cannot read the bundle ({error.strerror or error})") from None


def _read(archive: zipfile.ZipFile, path: Path) -> Bundle:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputError(f"{path}: a bundle may unpack to at most {MAX_UNPACKED_BYTES >> 20} MiB")
    document = json.loads(archive.read("manifest.json"))
    if document["format"] not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{path}: bundle format {document['format']!r}; this aeromon reads formats up to {FORMAT_VERSION}"
        )
    manifest = Manifest.from_json(document)

    def array(name: str) -> NDArray:
        return np.lib.format.read_array(io.BytesIO(archive.read(name)), allow_pickle=False)

    probe, expected = array("probe.npy").astype(np.float32), array("expected.npy").astype(np.float32)
    windows, span, width = probe.shape
    outputs = (windows * manifest.encoder.rows(width), len(manifest.classes))
    if span != manifest.encoder.span or expected.shape != outputs or not expected.size:
        raise ValueError("the self-test does not fit the manifest")
    constants = {
        Path(name).stem: array(name).astype(np.float64)
        for name in archive.namelist()
        if name.startswith("constants/") and name.endswith(".npy")
    }
    return Bundle(manifest, archive.read("network.onnx"), constants, probe, expected)


def save_bundle(bundle: Bundle, path: Path, force: bool = False) -> None:
    """Write `bundle` whole or not at all. Equal bundles give equal bytes.

    A file that is not a bundle is replaced only with `force`.
    """
    arrays = {"probe": bundle.probe, "expected": bundle.expected}
    members = {
        "manifest.json": json.dumps(bundle.manifest.to_json(), indent=1).encode(),
        "network.onnx": bundle.onnx,
    }
    for name, values in (arrays | {f"constants/{key}": v for key, v in bundle.constants.items()}).items():
        buffer = io.BytesIO()
        np.save(buffer, values, allow_pickle=False)
        members[f"{name}.npy"] = buffer.getvalue()
    with writing(path, MODEL, force) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def _is_bundle(path: Path) -> bool:
    """The mark is the four members that a bundle of every format has."""
    with suppress(*_DAMAGE), zipfile.ZipFile(path) as archive:
        return {"manifest.json", "network.onnx", "probe.npy", "expected.npy"} <= set(archive.namelist())
    return False


MODEL = Output("the model", _is_bundle)
