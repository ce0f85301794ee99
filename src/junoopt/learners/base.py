"""What a learner says of itself."""

from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import model_validator

from junoopt.spec.model import ModelSettings

if TYPE_CHECKING:
    from junoopt.data.dataset import Sample
    from junoopt.learners.fitting import Fit, Job


class Learner(ModelSettings):
    """A kind of model. Its fields are its keys under `model`. Add it with `@LEARNERS.add`."""

    name: ClassVar[str]
    """Its `model.kind`."""
    tasks: ClassVar[tuple[str, ...]] = ("regression", "classification")
    search_space: ClassVar[dict[str, Any]] = {}
    """What is worth varying, as under `search.space`."""
    first_points: ClassVar[tuple[dict[str, Any], ...]] = ()
    """Points of that space that often do well, from the cheapest. `method: auto` starts there."""
    is_boosted: ClassVar[bool] = False
    """If so it has `learning_rate`, `n_estimators` and `early_stopping_rounds`, and a `History`."""
    takes_many_classes: ClassVar[bool] = False
    """If not, it is only given signal and background: each of more classes against the rest."""
    takes_gradients: ClassVar[bool] = False
    """Whether it heeds `job.loss` and `flat_in`."""
    takes_negative_weights: ClassVar[bool] = True
    takes_standard_target: ClassVar[bool] = True
    """If not, a regression's target keeps its own mean and unit."""

    @property
    def needs_gpu(self) -> bool:
        return False

    @property
    def is_constrained(self) -> bool:
        """Whether it promises a shape of its prediction, which a first estimate would spoil."""
        return False

    @property
    def draws_rows(self) -> bool:
        """Whether it picks training rows by their place, so that they must come shuffled."""
        return False

    @property
    def gives_a_vote(self) -> bool:
        """Whether its score only ranks events, crowding around 1/2, and is no probability."""
        return False

    def fit(self, job: "Job") -> "Fit":
        """Learn the job as it stands. `learning.fit` sees to the keys that every kind takes."""
        raise NotImplementedError

    def own_parameters(self, *but: str) -> dict[str, Any]:
        """The keys that are set, without those that every kind takes."""
        return self.model_dump(exclude={*ModelSettings.model_fields, *but}, exclude_none=True)

    def for_fewer_events(self, share: float) -> dict[str, Any]:
        """The keys that a small trial changes, as fewer events favour a simpler model."""
        return {}

    def describe(self, fit: "Fit", test: "Sample") -> dict[str, Any]:
        """More for the trial's record, as JSON."""
        return {}

    def check_task(self, task: str) -> None:
        if task not in self.tasks:
            raise ValueError(f"model.kind: {self.name} needs `task: {' or '.join(self.tasks)}`")
        super().check_task(task)
        if self.flat_in and not self.takes_gradients:
            raise ValueError(
                f"model.flat_in: kind {self.name} cannot train for it; xgboost and lightgbm can"
            )

    @model_validator(mode="before")
    @classmethod
    def _kind_is_its_name(cls, given: Any) -> Any:
        return {"kind": cls.name} | given if isinstance(given, dict) else given
