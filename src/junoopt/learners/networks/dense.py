"""Train the dense network."""

from itertools import pairwise

import numpy as np
import torch

from junoopt.learners.fitting import Fit, Job
from junoopt.learners.importance import permutation_gains
from junoopt.learners.kinds.mlp import DenseNetwork
from junoopt.learners.matrix import stack
from junoopt.learners.networks.scaling import scaled_inputs
from junoopt.learners.networks.training import details_of, train_network
from junoopt.learners.onnx_models import Layer, dense_model
from junoopt.runtime.expressions import Node
from junoopt.runtime.parts import Part

ACTIVATIONS = {"relu": torch.nn.ReLU, "silu": torch.nn.SiLU}


def fit_dense(settings: DenseNetwork, job: Job) -> Fit:
    inputs, tables = job.remembered("scaled", job.inputs, lambda: _scaled(job))
    layers, width, activation = settings.shape
    training = train_network(
        lambda: _network([len(inputs), *[width] * layers, job.margins], activation),
        lambda role, rows: tables[role][rows],
        settings,
        job,
    )
    history, details = training.history, details_of(training)
    part = Part(dense_model(_layers(training.best, activation)), inputs, job.outputs_of_margins)
    return Fit([part], permutation_gains(part, job), history.curve, history.is_pruned, details)


def _scaled(job: Job) -> tuple[list[Node], dict[str, np.ndarray]]:
    inputs = scaled_inputs(job) or job.inputs
    return inputs, {role: stack(sample, inputs) for role, sample in job.samples.items()}


def _network(sizes: list[int], activation: str) -> torch.nn.Module:
    linear = [torch.nn.Linear(*pair) for pair in pairwise(sizes)]
    if activation == "relu":  # PyTorch's own start fades to nothing in a deep stack
        for layer in linear[:-1]:
            torch.nn.init.kaiming_normal_(layer.weight)
    hidden = [each for layer in linear[:-1] for each in (layer, ACTIVATIONS[activation]())]
    return torch.nn.Sequential(*hidden, linear[-1])


def _layers(network: torch.nn.Module, activation: str) -> list[Layer]:
    layers = [
        Layer(each.weight.detach().numpy().T, each.bias.detach().numpy(), activation)
        for each in network.children()
        if isinstance(each, torch.nn.Linear)
    ]
    return [*layers[:-1], layers[-1]._replace(activation="identity")]
