"""Train a network on maps of hits, and keep it as ONNX."""

import logging
import warnings
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from junoopt.data.maps import CHANNELS
from junoopt.learners.fitting import Fit, Job, thinned
from junoopt.learners.networks.settings import MapNetwork
from junoopt.learners.networks.training import details_of, train_network
from junoopt.learners.onnx_models import OUTPUT
from junoopt.runtime.maps import read_maps
from junoopt.runtime.onnx_model import MapModel
from junoopt.runtime.parts import Part

EVENTS_FOR_SCALES = 256
AMOUNT_BLUR = 0.2
"""Noise on the logarithm of the total charge in training, where a first estimate has the true one.
Without it a network learns where the training energies end, or their lines, and pulls events in."""
LEAST_CHARGE = 1e-6
"""Stands in for the mean charge of an event with no hits."""


def fit_on_maps(settings: MapNetwork, job: Job) -> Fit:
    name, blur = settings.map_name, AMOUNT_BLUR * job.has_first_estimate

    def batches(role: str, rows: np.ndarray) -> np.ndarray:
        return read_maps(job.samples[role].inputs[name][rows])

    try:
        some = torch.from_numpy(read_maps(thinned(job.train, EVENTS_FOR_SCALES).inputs[name]))
        training = train_network(
            lambda: MapReader(settings, some, job.margins, blur), batches, settings, job
        )
    except FileNotFoundError as error:
        cause = "The cache was cleared, or this node does not share the workspace's folder."
        raise FileNotFoundError(f"{error.filename}: these maps are gone. {cause}") from None
    part = Part(as_onnx(training.best, some[:2]), [["column", name]], job.outputs_of_margins)
    details = details_of(training) | {
        "training_seconds": round(training.seconds, 2),
        "loading_seconds": round(training.loading_seconds, 2),
    }
    return Fit([part], {}, training.history.curve, training.history.is_pruned, details)


class MapReader(nn.Module):
    """The body sees the pattern of the light, and the dense layers after it its amount too."""

    def __init__(
        self, settings: MapNetwork, some: torch.Tensor, margins: int, blur: float = 0
    ) -> None:
        super().__init__()
        self.blur = blur
        pattern, amount = _split(some[some[:, 0].sum(1) > 0])
        self.pattern, self.amount = Standard(pattern, (0, 2)), Standard(amount, (0,))
        self.body = settings.body(len(CHANNELS))
        sizes = [self.body(torch.zeros_like(some[:1])).shape[1] + 1, *settings.dense_layers]
        hidden = [each for pair in pairwise(sizes) for each in (nn.Linear(*pair), nn.SiLU())]
        self.head = nn.Sequential(*hidden, nn.Linear(sizes[-1], margins))

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        pattern, amount = _split(maps)
        if self.training and self.blur:
            amount = amount + self.blur * torch.randn(amount.shape).to(amount)
        return self.head(torch.cat([self.body(self.pattern(pattern)), self.amount(amount)], 1))


class Standard(nn.Module):
    """To the mean 0 and the width 1 that these first values would have."""

    mean: torch.Tensor
    width: torch.Tensor

    def __init__(self, values: torch.Tensor, over: tuple[int, ...]) -> None:
        super().__init__()
        width = values.std(over, correction=0, keepdim=True)
        self.register_buffer("mean", values.mean(over, keepdim=True).nan_to_num())
        self.register_buffer("width", torch.where(width > 0, width, 1))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return (values - self.mean) / self.width


def _split(maps: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The root of a count has the same noise in bright pixels as in faint ones."""
    charge, time = maps[:, :1].relu(), maps[:, 1:]
    mean = charge.mean(2, keepdim=True).clamp(min=LEAST_CHARGE)
    return torch.cat([(charge / mean).sqrt(), time], 1), mean[:, 0].log()


def as_onnx(network: nn.Module, example: torch.Tensor) -> MapModel:
    # The exporter remarks on packages that we do not use, and on its own deprecations.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            (example,),
            input_names=["maps"],
            output_names=[OUTPUT],
            dynamic_shapes=({0: "rows"},),
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        node.ClearField("metadata_props")  # stack traces, with this machine's paths
    return MapModel(model.SerializeToString())
