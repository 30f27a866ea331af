"""Files of arrays."""

import io
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np

from .. import _native
from .._arrays import Array
from .._errors import InputError

_MOST_BYTES = 2**32
_SAFETENSORS_TYPES = {
    "BF16": ml_dtypes.bfloat16,
    "F8_E4M3": ml_dtypes.float8_e4m3fn,
    "F8_E5M2": ml_dtypes.float8_e5m2,
}


def read_arrays(path: Path, contents: bytes) -> dict[str, Array] | None:
    """The arrays of a `.npy`, `.npz` or safetensors file, by name. None for any other file."""
    try:
        if contents.startswith(b"\x93NUMPY"):
            return {"": _npy(contents)}
        if contents.startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(io.BytesIO(contents)) as archive:
                names = archive.namelist()
                if sum(entry.file_size for entry in archive.infolist()) > _MOST_BYTES:
                    raise ValueError("it unpacks to more than 4 GiB")
                return {name.removesuffix(".npy"): _npy(archive.read(name)) for name in names}
        if contents[7:9] == b"\0{":
            tensors = _native.read_tensors(contents)
            return {name: _tensor(kind, shape, data) for name, kind, shape, data in tensors}
    except Exception as error:  # Each library has many ways to say that a file is damaged.
        raise InputError(f"{path} cannot be read as a file of arrays: {error}") from None
    return None


def _npy(contents: bytes) -> Array:
    """`np.load` would allocate whatever the header asks for."""
    file, npy = io.BytesIO(contents), np.lib.format
    is_first = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
    # numpy writes float8_e5m2 under a name that it cannot read.
    file = io.BytesIO(file.read().replace(b"'descr': '<f1'", b"'descr': '|V1'", 1))
    shape, is_fortran, dtype = read_header(file)
    return np.frombuffer(file.read(), dtype).reshape(shape, order="F" if is_fortran else "C")


def _tensor(kind: str, shape: list[int], data: bytes) -> Array:
    dtype = _SAFETENSORS_TYPES.get(kind) or f"<{kind[0].lower()}{int(kind[1:]) // 8}"
    return np.frombuffer(data, dtype).reshape(shape)
