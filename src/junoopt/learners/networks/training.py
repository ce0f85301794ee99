"""The one training loop of all networks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from math import ceil

import numpy as np
import torch
from torch.nn import functional

from junoopt.errors import StudyError
from junoopt.learners.boosting.losses import Loss
from junoopt.learners.fitting import Job
from junoopt.learners.networks.settings import Network
from junoopt.learners.rounds import SQUARED_ERROR, History

Batches = Callable[[str, np.ndarray], np.ndarray]
"""From a role and some of its rows to their float32 inputs, so they need not all be in memory."""
LEARNING_RATES = {"small": 1e-2, "large": 1e-3}
RISING_SHARE = 0.1
"""Of the steps, in which the learning rate rises."""
PACE = 6
"""The summed rate, in `is_hopeless`'s terms, of a whole schedule: its first half says little."""
SCORED_AT_ONCE = 8
"""In batches."""


def train_network(
    build: Callable[[], torch.nn.Module], batches: Batches, settings: Network, job: Job
) -> tuple[torch.nn.Module, History]:
    """`build` makes a network from a batch to [rows, `job.margins`]. Its best epoch is returned."""
    rows = np.flatnonzero(job.train.weight)
    size = settings.batch_size or int(np.clip(len(rows) // 64, 32, 512))
    steps = ceil(len(rows) / size)
    history = History(
        Loss(job, SQUARED_ERROR),
        settings.epochs,
        settings.early_stopping_rounds,
        PACE / settings.epochs,
    )
    with _seeded(job.seed_unless(settings.random_state), job.threads):
        network = build()
        rate = settings.learning_rate or LEARNING_RATES[settings.size]
        optimiser = torch.optim.AdamW(
            network.parameters(), rate, weight_decay=settings.weight_decay, fused=True
        )
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: _rate_factor((step + 0.5) / (settings.epochs * steps))
        )
        while not history.is_over:
            network.train()
            for batch in np.array_split(rows[torch.randperm(len(rows)).numpy()], steps):
                optimiser.zero_grad()
                _loss(job, network(torch.from_numpy(batches("train", batch))), batch).backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), 1, foreach=True)
                optimiser.step()
                schedule.step()
            history.add(_validation_margins(network, batches, job, SCORED_AT_ONCE * size))
            if history.rounds_to_keep == len(history.curve):
                kept = deepcopy(network)
    return kept.eval(), history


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
        torch.from_numpy(each[rows]).float() for each in (job.train.target, job.train.weight)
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


def _validation_margins(
    network: torch.nn.Module, batches: Batches, job: Job, size: int
) -> np.ndarray:
    network.eval()
    rows = np.array_split(np.arange(len(job.validation)), ceil(len(job.validation) / size))
    with torch.no_grad():
        margins = torch.cat([network(torch.from_numpy(batches("validation", it))) for it in rows])
    if not margins.isfinite().all():
        raise StudyError("the network diverged. Lower `model.learning_rate`.")
    return margins.squeeze(1).numpy()
