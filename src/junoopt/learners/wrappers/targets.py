"""Several targets: each gets a fit of its own, with its own transform and its own best round."""

from dataclasses import replace

from junoopt.data.dataset import Sample
from junoopt.errors import InputError
from junoopt.learners.base import Learner
from junoopt.learners.fitting import Fit, Fitter, Job, combined
from junoopt.runtime.parts import PREDICTION
from junoopt.spec.outputs import target_outputs


def one_target_at_a_time(inner: Fitter, _: Learner, job: Job) -> Fit:
    if job.train.target.ndim == 1:
        return inner(job)
    fits = []
    for place, output in enumerate(target_outputs(job.targets)):
        try:
            fit = inner(_with_one_target(job, place))
        except InputError as error:
            raise InputError(f"data.target: {job.targets[place]}: {error}") from None
        parts = [replace(part, outputs={output: part.outputs[PREDICTION]}) for part in fit.parts]
        fits.append(replace(fit, parts=parts, curve=[]))
    details = {"targets": dict(zip(job.targets, (fit.details for fit in fits), strict=True))}
    return combined(fits, [1] * len(fits), job.task, details)


def _with_one_target(job: Job, place: int) -> Job:
    def samples() -> list[Sample]:
        return [replace(it, target=it.target[:, place].copy()) for it in job.samples.values()]

    # A threshold is of all targets, so no single fit can be held against it.
    own = job.derived(f"target {place}", (), samples)
    return replace(own, targets=[job.targets[place]], pruning_threshold=None)
