"""`kind: xgboost`."""

from math import log2
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from junoopt.learners.base import Learner
from junoopt.plugins import LEARNERS
from junoopt.spec.base import AnyCase, Count, Integer, NonNegative, Positive, Share

if TYPE_CHECKING:
    from junoopt.learners.fitting import Fit, Job

REFUSED = {
    name: reason
    for reason, names in {
        "threads follow --workers": ("n_jobs", "nthread"),
        "the start value is the training events' mean": ("base_score",),
        "early stopping watches the loss being trained": ("eval_metric", "callbacks"),
        "NaN alone is missing": ("missing",),
        "features are numbers, and there is one target": (
            "enable_categorical", "feature_types", "max_cat_threshold", "max_cat_to_onehot",
            "multi_strategy",
        ),
        "junoopt calls XGBoost itself": (
            "feature_weights", "importance_type", "validate_parameters", "verbosity",
        ),
    }.items()
    for name in names
}  # fmt: skip
Loss = Literal["reg:squarederror", "reg:absoluteerror", "reg:pseudohubererror", "binary:logistic"]


@LEARNERS.add
class XGBoost(Learner):
    """Gradient-boosted trees. Parameters have their scikit-learn names; null is the default."""

    name = "xgboost"
    takes_many_classes = True
    takes_gradients = True
    is_boosted = True
    search_space: ClassVar = {
        "model.max_depth": {"low": 3, "high": 12},
        "model.learning_rate": {"low": 0.03, "high": 0.3, "log": True},
        "model.min_child_weight": {"low": 0.5, "high": 100.0, "log": True},
        "model.reg_lambda": {"low": 0.1, "high": 100.0, "log": True},
        "model.subsample": {"low": 0.5, "high": 1.0},
        "model.colsample_bytree": {"low": 0.5, "high": 1.0},
    }
    first_points: ClassVar = (
        {
            "model.max_depth": 8,
            "model.min_child_weight": 1.0,
            "model.reg_lambda": 10.0,
            "model.subsample": 0.8,
            "model.colsample_bytree": 0.85,
        },
    )

    kind: Literal["xgboost"] = "xgboost"
    n_estimators: Count = 3000
    """The most rounds of boosting."""
    early_stopping_rounds: Count | None = 20
    """Stop after this many rounds with no gain on validation events; null never stops early."""
    max_depth: Annotated[Integer, Field(ge=0, le=30)] = 5
    """0 is no limit, and needs `max_leaves`."""
    learning_rate: Annotated[Positive, Field(le=2)] = 0.15
    gamma: NonNegative | None = None
    """The least gain of a split, for a target of unit variance and weights of mean 1."""
    reg_lambda: NonNegative | None = None
    reg_alpha: NonNegative | None = None
    min_child_weight: NonNegative | None = None
    max_delta_step: NonNegative | None = None
    max_leaves: Annotated[Integer, Field(ge=0)] | None = None
    max_bin: Annotated[Integer, Field(ge=2, le=65536)] | None = None
    grow_policy: Annotated[Literal["depthwise", "lossguide"], AnyCase] | None = None
    subsample: Share | None = None
    sampling_method: Annotated[Literal["uniform", "gradient_based"], AnyCase] | None = None
    colsample_bytree: Share | None = None
    colsample_bylevel: Share | None = None
    colsample_bynode: Share | None = None
    num_parallel_tree: Count | None = None
    scale_pos_weight: Positive | None = None
    monotone_constraints: dict[str, Literal[-1, 0, 1]] | None = None
    """Features with which the prediction may only rise (1) or fall (-1)."""
    interaction_constraints: list[list[str]] | None = None
    """Groups of features. A branch of a tree uses one group."""
    objective: Annotated[Loss, AnyCase] | None = None
    """The training loss: squared error or logistic by default."""
    booster: Annotated[Literal["gbtree"], AnyCase] | None = None
    tree_method: Annotated[Literal["hist", "approx", "exact"], AnyCase] | None = None
    random_state: Annotated[Integer, Field(ge=0, lt=2**32)] | None = None
    """Seeds the sampling of rows and columns. Default: the study's seed."""
    device: Annotated[Literal["cpu", "cuda"], AnyCase] = "cpu"
    """Where to train. The stored model predicts on a CPU."""

    @property
    def needs_gpu(self) -> bool:
        return self.device == "cuda"

    @property
    def trains_from_disk(self) -> bool:
        return self.device == "cpu" and self.tree_method in (None, "hist")

    @property
    def is_constrained(self) -> bool:
        return bool(self.monotone_constraints or self.interaction_constraints)

    @property
    def draws_rows(self) -> bool:
        return (self.subsample or 1) < 1

    def for_fewer_events(self, share: float) -> dict[str, Any]:
        return {"max_depth": max(min(self.max_depth, 2), self.max_depth + round(log2(share) / 3))}

    def fit(self, job: "Job") -> "Fit":
        from junoopt.learners.boosting.training import fit_xgboost

        return fit_xgboost(self, job)

    @model_validator(mode="before")
    @classmethod
    def _explain_refusals(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key in REFUSED:
                raise ValueError(f"{key} cannot be set: {REFUSED[key]}")
        return given

    @model_validator(mode="after")
    def _parameters_agree(self) -> Self:
        if self.max_depth == 0 and not self.max_leaves:
            raise ValueError("`max_depth: 0` is no limit, so it needs `max_leaves`")
        if self.relative_to and self.is_constrained:
            raise ValueError("constraints bind only the trees, so they need `relative_to: null`")
        return self
