"""`kind: vgg`."""

from typing import TYPE_CHECKING, Literal

from junoopt.learners.networks.settings import FlatMapNetwork
from junoopt.plugins import LEARNERS

if TYPE_CHECKING:
    from torch.nn import Module


@LEARNERS.add
class Vgg(FlatMapNetwork):
    """Plain convolutions on a flat map of the hits. It needs the extra `networks` to train."""

    name = "vgg"

    kind: Literal["vgg"] = "vgg"

    def body(self, channels: int) -> "Module":
        from junoopt.learners.networks.vgg import vgg

        return vgg(self.size, self.pixels.rows, channels, self.width)
