"""The layers that the networks on flat maps share."""

import torch
from torch import nn

from junoopt.data.maps import FlatPixels


class AsImage(nn.Module):
    """Each pixel's direction joins its channels: a convolution cannot tell where it is."""

    ADDED = 3
    directions: torch.Tensor

    def __init__(self, rows: int) -> None:
        super().__init__()
        self.shape = rows, 2 * rows
        self.register_buffer("directions", torch.tensor(FlatPixels(rows).centres()).float(), False)

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        image = torch.cat([maps, self.directions.expand(maps.shape[0], -1, -1)], 1)
        return image.unflatten(2, self.shape).contiguous(memory_format=torch.channels_last)


def convolution(given: int, made: int, kernel: int = 3, stride: int = 1) -> nn.Conv2d:
    layer = nn.Conv2d(given, made, kernel, stride, padding=(kernel - 1) // 2)
    nn.init.kaiming_normal_(layer.weight)
    return layer


def averaged() -> list[nn.Module]:
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten()]
