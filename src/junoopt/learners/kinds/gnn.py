"""`kind: gnn`."""

from typing import TYPE_CHECKING, Literal

from junoopt.learners.networks.settings import MapNetwork
from junoopt.plugins import LEARNERS

if TYPE_CHECKING:
    from torch.nn import Module

    from junoopt.data.maps import HealpixPixels


@LEARNERS.add
class GraphNetwork(MapNetwork):
    """Graph convolutions on a HEALPix map of the hits. It needs the extra `networks` to train."""

    name = "gnn"
    large_dense_layers = (64, 64)

    kind: Literal["gnn"] = "gnn"
    map_nside: Literal[2, 4, 8, 16] | None = None
    """The map has 12 times its square in pixels. Default: 8, or 16 with `size: large`."""

    @property
    def pixels(self) -> "HealpixPixels":
        from junoopt.data.maps import HealpixPixels

        return HealpixPixels(self.map_nside or {"small": 8, "large": 16}[self.size])

    def body(self, channels: int) -> "Module":
        from junoopt.learners.networks.gnn import gnn

        return gnn(self.size, self.pixels.nside, channels, self.width)
