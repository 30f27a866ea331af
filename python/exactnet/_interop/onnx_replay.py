"""Running a user's ONNX file at one point, in ONNX Runtime with its default settings."""

import os

import numpy as np

from .._base.arrays import Doubles
from .._base.extras import require
from .onnx_reader import open_model

_DTYPES = {"tensor(float16)": np.float16, "tensor(double)": np.float64}


def run_model(path: os.PathLike[str], x: Doubles) -> Doubles:
    """The first output, flat. It is empty if ONNX Runtime cannot run the model."""
    runtime, model = require("onnxruntime"), open_model(path)[0].SerializeToString()
    try:
        session = runtime.InferenceSession(model, providers=["CPUExecutionProvider"])
        port = session.get_inputs()[0]
        shape = [size if isinstance(size, int) else 1 for size in port.shape[:-1]]
        point = x.astype(_DTYPES.get(port.type, np.float32)).reshape(*shape, -1)
        return np.asarray(session.run(None, {port.name: point})[0], np.float64).ravel()
    except Exception:  # Its errors share no base class.
        return np.empty(0)
