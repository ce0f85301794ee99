"""What a learner says of itself."""

from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import model_validator

from junoopt.spec.model import ModelSettings

if TYPE_CHECKING:
    from junoopt.learners.fitting import Fit, Job


class Learner(ModelSettings):
    """A kind of model. Its fields are its keys under `model`. Add it with `@LEARNERS.add`."""

    name: ClassVar[str]
    """Its `model.kind`."""
    tasks: ClassVar[tuple[str, ...]] = ("regression", "classification")
    search_space: ClassVar[dict[str, Any]] = {}
    """What is worth varying, as under `search.space`."""

    @property
    def needs_gpu(self) -> bool:
        return False

    def fit(self, job: "Job") -> "Fit":
        """Learn the job as it stands. `learning.fit` sees to the keys that every kind takes."""
        raise NotImplementedError

    def check_task(self, task: str) -> None:
        if task not in self.tasks:
            raise ValueError(f"model.kind: {self.name} needs `task: {' or '.join(self.tasks)}`")
        super().check_task(task)

    @model_validator(mode="before")
    @classmethod
    def _kind_is_its_name(cls, given: Any) -> Any:
        return {"kind": cls.name} | given if isinstance(given, dict) else given
