"""Pooled blocks of 3 x 3 convolutions. The large one has the 13 of VGG-16 (arXiv:1409.1556)."""

from torch import nn

from junoopt.learners.networks.flat_layers import AsImage, averaged, convolution

BLOCKS = {
    "small": ((1,), (2, 2), (4,)),
    "large": ((1, 1), (2, 2), (4, 4, 4), (8, 8, 8), (8, 8, 8)),
}
"""The channels of each convolution, in units of the width."""


def vgg(size: str, rows: int, channels: int, width: int | None) -> nn.Module:
    is_small, channels = size == "small", channels + AsImage.ADDED
    width = width or (16 if is_small else 64)
    layers: list[nn.Module] = [AsImage(rows)]
    if is_small:  # three quarters of the work would go into the finest pixels
        layers += convolution(channels, width, 4, stride=2), nn.SiLU()
        channels = width
    for block in BLOCKS[size]:
        for factor in block:
            layers += convolution(channels, factor * width), nn.SiLU() if is_small else nn.ReLU()
            channels = factor * width
        layers.append((nn.AvgPool2d if is_small else nn.MaxPool2d)(2, ceil_mode=True))
    if is_small:
        return nn.Sequential(*layers[:-1], *averaged())
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d((1, None)), nn.Flatten())
