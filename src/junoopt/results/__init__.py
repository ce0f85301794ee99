"""A round's results as typed objects, which the terminal, the JSON, MLflow and the report read."""

from junoopt.results.conditions import ConditionResult, TrialResult
from junoopt.results.differences import Difference
from junoopt.results.round import RoundResult

__all__ = ["ConditionResult", "Difference", "RoundResult", "TrialResult"]
