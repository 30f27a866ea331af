"""One array of any shape from a file."""

from pathlib import Path

from .._base.arrays import Array
from .._base.errors import InputError
from .tables.containers import find_arrays, open_file


def read_array(spec: str) -> Array:
    """`spec` is a `.npy` file, or a `.npz` or safetensors file with `:key` unless it has one."""
    file, colon, key = spec.rpartition(":")
    has_key = colon and not Path(spec).exists() and Path(file).exists()
    path = Path(file if has_key else spec)
    with open_file(path) as opened:
        if (arrays := find_arrays(path, opened)) is None:
            raise InputError(f"{path} is not a .npy, .npz or safetensors file")
        if not has_key and len(arrays) == 1:
            (key,) = arrays
        elif not has_key or key not in arrays:
            raise InputError(f"{path} has the arrays {list(arrays)}; choose one as in {path}:name")
        return arrays[key]()
