import zipfile
from pathlib import Path

import pytest

from aeromon.edge.bundle import load_bundle
from aeromon.stream.errors import InputError


@pytest.mark.parametrize("shape", ["(4, 9), '''", f"({2**60},)}}", f"({2**70},)}}"])
def test_an_array_with_a_wild_header_is_refused(shape, tmp_path):
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}\n".encode()
    stored = Path(__file__).parents[1] / "stored" / "format-1.aeromon"
    with zipfile.ZipFile(stored) as old, zipfile.ZipFile(tmp_path / "m", "w") as new:
        for name in old.namelist():
            wild = b"\x93NUMPY\x01\0" + len(header).to_bytes(2, "little") + header
            new.writestr(name, wild if name == "probe.npy" else old.read(name))
    with pytest.raises(InputError, match="damaged"):
        load_bundle(tmp_path / "m")
