"""Models for other libraries and runtimes: as scikit-learn's estimators, and as ONNX graphs."""

from .onnx_files import to_onnx
from .scikit_learn import to_sklearn

__all__ = ["to_onnx", "to_sklearn"]
