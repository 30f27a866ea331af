"""Formats as other libraries specify them: dtypes, and gfloat's descriptions."""

from typing import Any

import numpy as np

from .. import _native
from .._base.arguments import wrong_type
from .._base.errors import InputError


def native_format(spec: Any) -> _native.Format:
    if isinstance(spec, str):
        return _native.Format.named(spec)
    if type(spec).__module__ == "torch":
        return _native.Format.named(str(spec).removeprefix("torch."))
    if isinstance(spec, type | np.dtype):
        return _native.Format.named(np.dtype(spec).name)
    if type(spec).__module__.startswith("gfloat") and hasattr(spec, "precision"):
        return _of_gfloat(spec)
    raise wrong_type(spec, "a format", "a name such as 'float16', a dtype or a Format")


def _of_gfloat(info: Any) -> _native.Format:
    if info.is_twos_complement:
        raise InputError(f"{info.name} is an integer format, not a floating-point one")
    if not (info.is_signed and info.has_subnormals):
        lacks = ["no zero"] * (not info.has_subnormals) + ["no sign"] * (not info.is_signed)
        raise InputError(f"{info.name} has {' and '.join(lacks)}, which a network's format needs")
    fraction_bits = info.precision - 1
    # The key: whether there is a negative zero, the infinities, and the NaNs atop each sign.
    encodings = {
        (True, 2, 2**fraction_bits - 1): "ieee",
        (True, 0, 1): "top-nan",
        (True, 0, 0): "finite",
        (False, 0, 0): "negative-zero-nan",
        (False, 2, 0): "top-infinity",
    }
    if (encoding := encodings.get((info.has_nz, info.num_infs, info.num_high_nans))) is None:
        raise InputError(f"{info.name} places its NaNs and infinities as no known encoding does")
    # gfloat leaves saturation to each rounding, but P3109 prescribes it for its finite formats.
    overflow = "saturate" if info.name.startswith("p3109") and not info.num_infs else None
    return _native.Format(info.k - info.precision, fraction_bits, encoding, overflow, info.bias)
