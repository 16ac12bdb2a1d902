"""The images that a network saw, as PNG files. NumPy and zlib are all that it takes."""

import base64
import struct
import zlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..bundle.encoders import Gadf
from ..events import Picture

_DARK_TO_BRIGHT = ((13, 17, 48), (84, 39, 132), (190, 62, 104), (247, 146, 56), (253, 244, 176))
_BLUE_TO_RED = ((28, 84, 160), (128, 178, 216), (246, 246, 244), (240, 156, 120), (176, 32, 40))
_SHADES = 64  # more cannot be told apart, and pack worse
_TITLES = {
    "pattern spectrum": "How much the reading moved",
    "entropy": "How mixed its movement was",
    "residual's spectrum": "How much it moved unexpectedly",
}


@dataclass(frozen=True)
class Image:
    """One pixel for each value, so show it enlarged with `image-rendering: pixelated`."""

    label: str
    png: bytes

    @property
    def title(self) -> str:
        return _TITLES.get(self.label, self.label.replace("_", " "))

    @property
    def data_uri(self) -> str:
        return f"data:image/png;base64,{base64.b64encode(self.png).decode()}"


def images_of(picture: Picture) -> tuple[Image, ...]:
    """One for each plane. A map is scaled to its brightest value, but a quiet one stays dark."""
    planes = np.nan_to_num(picture.planes)
    if picture.kind == Gadf.kind:
        shares, colours = (planes + 1) / 2, _BLUE_TO_RED
    else:
        shares, colours = planes / planes.max(axis=(1, 2), keepdims=True, initial=1), _DARK_TO_BRIGHT
    return tuple(
        Image(label, _png(plane, colours)) for label, plane in zip(picture.labels, shares, strict=True)
    )


def _png(shares: NDArray, colours: tuple[tuple[int, int, int], ...]) -> bytes:
    stops = np.linspace(0, _SHADES - 1, len(colours))
    palette = np.column_stack([np.interp(range(_SHADES), stops, part) for part in np.transpose(colours)])
    pixels = np.round(np.clip(shares, 0, 1) * (_SHADES - 1)).astype(np.uint8)
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", *pixels.shape[::-1], 8, 3, 0, 0, 0),  # 8 bits into a palette
        b"PLTE" + palette.round().astype(np.uint8).tobytes(),
        b"IDAT" + zlib.compress(np.pad(pixels, ((0, 0), (1, 0))).tobytes()),  # each row starts with filter 0
        b"IEND",
    )
    framed = (
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
