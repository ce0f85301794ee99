"""The earlier names, until study/registration.py uses execution.executor."""

from junoopt.execution.executor import Executor as Pool
from junoopt.execution.executor import Submission as Call

__all__ = ["Call", "Pool"]
