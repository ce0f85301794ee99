"""The test events that a model is explained on: a bounded draw that keeps their weighted shape."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from junoopt.data.dataset import Dataset, Sample
from junoopt.runtime.predictor import Predictor
from junoopt.spec import Study

MOST_EVENTS, FEWEST_EVENTS = 20_000, 2_000
MOST_VALUES = 2_000_000


@dataclass(frozen=True)
class ExplainedEvents:
    sample: Sample
    """With the model's inputs. The sizes of each class's weights add up to 1."""
    group: np.ndarray
    names: list[str]
    """The inputs to explain: all but the one that deals rows into folds."""
    classes: list[str]
    targets: list[str]

    @classmethod
    def of(cls, dataset: Dataset, study: Study, predictor: Predictor) -> Self:
        test, inputs = dataset.test, list(predictor.expressions)
        of_folds = {text for text, key in study.extra_inputs.items() if "cross_apply" in key}
        whole = cls(
            Sample({name: test.inputs[name] for name in inputs}, test.target, test.weight),
            test.group_numbers(),
            [name for name in inputs if name in predictor.features or name not in of_folds],
            dataset.classes,
            list(dataset.targets),
        )
        return whole.at_most(max(FEWEST_EVENTS, min(MOST_EVENTS, MOST_VALUES // len(inputs))))

    def __len__(self) -> int:
        return len(self.sample)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, sample=self.sample.take(rows), group=self.group[rows])

    def by_class(self) -> dict[str, np.ndarray]:
        """The rows of each class, a signal first; or all rows under no name."""
        target = self.sample.target
        places = sorted(enumerate(self.classes), key=lambda pair: pair[1] != "signal")
        rows = {name: np.flatnonzero(target == place) for place, name in places}
        return {name: own for name, own in rows.items() if len(own)} or {"": np.arange(len(self))}

    def at_most(self, count: int) -> Self:
        """An equal number of each class, so that a rare one is not lost."""
        weight, classes = np.zeros(len(self)), self.by_class()
        for rows in classes.values():
            own = _priority_sample(self.sample.weight[rows], count // len(classes))
            weight[rows] = own / (np.abs(own).sum() or 1)
        return replace(self, sample=replace(self.sample, weight=weight)).take(weight.nonzero()[0])

    def save(self, file: Path) -> None:
        sample = self.sample
        words = json.dumps([list(sample.inputs), self.names, self.classes, self.targets])
        inputs = np.array(list(sample.inputs.values()))
        target, weight = sample.target, sample.weight
        np.savez(file, words=words, inputs=inputs, target=target, weight=weight, group=self.group)

    @classmethod
    def load(cls, file: Path) -> Self:
        with np.load(file, allow_pickle=False) as kept:
            inputs, *words = json.loads(kept["words"].item())
            columns = dict(zip(inputs, kept["inputs"], strict=True))
            return cls(Sample(columns, kept["target"], kept["weight"]), kept["group"], *words)


def _priority_sample(weight: np.ndarray, count: int) -> np.ndarray:
    """New weights, `count` of them not 0, under which every weighted sum is unbiased.

    Duffield, Lund and Thorup's method keeps the heavy events, which a plain draw could miss.
    """
    if len(weight) <= count:
        return weight
    size = np.abs(weight)
    priority = size / (1 - np.random.default_rng(count).random(len(weight)))
    threshold = np.partition(priority, -count - 1)[-count - 1]
    return np.where(priority > threshold, np.copysign(np.maximum(size, threshold), weight), 0)
