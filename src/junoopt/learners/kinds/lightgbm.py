"""`kind: lightgbm`."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import Field

from junoopt.learners.base import Learner
from junoopt.plugins import LEARNERS
from junoopt.spec.base import Count, Integer, NonNegative, Positive, Share

if TYPE_CHECKING:
    from junoopt.learners.fitting import Fit, Job


@LEARNERS.add
class LightGBM(Learner):
    """Gradient-boosted trees, grown leaf by leaf. Parameters have their scikit-learn names."""

    name = "lightgbm"
    takes_many_classes = True
    takes_gradients = True
    is_boosted = True
    search_space: ClassVar = {
        "model.num_leaves": {"low": 6, "high": 1024, "log": True},
        "model.learning_rate": {"low": 0.03, "high": 0.3, "log": True},
        "model.min_child_samples": {"low": 2, "high": 200, "log": True},
        "model.reg_lambda": {"low": 0.1, "high": 100.0, "log": True},
        "model.subsample": {"low": 0.5, "high": 1.0},
        "model.colsample_bytree": {"low": 0.3, "high": 1.0},
        "model.max_bin": [255, 63],
    }
    first_points: ClassVar = tuple(
        {
            "model.num_leaves": leaves,
            "model.min_child_samples": 20,
            "model.reg_lambda": 10.0,
            "model.subsample": rows,
            "model.colsample_bytree": columns,
            "model.max_bin": bins,
        }
        for leaves, rows, columns, bins in [
            (48, 0.6, 0.85, 255),
            (512, 1.0, 1.0, 63),
            (256, 0.9, 0.85, 255),
            (16, 0.7, 0.8, 255),
        ]
    )

    kind: Literal["lightgbm"] = "lightgbm"
    n_estimators: Count = 3000
    """The most rounds of boosting."""
    early_stopping_rounds: Count | None = 20
    """Stop after this many rounds with no gain on validation events; null never stops early."""
    num_leaves: Annotated[Integer, Field(ge=2, le=131_072)] = 31
    max_depth: Annotated[Integer, Field(ge=-1, le=1000)] = -1
    """0 and -1 are no limit."""
    learning_rate: Annotated[Positive, Field(le=2)] = 0.1
    min_child_samples: Annotated[Count, Field(lt=2**31)] = 20
    min_child_weight: NonNegative = 1e-3
    min_split_gain: NonNegative = 0
    """For a target of unit variance and weights of mean 1."""
    reg_lambda: NonNegative = 1
    reg_alpha: NonNegative = 0
    subsample: Share = 1
    """Of the events, drawn anew in each round."""
    colsample_bytree: Share = 1
    colsample_bynode: Share = 1
    extra_trees: bool = False
    """Try one random cut on each feature, not all."""
    max_bin: Annotated[Integer, Field(ge=4, le=65_535)] = 255
    random_state: Annotated[Integer, Field(ge=0, lt=2**32)] | None = None
    """Seeds the sampling of rows and columns. Default: the study's seed."""

    @property
    def draws_rows(self) -> bool:
        return self.subsample < 1

    def for_fewer_events(self, share: float) -> dict[str, Any]:
        return {
            "num_leaves": max(min(self.num_leaves, 4), round(self.num_leaves * share ** (1 / 3)))
        }

    def fit(self, job: "Job") -> "Fit":
        from junoopt.learners.boosting.lightgbm_training import fit_lightgbm

        return fit_lightgbm(self, job)
