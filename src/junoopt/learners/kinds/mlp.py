"""`kind: mlp`."""

from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import Field

from junoopt.learners.networks.settings import Network
from junoopt.plugins import LEARNERS
from junoopt.spec.base import AnyCase, Count

if TYPE_CHECKING:
    from junoopt.learners.fitting import Fit, Job

SHAPES = {"small": (3, 64, "silu"), "large": (16, 256, "relu")}


@LEARNERS.add
class DenseNetwork(Network):
    """A fully connected network. It needs the extra `networks` to train, but not to predict."""

    name = "mlp"
    search_space: ClassVar = {
        "model.layers": {"low": 2, "high": 5},
        "model.width": [32, 64, 128, 256],
        "model.learning_rate": {"low": 1e-3, "high": 3e-2, "log": True},
        "model.weight_decay": {"low": 1e-3, "high": 1.0, "log": True},
    }

    kind: Literal["mlp"] = "mlp"
    layers: Annotated[Count, Field(le=64)] | None = None
    """Hidden ones. Default: 3, or 16 with `size: large`."""
    width: Annotated[Count, Field(le=2048)] | None = None
    """Of each hidden layer. Default: 64, or 256 with `size: large`."""
    activation: Annotated[Literal["silu", "relu"], AnyCase] | None = None
    """Default: silu, or relu with `size: large`."""

    @property
    def shape(self) -> tuple[int, int, str]:
        layers, width, activation = SHAPES[self.size]
        return self.layers or layers, self.width or width, self.activation or activation

    def fit(self, job: "Job") -> "Fit":
        from junoopt.learners.networks.dense import fit_dense

        return fit_dense(self, job)
