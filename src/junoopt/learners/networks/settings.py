"""The keys of `model` that every network takes."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import Field

from junoopt.learners.base import Learner
from junoopt.spec.base import AnyCase, Count, Integer, NonNegative, Positive

if TYPE_CHECKING:
    import torch

    from junoopt.data.maps import FlatPixels, Pixels
    from junoopt.learners.fitting import Fit, Job


class Network(Learner):
    takes_many_classes = True
    learning_rates: ClassVar[dict[str, float]] = {"small": 1e-2, "large": 1e-3}
    packages: ClassVar[tuple[str, ...]] = ("torch",)
    """Those of the extra `networks` that its training imports."""

    size: Annotated[Literal["small", "large"], AnyCase] = "small"
    """`small` learns on two cores. `large` is the published shape."""
    epochs: Annotated[Count, Field(le=100_000)] = 30
    """Passes over the training events. The learning rate rises, then falls to 0 at their end."""
    early_stopping_rounds: Count | None = 15
    """Stop after this many epochs with no gain on validation events; null never stops early."""
    batch_size: Count | None = None
    """Default: a 64th of the training events, from 32 to 512; on maps to 128, or 32 if large."""
    learning_rate: Annotated[Positive, Field(le=1)] | None = None
    """AdamW's, at its highest. The default suits the size."""
    weight_decay: Annotated[NonNegative, Field(le=10)] = 0.05
    random_state: Annotated[Integer, Field(ge=0, lt=2**32)] | None = None
    """Default: the study's seed."""
    device: Annotated[Literal["cpu", "cuda"], AnyCase] = "cpu"
    """`cuda` reserves a GPU for each trial. Predictions need none."""

    @property
    def needs_gpu(self) -> bool:
        return self.device == "cuda"

    @property
    def largest_batch(self) -> int:
        return 512

    @property
    def draws_rows(self) -> bool:
        return True

    def check_task(self, task: str) -> None:
        super().check_task(task)
        if not all(map(find_spec, self.packages)):
            raise ValueError(
                f"model.kind: {self.name} needs PyTorch and the rest of the extra `networks`. "
                "In junoopt's source folder, run "
                '`pip install ".[networks]"`'
            )


class MapNetwork(Network):
    """Learns from a map of each event's hits, and from no feature."""

    learning_rates: ClassVar = {"small": 8e-3, "large": 3e-4}
    packages = ("torch", "onnxscript")
    large_dense_layers: ClassVar[tuple[int, ...]] = (2048, 1024, 128)
    search_space: ClassVar = {
        "model.width": [8, 16, 24, 32],
        "model.learning_rate": {"low": 1e-3, "high": 2e-2, "log": True},
        "model.weight_decay": {"low": 1e-3, "high": 0.5, "log": True},
    }

    epochs: Annotated[Count, Field(le=100_000)] = 20
    """Passes over the training events. The learning rate rises, then falls to 0 at their end."""
    width: Annotated[Count, Field(ge=4, le=256)] | None = None
    """The channels of the first stage; later ones have more. The default suits the size."""

    @property
    def pixels(self) -> "Pixels":
        raise NotImplementedError

    @property
    def map_name(self) -> str:
        return self.pixels.name

    @property
    def largest_batch(self) -> int:
        return 128 if self.size == "small" else 32

    @property
    def dense_layers(self) -> tuple[int, ...]:
        return (64, 64) if self.size == "small" else self.large_dense_layers

    def body(self, channels: int) -> "torch.nn.Module":
        """From [rows, channels, pixels] to [rows, numbers], which dense layers then read."""
        raise NotImplementedError

    def fit(self, job: "Job") -> "Fit":
        from junoopt.learners.networks.on_maps import fit_on_maps

        return fit_on_maps(self, job)


class FlatMapNetwork(MapNetwork):
    map_rows: Annotated[Count, Field(ge=8, le=256)] | None = None
    """The flat map has twice as many columns. Default: 16, or 120 with `size: large`."""

    @property
    def pixels(self) -> "FlatPixels":
        from junoopt.data.maps import FlatPixels

        return FlatPixels(self.map_rows or {"small": 16, "large": 120}[self.size])
