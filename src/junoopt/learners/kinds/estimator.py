"""`kind: estimator`."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, PrivateAttr, ValidationInfo, model_validator

from junoopt.errors import did_you_mean
from junoopt.learners.base import Learner
from junoopt.plugins import LEARNERS
from junoopt.spec.attachments import ESTIMATOR, attached
from junoopt.spec.base import AnyCase, BadValue

if TYPE_CHECKING:
    from junoopt.learners.fitting import Fit, Job


@LEARNERS.add
class Estimator(Learner):
    """A scikit-learn estimator, given from Python as `junoopt.run(..., learner=estimator)`."""

    name = ESTIMATOR
    takes_many_classes = True
    takes_negative_weights = False
    takes_standard_target = False

    kind: Literal["estimator"] = "estimator"
    transform: Annotated[Literal["auto", "none", "log"], AnyCase] = "none"
    """By default it learns the target as given."""
    class_weight: Annotated[Literal["balanced"], AnyCase] | None = None
    """By default it learns the classes as given."""
    parameters: dict[str, JsonValue] = Field(default_factory=dict)
    """For the estimator's `set_params`. A search varies one as `model.parameters.NAME`."""

    _estimator: Any = PrivateAttr()

    def check_task(self, task: str) -> None:
        from sklearn.base import is_classifier, is_regressor

        super().check_task(task)
        estimator, name = self.new_estimator(0), type(self._estimator).__name__
        if (library := type(estimator).__module__.partition(".")[0]) in ("xgboost", "lightgbm"):
            raise ValueError(f"learner: in place of {name}, write `model.kind: {library}`")
        if task == "regression" and not is_regressor(estimator):
            raise ValueError(f"learner: {name} is no regressor, which `task: regression` needs")
        if task != "regression" and not (
            is_classifier(estimator) and hasattr(estimator, "predict_proba")
        ):
            raise ValueError(f"learner: {name} is no classifier with a `predict_proba`")

    def new_estimator(self, seed: int) -> Any:
        """An untrained copy, with the seed wherever the user has set none."""
        from sklearn.base import clone

        estimator = clone(self._estimator).set_params(**self.parameters)
        unset = (key for key, value in estimator.get_params().items() if value is None)
        return estimator.set_params(**{key: seed for key in unset if key.endswith("random_state")})

    def fit(self, job: "Job") -> "Fit":
        from junoopt.learners.estimators import fit_estimator

        return fit_estimator(self.new_estimator(job.seed), job)

    @model_validator(mode="after")
    def _take_the_estimator(self, info: ValidationInfo) -> Self:
        if (estimator := attached(info).learner) is None:
            raise BadValue("kind", "estimator needs `junoopt.run(..., learner=estimator)`")
        self._estimator, known = estimator, estimator.get_params()
        for key in self.parameters.keys() - known.keys():
            cause = f"{type(estimator).__name__} has no parameter {key}.{did_you_mean(key, known)}"
            raise BadValue("parameters", cause)
        return self
