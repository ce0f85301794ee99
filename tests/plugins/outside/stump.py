"""A learner from outside the package: one cut on the feature that follows the target best."""

import numpy as np

import junoopt
from junoopt.learners.fitting import Fit
from junoopt.runtime.forest import LEAF, Forest
from junoopt.runtime.parts import Part


@junoopt.register
class Stump(junoopt.Learner):
    name = "stump"
    tasks = ("regression",)

    quantile: float = 0.5
    """Where it cuts."""

    def fit(self, job):
        inputs, target, weight = job.train.inputs, job.train.target, job.train.weight
        gains = {name: np.corrcoef(inputs[name], target)[0, 1] ** 2 for name in job.features}
        best = max(gains, key=gains.get)
        cut = np.quantile(inputs[best], self.quantile)
        sides = inputs[best] < cut, inputs[best] >= cut
        means = [np.average(target[side], weights=weight[side]) for side in sides]
        forest = Forest(
            start=[0], roots=[0], adds_to=[0],
            left=[1, LEAF, LEAF], feature=[0, 0, 0], value=[cut, *means], missing_left=[0, 0, 0],
        )  # fmt: skip
        return Fit([Part(forest, [["column", best]], {"prediction": ["score"]})], gains)
