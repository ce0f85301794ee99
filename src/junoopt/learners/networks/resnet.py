"""A residual network. The large one is ResNet-50 (arXiv:1512.03385), without normalisation."""

import torch
from torch import nn

from junoopt.learners.networks.flat_layers import AsImage, averaged, convolution

LARGE_BLOCKS = (3, 4, 6, 3)


def resnet(size: str, rows: int, channels: int, width: int | None) -> nn.Module:
    channels += AsImage.ADDED
    layers = _small(channels, width or 16) if size == "small" else _large(channels, width or 64)
    return nn.Sequential(AsImage(rows), *layers, *averaged())


class Residual(nn.Module):
    """It starts as its shortcut alone, which lets a deep stack train with no batch statistics."""

    def __init__(self, *layers: nn.Conv2d, shortcut: nn.Module | None = None) -> None:
        super().__init__()
        nn.init.zeros_(layers[-1].weight)
        self.branch = nn.Sequential(*(each for layer in layers for each in (nn.SiLU(), layer)))
        self.shortcut = shortcut or nn.Identity()

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return self.shortcut(image) + self.branch(image)


def _small(channels: int, width: int) -> list[nn.Module]:
    layers: list[nn.Module] = [convolution(channels, width, 4, stride=2)]
    for wide in (width, 2 * width):
        layers.append(Residual(convolution(wide, wide), convolution(wide, wide)))
        layers.append(convolution(wide, 2 * wide, 2, stride=2))
    return [*layers, nn.SiLU()]


def _large(channels: int, width: int) -> list[nn.Module]:
    layers: list[nn.Module] = [convolution(channels, width, 7, stride=2), nn.MaxPool2d(3, 2, 1)]
    given = width
    for stage, blocks in enumerate(LARGE_BLOCKS):
        narrow = width * 2**stage
        for block in range(blocks):
            stride, wide = 2 if stage and not block else 1, 4 * narrow
            bottleneck = Residual(
                convolution(given, narrow, 1),
                convolution(narrow, narrow, 3, stride),
                convolution(narrow, wide, 1),
                shortcut=None if block else convolution(given, wide, 1, stride),
            )
            layers.append(bottleneck)
            given = wide
    return [*layers, nn.SiLU()]
