"""Keeping intervals from learning the training spectrum, as `relative_to` keeps predictions.

At an end of the range all errors point one way, and between lines the error follows from the
prediction. Neither holds for other events.
"""

from dataclasses import replace

import numpy as np

from junoopt.data.dataset import Sample
from junoopt.learners.estimate import spectrum_lines
from junoopt.learners.estimate.range_ends import is_inside, sharp_ends
from junoopt.learners.fitting import Job, thinned
from junoopt.learners.quantiles.errors import PREDICTED
from junoopt.learners.robust import EVENTS_TO_JUDGE

LARGEST_ZONE = 0.05
"""Of the weight. An end that holds more, as of a steep spectrum, needs intervals of its own."""


def blind_to_the_spectrum(job: Job) -> Job:
    """The job's target is the error, and the prediction is an input."""
    if not (spread := _true(job.train).std()):
        return job
    samples = job.samples.values()
    is_positive = all(min(_true(it).min(), it.inputs[PREDICTED].min()) > 0 for it in samples)
    scaled = np.log if is_positive else lambda values: values / spread
    some = thinned(job.train, EVENTS_TO_JUDGE)
    true, predicted = scaled(_true(some)), scaled(some.inputs[PREDICTED])
    if spectrum_lines.has_lines(true, predicted):
        known = spectrum_lines.correlations(replace(some, target=_true(some)), job.features)
        features = [name for name in job.features if known[name] < spectrum_lines.TELLS_THE_LINE]
        at_lines = (replace(it, inputs=it.inputs | {PREDICTED: _true(it)}) for it in samples)
        return replace(job.on_events(*at_lines), features=features)
    ends = [
        end
        for end in sharp_ends(true, predicted)
        if np.average(~is_inside([end], predicted), weights=abs(some.weight)) <= LARGEST_ZONE
    ]
    return job.on_events(
        *(it.take(is_inside(ends, scaled(it.inputs[PREDICTED]))) for it in samples)
    )


def _true(sample: Sample) -> np.ndarray:
    return sample.inputs[PREDICTED] + sample.target
