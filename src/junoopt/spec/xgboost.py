"""The `model` section for `kind: xgboost`."""

from typing import Literal

from junoopt.spec.base import Count, NonNegative, Positive
from junoopt.spec.learner import LearnerSettings


class XGBoostSettings(LearnerSettings):
    """Gradient-boosted trees. Parameters have their scikit-learn names."""

    kind: Literal["xgboost"] = "xgboost"
    relative_to: str | None = None
    """Learn the target relative to a first estimate from this column. JUNO's default: nHits."""
    n_estimators: Count = 3000
    early_stopping_rounds: Count | None = 20
    max_depth: Count = 5
    learning_rate: Positive = 0.15
    gamma: NonNegative | None = None
    reg_lambda: NonNegative | None = None
    device: Literal["cpu", "cuda"] = "cpu"
