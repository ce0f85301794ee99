"""A model that is no forest, such as a network, kept as ONNX."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from .columns import ModelError
from .maps import read_maps

ROWS_AT_ONCE = 2048
MAP_VALUES_AT_ONCE = 2**17


@dataclass(eq=False)
class OnnxModel:
    """Its one input is float32[rows, inputs], and its one output float32[rows, margins]."""

    kind: ClassVar[str] = "onnx"
    suffix: ClassVar[str] = "onnx"
    content: bytes

    def __getstate__(self) -> dict[str, bytes]:
        return {"content": self.content}

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # callers share the rows among their own threads
        options.log_severity_level = 4
        try:
            return onnxruntime.InferenceSession(self.content, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors have no base class of their own
            raise ModelError(f"its ONNX cannot be run: {error}") from None

    @property
    def margin_count(self) -> int:
        return self._session.get_outputs()[0].shape[1]

    @property
    def used_inputs(self) -> list[int]:
        return list(range(self._session.get_inputs()[0].shape[1]))

    def margins(self, matrix: np.ndarray) -> np.ndarray:
        """float32[margins, rows] from float32[inputs, rows]."""
        name = self._session.get_inputs()[0].name
        margins = np.empty((self.margin_count, matrix.shape[1]), np.float32)
        for first in range(0, matrix.shape[1], ROWS_AT_ONCE):
            rows = slice(first, first + ROWS_AT_ONCE)
            margins[:, rows] = self._session.run(None, {name: matrix[:, rows].T})[0].T
        return margins

    def check(self, inputs: int) -> None:
        if len(self.used_inputs) != inputs:
            raise ModelError("its ONNX file is of another model.")

    def to_bytes(self) -> bytes:
        return self.content


@dataclass(eq=False)
class MapModel(OnnxModel):
    """Its one input is float32[rows, channels, pixels]."""

    kind: ClassVar[str] = "maps"

    @property
    def used_inputs(self) -> list[int]:
        """Of those that are numbers."""
        return []

    def margins(self, places: np.ndarray) -> np.ndarray:
        """float32[margins, rows] from a column of maps."""
        (given,) = self._session.get_inputs()
        step = max(1, MAP_VALUES_AT_ONCE // int(np.prod(given.shape[1:])))
        margins = np.empty((self.margin_count, len(places)), np.float32)
        for first in range(0, len(places), step):
            maps = read_maps(places[first : first + step])
            if list(maps.shape[1:]) != given.shape[1:]:
                raise ModelError(
                    f"its maps have the shape {given.shape[1:]}, not {maps.shape[1:]}."
                )
            margins[:, first : first + step] = self._session.run(None, {given.name: maps})[0].T
        return margins

    def check(self, inputs: int) -> None:
        if inputs != 1 or len(self._session.get_inputs()[0].shape) != 3:
            raise ModelError("its ONNX file is of another model.")
