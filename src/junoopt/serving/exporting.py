"""A model, written for another runtime."""

from importlib import import_module
from pathlib import Path

from junoopt.errors import InputError
from junoopt.io.atomic import atomic_write, refuse_overwriting
from junoopt.runtime.maps import MAP
from junoopt.runtime.predictor import Predictor
from junoopt.serving.loading import open_predictor
from junoopt.serving.own_outputs import refuse_unless_export

WRITERS = {
    "xgboost": ("export.native", "write_xgboost"),
    "onnx": ("export.onnx_graph", "write_onnx"),
    "cpp": ("export.cpp", "write_cpp"),
    "dtree": ("export.dtree", "write_dtree"),
}


def export_model(
    model: str | Path, file_format: str, output: str | Path, workspace: str | Path | None = None
) -> list[str]:
    """Write the whole model or nothing. Returns the columns that it needs."""
    if file_format not in WRITERS:
        raise InputError(f"the format is one of {', '.join(WRITERS)}, not '{file_format}'.")
    output = Path(output)
    refuse_overwriting(output, [model])
    refuse_unless_export(output)
    predictor = open_predictor(model, workspace)
    if not isinstance(predictor, Predictor):
        raise InputError(f"{model}: ONNX cannot be converted. Export from the study's name.")
    if MAP in predictor.column_kinds.values():
        cause = "reads maps of hits, which no export holds. Its folder has the network as ONNX"
        raise InputError(f"{model}: {cause}, and `junoopt predict` applies it to hit files.")
    module, function = WRITERS[file_format]
    write = getattr(import_module(f"junoopt.{module}"), function)
    with atomic_write(output) as draft:
        write(predictor, draft)
    return predictor.columns
