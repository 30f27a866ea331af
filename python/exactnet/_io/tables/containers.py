"""Opening a file, and finding the arrays in it."""

import io
import math
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import IO

import ml_dtypes
import numpy as np

from ... import _native
from ..._base.arrays import Array, unpack_fp4
from ..._base.errors import InputError, LimitError
from ..._base.limits import limit_numbers

# An array is read only when it is called for, so that unrelated ones may be of any kind.
Arrays = dict[str, Callable[[], Array]]

_MOST_BYTES = 2**32
# This is more than the longest header that numpy reads.
_NPY_HEADER_BYTES = 2**14
_SAFETENSORS_TYPES = {
    "BOOL": np.bool_,
    "BF16": ml_dtypes.bfloat16,
    "F8_E4M3": ml_dtypes.float8_e4m3fn,
    "F8_E5M2": ml_dtypes.float8_e5m2,
    "F8_E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "F8_E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
    "F8_E8M0": ml_dtypes.float8_e8m0fnu,
    **{f"{kind}{8 * size}": f"<{kind.lower()}{size}" for kind in "IU" for size in (1, 2, 4, 8)},
    **{f"F{8 * size}": f"<f{size}" for size in (2, 4, 8)},
}


def open_file(path: Path) -> io.BufferedReader:
    if (size := path.stat().st_size) > _MOST_BYTES:
        raise LimitError(f"{path} is {size} bytes long; the limit is 4 GiB")
    return path.open("rb")


def find_arrays(path: Path, file: io.BufferedReader) -> Arrays | None:
    """The arrays of a `.npy`, `.npz` or safetensors file, by name. None for any other file."""
    start = file.peek()
    with _blaming(path):
        if start.startswith(b"\x93NUMPY"):
            arrays = {"": partial(_npy, path, file)}
        elif start.startswith(b"PK\x03\x04"):
            archive = zipfile.ZipFile(file if file.seekable() else io.BytesIO(file.read()))
            if "[Content_Types].xml" in (names := archive.namelist()) or "mimetype" in names:
                raise ValueError("it is a spreadsheet or a document; save the table as CSV")
            if sum(entry.file_size for entry in archive.infolist()) > _MOST_BYTES:
                raise LimitError(f"{path} unpacks to more than the limit, 4 GiB")
            arrays = {n.removesuffix(".npy"): partial(_entry, path, archive, n) for n in names}
        elif start[7:9] == b"\0{":
            tensors = _native.read_tensors(file.read())
            arrays = {tensor.name: partial(_tensor, tensor) for tensor in tensors}
        else:
            return None
    return {name: cache(_blaming(path)(read)) for name, read in arrays.items()}


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except LimitError:
        raise
    except Exception as error:  # Each library has many ways to say that a file is damaged.
        raise InputError(f"{path} cannot be read as a file of arrays: {error}") from None


def _entry(path: Path, archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(name) as file:
        return _npy(path, file)


def _npy(path: Path, file: IO[bytes]) -> Array:
    """`np.load` would allocate whatever the header asks for."""
    start, npy = file.read(_NPY_HEADER_BYTES), np.lib.format
    # numpy writes float8_e5m2 under a name that it cannot read.
    header = io.BytesIO(start.replace(b"'descr': '<f1'", b"'descr': '|V1'", 1))
    is_first = npy.read_magic(header) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
    shape, is_fortran, dtype = read_header(header)
    limit_numbers(math.prod(shape) * len(dtype.names or [0]), f"an array in {path} has")
    data = start[header.tell() :] + file.read()
    return np.frombuffer(data, dtype).reshape(shape, order="F" if is_fortran else "C")


def _tensor(tensor: _native.Tensor) -> Array:
    if tensor.dtype == "F4":
        return unpack_fp4(np.frombuffer(tensor.data, np.uint8), 0).reshape(tensor.shape)
    if tensor.dtype not in _SAFETENSORS_TYPES:
        raise ValueError(f"{tensor.name} has the type {tensor.dtype}, which cannot be read")
    return np.frombuffer(tensor.data, _SAFETENSORS_TYPES[tensor.dtype]).reshape(tensor.shape)
