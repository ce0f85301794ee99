"""The first estimate of `relative_to`."""

from dataclasses import dataclass

import numpy as np

from junoopt.errors import InputError
from junoopt.models.fitting import Job
from junoopt.runtime.expressions import Node, evaluate


@dataclass
class Estimate:
    node: Node
    train: np.ndarray


def first_estimate(job: Job, column: str) -> Estimate:
    train = job.train
    if bad := int((train.target <= 0).sum()):
        raise InputError(
            f"model.relative_to needs a positive target, but {bad:,} training events have none"
        )
    is_known = np.isfinite(train.inputs[column])
    x, y = train.inputs[column][is_known].astype(float), train.target[is_known]
    slope, intercept = np.polyfit(x, y, 1, w=np.sqrt(np.abs(train.weight[is_known]) / y))
    line = ["add", ["number", intercept], ["mul", ["number", slope], ["column", column]]]
    node = ["max", line, ["number", float(y.min()) / 2]]
    return Estimate(node, evaluate(node, train.inputs, len(train)))
