"""What a trial asks of its learner."""

from typing import Any

from junoopt.data.dataset import Dataset, Sample
from junoopt.data.splits import first_events
from junoopt.learners.fitting import Job
from junoopt.spec import Study
from junoopt.spec.scoring import Yields
from junoopt.trial.checkpoints import checkpoint_folder

FitCache = dict[Any, Any]


def make_job(
    dataset: Dataset, threads: int, cache: FitCache | None, study: Study, features: list[str]
) -> Job:
    """`cache` is the dataset's, so it serves only a job with all of its training events."""
    train = training_events(study, dataset.train)
    return Job(
        study.task,
        features,
        train,
        dataset.validation,
        study.seed,
        threads,
        cache=cache if train is dataset.train else None,
        classes=dataset.classes,
        targets=list(dataset.targets),
        signal=(study.yields or Yields()).signal_among(dataset.classes),
        loss=study.attachments.loss,
        checkpoints=checkpoint_folder(dataset, study, features),
    )


def effort(job: Job) -> dict[str, Any]:
    """The fields of a trial's record from which a ladder foresees the time of larger ones."""
    fits = job.course.fits
    return {
        "round_seconds": sum(each.seconds for each in fits),
        "rounds": sum(each.ran for each in fits),
        "kept_rounds": sum(each.kept for each in fits),
        "fits": len(fits) or 1,
        "threads": job.threads,
    }


def training_events(study: Study, sample: Sample) -> Sample:
    """Where training events are scored too, a dataset holds all, so that rivals share them."""
    count = study.data.train_events
    if count is None:
        return sample
    return first_events(sample, count, study.task_kind.has_classes)
