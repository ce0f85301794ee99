"""The study file as Pydantic models."""

from junoopt.spec.attachments import Attachments
from junoopt.spec.scoring import Yields
from junoopt.spec.search import Range, Search
from junoopt.spec.study import Study

__all__ = ["Attachments", "Range", "Search", "Study", "Yields"]
