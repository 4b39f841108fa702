"""``bagwood export``."""

from pathlib import Path
from typing import Annotated

import bagwood as bw

from .. import console
from ..arguments import ModelArgument, check_files, option


def export(
    model_file: ModelArgument,
    *,
    output: Annotated[Path, option("The .onnx file to write.", "--output", "-o", metavar="OUT")],
) -> None:
    """Write a model as ONNX, which predicts from raw columns without Python.

    Examples:
      bagwood export fruit.bagwood -o fruit.onnx
    """
    if output.suffix.lower() != ".onnx":
        raise ValueError(f"Models are exported only as ONNX. Name the output {output.stem}.onnx.")
    check_files([output], [model_file])
    bw.to_onnx(bw.load(model_file), output)
    console.say(f"Wrote the model to {output}.")
