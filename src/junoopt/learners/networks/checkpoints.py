"""A training's state after an epoch, as plain arrays, from which a killed trial goes on."""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import torch

from junoopt.io.atomic import atomic_write
from junoopt.learners.rounds import History

Tensors = dict[str, torch.Tensor]


@dataclass
class Training:
    """All that changes while a network trains."""

    network: torch.nn.Module
    best: torch.nn.Module
    """The network as it was after the epoch to keep."""
    optimiser: torch.optim.Optimizer
    history: History
    seconds: float = 0
    loading_seconds: float = 0
    """The part of `seconds` that went into waiting for batches."""

    def save(self, file: Path) -> None:
        groups: dict[Any, Tensors] = {
            "network": self.network.state_dict(),
            "best": self.best.state_dict(),
            "random": {"state": torch.get_rng_state()},
            **self.optimiser.state_dict()["state"],
        }
        arrays: dict[str, Any] = {
            f"{group}/{name}": tensor.numpy(force=True)
            for group, tensors in groups.items()
            for name, tensor in tensors.items()
        }
        progress = json.dumps([self.history.progress(), self.seconds, self.loading_seconds])
        with suppress(OSError):  # a cluster's node may lack the workspace, and can train without
            file.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(file) as draft:
                np.savez(draft, progress=progress, **arrays)

    def resume(self, file: Path) -> None:
        """A missing or damaged file leaves the training at its start."""
        try:
            with file.open("rb") as stream:
                arrays = dict(np.load(stream, allow_pickle=False))
        except (OSError, ValueError, EOFError, BadZipFile):
            return
        history, self.seconds, self.loading_seconds = json.loads(arrays.pop("progress").item())
        self.history.resume(history, self.seconds)
        groups: dict[str, Tensors] = defaultdict(dict)
        for key, array in arrays.items():
            group, name = key.split("/")
            groups[group][name] = torch.from_numpy(array)
        self.network.load_state_dict(groups.pop("network"))
        self.best.load_state_dict(groups.pop("best"))
        torch.set_rng_state(groups.pop("random")["state"])
        moments = {int(number): tensors for number, tensors in groups.items()}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
