"""`kind: resnet`."""

from typing import TYPE_CHECKING, Literal

from junoopt.learners.networks.settings import FlatMapNetwork
from junoopt.plugins import LEARNERS

if TYPE_CHECKING:
    from torch.nn import Module


@LEARNERS.add
class ResNet(FlatMapNetwork):
    """A residual network on a flat map of the hits. It needs the extra `networks` to train."""

    name = "resnet"

    kind: Literal["resnet"] = "resnet"

    def body(self, channels: int) -> "Module":
        from junoopt.learners.networks.resnet import resnet

        return resnet(self.size, self.pixels.rows, channels, self.width)
