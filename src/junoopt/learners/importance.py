"""How much each feature matters to a model that has no cuts to count."""

import numpy as np

from junoopt.learners.fitting import Job, thinned
from junoopt.runtime.expressions import columns_of, evaluate_input
from junoopt.runtime.parts import Part

MOST_EVENTS = 1000


def permutation_gains(part: Part, job: Job) -> dict[str, float]:
    """By how much the margins move when each event gets another's value of the feature.

    Half the squares of that, over all training events, compare with the gains of trees' cuts.
    """
    events = thinned(job.train.take(job.train.weight != 0), MOST_EVENTS)
    matrix = np.array([evaluate_input(node, events.inputs, len(events)) for node in part.inputs])
    margins, order = part.model.margins(matrix), np.random.default_rng(0).permutation(len(events))
    sources, gains = [columns_of(node) for node in part.inputs], {}
    for name in job.features:
        places, shuffled = [k for k, names in enumerate(sources) if name in names], matrix.copy()
        shuffled[places] = matrix[places][:, order]
        squares = ((part.model.margins(shuffled) - margins) ** 2).sum(axis=0)
        gains[name] = len(job.train) * float(np.average(squares, weights=abs(events.weight))) / 2
    return gains
