"""The study file as Pydantic models."""

from junoopt.spec.attachments import Attachments
from junoopt.spec.scoring import Yields
from junoopt.spec.search import Range, Search
from junoopt.spec.study import Study

__all__ = ["Attachments", "Range", "Search", "Study", "Yields"]


def __getattr__(name):  # BRIDGE
    from junoopt.plugins import LEARNERS, SOURCES

    if name in ("XGBoostSettings", "TreeSettings"):
        return LEARNERS["xgboost" if name[0] == "X" else "tree"]
    if name == "TableData":
        return SOURCES["table"].settings
    raise AttributeError(name)
