"""A predictor's files as an MLflow pyfunc model, written directly: save_model takes far longer."""

import hashlib
import io
import json
import platform
import uuid
import zipfile
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from junoopt import runtime
from junoopt.runtime.expressions import is_exact, walk

REQUIREMENTS = ("mlflow", "numpy", "pandas")
RUN_BY = {"forest": "numba", "onnx": "onnxruntime", "maps": "onnxruntime"}
_FLOATS = {"type": "tensor", "tensor-spec": {"dtype": "float64", "shape": [-1]}}


def write_model_folder(folder: Path, files: dict[str, bytes], run_id: str) -> None:
    """Write `Predictor.to_files()` with all that MLflow needs to load it without junoopt."""
    manifest = json.loads(files[runtime.MANIFEST])
    package, code = _runtime_archive()
    python = platform.python_version()
    needed = {*REQUIREMENTS, *(RUN_BY[part["model"]["kind"]] for part in manifest["parts"])}
    pins = [f"{name}=={_installed(name)}" for name in sorted(needed)]
    outputs = dict.fromkeys(name for part in manifest["parts"] for name in part["outputs"])
    flavor = {
        "loader_module": f"{package}.pyfunc",
        "code": "code.zip",
        "env": {"conda": "conda.yaml", "virtualenv": "python_env.yaml"},
        "python_version": python,
    }
    documents = {  # JSON is YAML, and much quicker to write
        "MLmodel": {
            "flavors": {"python_function": flavor},
            "mlflow_version": _installed("mlflow"),
            "model_uuid": uuid.uuid4().hex,
            "run_id": run_id,
            "signature": {
                "inputs": json.dumps(_input_schema(manifest)),
                "outputs": json.dumps(_output_schema(list(outputs))),
            },
            "utc_time_created": f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f}",
        },
        "python_env.yaml": {
            "python": python,
            "build_dependencies": ["pip"],
            "dependencies": ["-r requirements.txt"],
        },
        "conda.yaml": {
            "name": "model",
            "channels": ["conda-forge"],
            "dependencies": [f"python={python}", "pip", {"pip": pins}],
        },
    }
    contents = {name: json.dumps(value, indent=2).encode() for name, value in documents.items()}
    contents |= {"requirements.txt": "\n".join([*pins, ""]).encode(), "code.zip": code}
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in (files | contents).items():
        (folder / name).write_bytes(content)


def _input_schema(manifest: dict[str, Any]) -> list[dict[str, Any]]:
    """MLflow refuses int64 and bool for a "double" column, but casts them for a named tensor.

    A tensor cannot be left out, or hold text, lists or every digit of an id. Models that need any
    of that take "any" columns, which MLflow copies cell by cell.
    """
    kinds, defaults = manifest["column_kinds"], manifest["defaults"]
    nodes = (node for tree in manifest["expressions"].values() for node in walk(tree))
    if set(kinds.values()) == {"number"} and not any(map(is_exact, nodes)) and not defaults:
        return [{"name": name, **_FLOATS} for name in kinds]
    return [{"name": name, "type": "any", "required": name not in defaults} for name in kinds]


def _output_schema(outputs: list[str]) -> list[dict[str, Any]]:
    if len(outputs) == 1:
        return [_FLOATS]
    return [{"name": name, "type": "double", "required": True} for name in outputs]


_installed = cache(version)


@cache
def _runtime_archive() -> tuple[str, bytes]:
    """The runtime as a package named after its content, so that releases load side by side."""
    sources = {
        path.name: path.read_bytes() for path in sorted(Path(runtime.__file__).parent.glob("*.py"))
    }
    package = f"junoopt_runtime_{hashlib.sha256(b''.join(sources.values())).hexdigest()[:12]}"
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, source in sources.items():
            archive.writestr(f"{package}/{name}", source)
    return package, buffer.getvalue()
