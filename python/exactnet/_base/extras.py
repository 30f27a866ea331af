"""Optional packages, imported when they are first needed."""

import importlib
from typing import Any

from .errors import MissingExtraError

_EXTRAS = {"matplotlib": "plot", "onnxruntime": "onnx"}
# Earlier versions read bfloat16 as float32, in silence. The extra rules them out, but a user may
# have installed onnx without it.
_LEAST_ONNX = (1, 19)


def require(module: str) -> Any:
    package = module.partition(".")[0]
    try:
        found = importlib.import_module(module)
        if module == "onnx" and tuple(map(int, found.__version__.split(".")[:2])) < _LEAST_ONNX:
            raise ImportError(f"version {found.__version__} is too old")
        return found
    except ImportError as error:
        extra = _EXTRAS.get(package, package)
        raise MissingExtraError(
            f"this needs {package} ({error}); install exactnet with its extra: "
            f'pip install ".[{extra}]" in its folder'
        ) from None
