"""Chebyshev convolutions on the graph of HEALPix pixels, after DeepSphere (arXiv:1810.12186)."""

import numpy as np
import torch
from torch import nn

from junoopt.data.maps import HealpixPixels

NEIGHBOURS = 8
SHAPES = {"small": (16, 3, 1), "large": (16, 5, 2)}
"""The width, the terms of each polynomial, and the convolutions between two poolings."""


def gnn(size: str, nside: int, channels: int, width: int | None) -> nn.Module:
    usual_width, terms, depth = SHAPES[size]
    width = width or usual_width
    layers: list[nn.Module] = []
    if size == "small":  # most of the work would go into the finest pixels
        layers += Children(), _linear(4 * channels, width), nn.SiLU()
        channels, nside = width, nside // 2
    for level in range(nside.bit_length()):
        laplacian, made = _laplacian(nside >> level), width * 2 ** min(level, 3)
        for _ in range(depth):
            layers += Chebyshev(laplacian, channels, made, terms), nn.SiLU()
            channels = made
        layers.append(NestedPool())
    return OnGraph(*layers[:-1])


class OnGraph(nn.Sequential):
    """Its layers take [pixels, rows, channels], so that one matrix product serves a whole batch."""

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        return super().forward(maps.permute(2, 0, 1).contiguous()).transpose(0, 1).flatten(1)


class Chebyshev(nn.Module):
    laplacian: torch.Tensor

    def __init__(self, laplacian: torch.Tensor, given: int, made: int, terms: int) -> None:
        super().__init__()
        self.register_buffer("laplacian", laplacian, persistent=False)
        self.terms, self.mix = terms, _linear(terms * given, made)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        terms = [values.flatten(1), self.laplacian @ values.flatten(1)]
        while len(terms) < self.terms:
            terms.append(2 * (self.laplacian @ terms[-1]) - terms[-2])
        return self.mix(torch.cat([term.view_as(values) for term in terms], 2))


class Children(nn.Module):
    """The next coarser map, with the channels of each pixel's four parts side by side."""

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return values.unflatten(0, (-1, 4)).transpose(1, 2).flatten(2)


class NestedPool(nn.Module):
    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return values.unflatten(0, (-1, 4)).mean(1)


def _linear(given: int, made: int) -> nn.Linear:
    layer = nn.Linear(given, made)
    nn.init.kaiming_normal_(layer.weight)
    return layer


def _laplacian(nside: int) -> torch.Tensor:
    """Normalised, and less the identity, so its eigenvalues are within ±1. ONNX needs it dense."""
    centres = HealpixPixels(nside).centres()
    squares = 2 - 2 * centres.T @ centres
    np.fill_diagonal(squares, np.inf)
    nearest = np.sort(squares)[:, :NEIGHBOURS]
    is_edge = squares <= nearest[:, -1:] + 1e-9
    weights = np.exp(-squares / nearest.mean()) * (is_edge | is_edge.T)
    degrees = weights.sum(axis=1)
    return torch.tensor(-weights / np.sqrt(np.outer(degrees, degrees))).float()
