"""Weights in the units that learners expect."""

import numpy as np

from junoopt.errors import InputError
from junoopt.learners.fitting import Job


def check_totals(job: Job) -> None:
    for role, sample in (("training", job.train), ("validation", job.validation)):
        if not sample.weight.sum() > 0:
            raise InputError(f"the {len(sample)} {role} events have no positive total weight")


def of_mean_size_one(weight: np.ndarray) -> np.ndarray:
    return weight / np.abs(weight[weight != 0]).mean()
