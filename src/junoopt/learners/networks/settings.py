"""The keys of `model` that every network takes."""

from importlib.util import find_spec
from typing import Annotated, Literal

from pydantic import Field

from junoopt.learners.base import Learner
from junoopt.spec.base import AnyCase, Count, Integer, NonNegative, Positive


class Network(Learner):
    takes_many_classes = True

    size: Annotated[Literal["small", "large"], AnyCase] = "small"
    """`small` learns on two cores. `large` is the published shape."""
    epochs: Annotated[Count, Field(le=100_000)] = 30
    """Passes over the training events. The learning rate rises, then falls to 0 at their end."""
    early_stopping_rounds: Count | None = 15
    """Stop after this many epochs with no gain on validation events; null never stops early."""
    batch_size: Count | None = None
    """Default: a 64th of the training events, from 32 to 512."""
    learning_rate: Annotated[Positive, Field(le=1)] | None = None
    """AdamW's, at its highest. The default suits the size."""
    weight_decay: Annotated[NonNegative, Field(le=10)] = 0.05
    random_state: Annotated[Integer, Field(ge=0, lt=2**32)] | None = None
    """Default: the study's seed."""

    @property
    def draws_rows(self) -> bool:
        return True

    def check_task(self, task: str) -> None:
        super().check_task(task)
        if not find_spec("torch"):
            raise ValueError(
                f"model.kind: {self.name} needs PyTorch. In junoopt's source folder, run "
                '`pip install ".[networks]"`'
            )
