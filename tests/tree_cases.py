"""Small samples, and a short way to fit trees to them."""

import numpy as np

from junoopt.data.dataset import Sample
from junoopt.learners.fitting import Job
from junoopt.learners.kinds.tree import GlastTree
from junoopt.learners.learning import fit
from junoopt.runtime.parts import predict_parts


def sample_of(values, label, weight=None):
    values = np.asarray(values, np.float32).reshape(len(label), -1)
    inputs = {f"x{number}": column.copy() for number, column in enumerate(values.T)}
    weight = np.ones(len(label)) if weight is None else np.asarray(weight, float)
    return Sample(inputs, np.asarray(label, float), weight)


def noisy_sample(events, seed=0, weighted=False):
    random = np.random.default_rng(seed)
    x = random.normal(size=(events, 4))
    label = x[:, 0] + x[:, 1] * x[:, 2] + 0.7 * random.normal(size=events) > 0
    return sample_of(x, label, random.uniform(0.2, 3, events) if weighted else None)


def matrix(sample):
    return np.column_stack(list(sample.inputs.values()))


def fitted(train, validation=None, cache=None, **settings):
    job = Job("classification", list(train.inputs), train, validation or train, cache=cache)
    return fit(GlastTree(**settings), job)


def predicted(model, sample):
    return predict_parts(model.parts, sample.inputs, threads=1)


def cached(cache, slot):
    """What the innermost of a job's wrappers keeps."""
    return cache[slot] if slot in cache else cached(cache["restated"][1][1], slot)
