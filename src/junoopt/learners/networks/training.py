"""The one training loop of all networks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from math import ceil
from pathlib import Path
from time import perf_counter

import numpy as np
import torch
import xxhash
from torch.nn import functional

from junoopt.errors import InputError, StudyError
from junoopt.learners.boosting.losses import Loss
from junoopt.learners.fitting import Job
from junoopt.learners.networks.checkpoints import Training
from junoopt.learners.networks.settings import Network
from junoopt.learners.rounds import SQUARED_ERROR, History

Batches = Callable[[str, np.ndarray], np.ndarray]
"""From a role and some of its rows to their float32 inputs, so they need not all be in memory."""
RISING_SHARE = 0.1
"""Of the steps, in which the learning rate rises."""
PACE = 6
"""The summed rate, in `is_hopeless`'s terms, of a whole schedule: its first half says little."""
SCORED_AT_ONCE = 2
"""In batches."""
SECONDS_WORTH_SAVING = 1.0
"""Quicker epochs share a checkpoint."""


def train_network(
    build: Callable[[], torch.nn.Module], batches: Batches, settings: Network, job: Job
) -> Training:
    """`build` makes a network from a batch to [rows, `job.margins`]."""
    if settings.needs_gpu and not torch.cuda.is_available():
        raise InputError("model.device: cuda, but PyTorch finds no GPU. Is it a build for CPUs?")
    with _seeded(job.seed_unless(settings.random_state), job.threads):
        loop = _Loop(build().to(settings.device), batches, settings, job)
        training, saved_at = loop.training, perf_counter()
        file = _checkpoint_file(job, batches, training.history.most_rounds)
        if file:
            training.resume(file)
        while not training.history.is_over:
            loop.run_epoch()
            if file and perf_counter() - saved_at >= SECONDS_WORTH_SAVING:
                training.save(file)
                saved_at = perf_counter()
    training.best.cpu().eval()
    return training


def details_of(training: Training) -> dict[str, int]:
    weights = sum(each.numel() for each in training.best.parameters())
    return {"epochs": training.history.rounds_to_keep, "weights": weights}


class _Loop:
    def __init__(
        self, network: torch.nn.Module, batches: Batches, settings: Network, job: Job
    ) -> None:
        self._batches, self._settings, self._job = batches, settings, job
        self._rows = np.flatnonzero(job.train.weight)
        self._size = settings.batch_size or int(
            np.clip(len(self._rows) // 64, 32, settings.largest_batch)
        )
        epochs, decay = settings.epochs, settings.weight_decay
        self.training = Training(
            network,
            deepcopy(network),
            torch.optim.AdamW(network.parameters(), weight_decay=decay, fused=True),
            History(
                Loss(job, SQUARED_ERROR),
                epochs,
                settings.early_stopping_rounds,
                PACE / epochs,
                anneals=True,
            ),
        )

    def run_epoch(self) -> None:
        start, training, settings = perf_counter(), self.training, self._settings
        network, optimiser, history = training.network, training.optimiser, training.history
        peak_rate = settings.learning_rate or settings.learning_rates[settings.size]
        steps = ceil(len(self._rows) / self._size)
        shuffled = self._rows[torch.randperm(len(self._rows)).numpy()]
        network.train()
        for step, batch in enumerate(np.array_split(shuffled, steps), len(history.curve) * steps):
            progress = (step + 0.5) / (settings.epochs * steps)
            optimiser.param_groups[0]["lr"] = peak_rate * _rate_factor(progress)
            optimiser.zero_grad()
            _loss(self._job, network(self._load("train", batch)), batch).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1, foreach=True)
            optimiser.step()
        history.add(self._validation_margins())
        if history.rounds_to_keep == len(history.curve):
            training.best.load_state_dict(network.state_dict())
        training.seconds += perf_counter() - start

    def _load(self, role: str, rows: np.ndarray) -> torch.Tensor:
        start = perf_counter()
        inputs = torch.from_numpy(self._batches(role, rows))
        self.training.loading_seconds += perf_counter() - start
        return inputs.to(self._settings.device)

    def _validation_margins(self) -> np.ndarray:
        network, events = self.training.network.eval(), len(self._job.validation)
        batches = np.array_split(np.arange(events), ceil(events / (SCORED_AT_ONCE * self._size)))
        with torch.no_grad():
            margins = torch.cat([network(self._load("validation", rows)) for rows in batches])
        if not margins.isfinite().all():
            raise StudyError("the network diverged. Lower `model.learning_rate`.")
        return margins.squeeze(1).numpy(force=True)


def _checkpoint_file(job: Job, batches: Batches, epochs: int) -> Path | None:
    """Named by what is learnt, since a trial may fit several targets, ranges or folds."""
    if job.checkpoints is None:
        return None
    digest = xxhash.xxh3_128(seed=epochs)
    for role, sample in job.samples.items():
        for array in (sample.target, sample.weight, batches(role, np.arange(len(sample))[:32])):
            digest.update(array.tobytes())
    return job.checkpoints / f"{digest.hexdigest()}.npz"


@contextmanager
def _seeded(seed: int, threads: int) -> Iterator[None]:
    """The caller's own use of PyTorch is left as it was."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.random.fork_rng([]), torch.enable_grad():
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(before)


def _rate_factor(progress: float) -> float:
    return max(0, min(progress / RISING_SHARE, (1 - progress) / (1 - RISING_SHARE)))


def _loss(job: Job, margins: torch.Tensor, rows: np.ndarray) -> torch.Tensor:
    target, weight = (
        torch.from_numpy(each[rows]).to(margins) for each in (job.train.target, job.train.weight)
    )
    if job.task == "regression":
        losses = (margins[:, 0] - target) ** 2
    elif job.is_binary:
        losses = functional.binary_cross_entropy_with_logits(
            margins[:, 0], target, reduction="none"
        )
    else:
        losses = functional.cross_entropy(margins, target.long(), reduction="none")
    return (weight * losses).mean()
