"""Optional packages, imported when they are first needed."""

import importlib
from typing import Any

from ._errors import MissingExtraError

_EXTRAS = {"matplotlib": "plot", "onnxruntime": "onnx"}


def require(module: str) -> Any:
    package = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ImportError as error:
        extra = _EXTRAS.get(package, package)
        raise MissingExtraError(
            f"this needs {package} ({error}); install exactnet with its extra: "
            f'pip install ".[{extra}]" in its folder'
        ) from None
