"""Building the ONNX models that parts hold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from junoopt.runtime.onnx_model import OnnxModel

OPSETS = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
"""An export holds these models as they are, so all have the same."""
IR_VERSION = 8
INPUT, OUTPUT = "inputs", "margins"
DENSE = "dense"


def as_model(
    name: str,
    nodes: Sequence[onnx.NodeProto],
    constants: Sequence[onnx.TensorProto],
    inputs: int,
    margins: int,
) -> OnnxModel:
    """The nodes lead from INPUT to OUTPUT."""
    ends = (
        [helper.make_tensor_value_info(end, TensorProto.FLOAT, ["rows", size])]
        for end, size in ((INPUT, inputs), (OUTPUT, margins))
    )
    graph = helper.make_graph(nodes, name, next(ends), next(ends), constants)
    model = helper.make_model(graph, opset_imports=OPSETS, ir_version=IR_VERSION)
    return OnnxModel(model.SerializeToString())


class Layer(NamedTuple):
    weights: np.ndarray
    """float32[inputs, outputs]."""
    biases: np.ndarray
    activation: str
    """relu, silu or identity."""


def dense_model(layers: list[Layer]) -> OnnxModel:
    constants: list[onnx.TensorProto] = []
    nodes, last = [], INPUT
    for number, layer in enumerate(layers):
        weights, biases, sums, gate = (f"{it}_{number}" for it in ("w", "b", "sums", "gate"))
        constants += map(numpy_helper.from_array, layer[:2], (weights, biases))
        nodes.append(helper.make_node("Gemm", [last, weights, biases], [sums]))
        last = f"layer_{number}" if number < len(layers) - 1 else OUTPUT
        if layer.activation == "silu":
            nodes.append(helper.make_node("Sigmoid", [sums], [gate]))
            nodes.append(helper.make_node("Mul", [sums, gate], [last]))
        else:
            nodes.append(helper.make_node(layer.activation.title(), [sums], [last]))
    return as_model(DENSE, nodes, constants, len(layers[0].weights), len(layers[-1].biases))


def dense_layers(model: OnnxModel) -> list[Layer]:
    """What `dense_model` was given; none for any other model."""
    graph = onnx.load_from_string(model.content).graph
    if graph.name != DENSE:
        return []
    arrays = list(map(numpy_helper.to_array, graph.initializer))
    names = {"Relu": "relu", "Sigmoid": "silu", "Identity": "identity"}
    activations = [names[node.op_type] for node in graph.node if node.op_type in names]
    return list(map(Layer, arrays[::2], arrays[1::2], activations))
