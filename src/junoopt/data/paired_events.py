"""A study's test events, and the same events under a shift."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from junoopt.data.building import balanced
from junoopt.data.collecting import TO_SPLIT, Collector, Events
from junoopt.data.computed import computed_chunks
from junoopt.data.dataset import Identity, Sample
from junoopt.data.formulas import StudyFormulas
from junoopt.data.groups import FEWEST_EVENT_NUMBERS, are_alike, group_leaders
from junoopt.data.keys import NO_KEY
from junoopt.data.shifts import tested_samples
from junoopt.data.source import Source
from junoopt.data.splits import LEFT_OUT, TEST, assign_roles
from junoopt.spec.data import FileData
from junoopt.spec.stress import OTHER_FILES, Shift

NONE = -1
SEEN = "rows left out as their event trained or chose the model"


class ShiftedEvents(NamedTuple):
    sample: Sample
    """An event has the group that it has among the nominal events."""
    paired: int
    """How many are among those."""
    counts: dict[str, int]


def samples_to_read(source: Source) -> list[str]:
    """Of the nominal events. Only files can hold an event in more than one role."""
    samples = source.samples.items()
    is_files = isinstance(source.study.data, FileData)
    return [name for name, sample in samples if is_files or sample.role == "test"]


def gather(formulas: StudyFormulas, samples: list[str]) -> tuple[Collector, Events]:
    collector = Collector(formulas)
    chunks = ((name, rows) for name in samples for rows in computed_chunks(formulas, name))
    return collector, collector.gather(chunks)


def as_sample(events: Events, groups: np.ndarray) -> Sample:
    identity = Identity(events.sample, events.file, events.row, groups)
    return Sample(events.inputs, events.target, events.weight, identity, events.spectators)


def own_numbers(events: Events) -> np.ndarray:
    """A random uint64 for each row, which no cut or shift changes."""
    return (events.random * 2.0**53).astype(np.uint64)


class NominalEvents:
    def __init__(self, formulas: StudyFormulas) -> None:
        study = formulas.study
        self._data = study.data
        self._collector, self._events = gather(formulas, samples_to_read(formulas.source))
        leaders = group_leaders(self._collector, self._events)
        self._roles = assign_roles(self._events, leaders, study.data, bool(study.classes))
        self._groups = own_numbers(self._events)[leaders]
        test = as_sample(self._events, self._groups).take(np.flatnonzero(self._roles == TEST))
        self._unbalanced = test
        self.test = self._balanced(test)
        is_named = isinstance(study.data.group, list)
        self._has_keys = is_named or len(np.unique(self._events.key)) >= FEWEST_EVENT_NUMBERS

    def under(self, shift: Shift, formulas: StudyFormulas) -> ShiftedEvents:
        """No event changes its role, though the shift may move it across a cut."""
        collector, events = gather(formulas, tested_samples(formulas.source, shift))
        keys = events.key if self._has_keys else np.full_like(events.key, NO_KEY)
        numbers, counts = own_numbers(events), formulas.source.counts + collector.counts
        if shift.key == OTHER_FILES:
            nominal = self._in_other_files(events, keys)
        else:
            nominal = _places(numbers, own_numbers(self._events), np.arange(len(self._roles)))
            entering, used = np.flatnonzero(nominal == NONE), self._roles != LEFT_OUT
            split = entering[events.role[entering] == TO_SPLIT]
            nominal[split] = _places(keys[split], self._events.key, np.flatnonzero(used))
        is_known = nominal != NONE
        is_test = np.where(is_known, self._roles[nominal] == TEST, self._would_test(events))
        if shift.key == OTHER_FILES:
            counts[SEEN] = int(np.count_nonzero(~is_test))
        groups = np.where(is_known, self._groups[nominal], np.where(keys == NO_KEY, numbers, keys))
        sample = self._balanced(as_sample(events, groups).take(np.flatnonzero(is_test)))
        return ShiftedEvents(sample, int(np.count_nonzero(is_known & is_test)), dict(+counts))

    def _would_test(self, events: Events) -> np.ndarray:
        """For rows that the nominal cuts left out, so that they enter at the test events' rate."""
        is_test = events.role == TEST
        if isinstance(data := self._data, FileData):
            is_drawn = events.random < data.test_fraction
            is_test |= (events.role == TO_SPLIT) & (
                is_drawn if data.split == "random" else events.is_odd
            )
        return is_test

    def _in_other_files(self, events: Events, keys: np.ndarray) -> np.ndarray:
        """Equal keys, or else equal places, mean the same events if the rows are alike too."""
        own, nominal = self._events, np.full(len(keys), NONE)
        both = replace(
            own,
            target=np.concatenate([own.target, events.target]),
            inputs={name: np.r_[own.inputs[name], events.inputs[name]] for name in events.inputs},
        )
        for wanted, known in ((keys, own.key), (_file_and_row(events), _file_and_row(own))):
            for pool in (self._roles == TEST, self._roles < TEST):
                rows = np.flatnonzero(nominal == NONE)
                found = _places(wanted[rows], known, np.flatnonzero(pool))
                rows, found = rows[found != NONE], found[found != NONE]
                if are_alike(self._collector, both, rows + len(own.key), found):
                    nominal[rows] = found
            if (nominal != NONE).any():
                break
        return nominal

    def _balanced(self, sample: Sample) -> Sample:
        return balanced(sample, self._unbalanced) if self._data.balance else sample


def _file_and_row(events: Events) -> np.ndarray:
    """One number for each, above NO_KEY. Each sample counts its own files."""
    first = np.full(events.sample.max(initial=0) + 1, events.file.max(initial=0))
    np.minimum.at(first, events.sample, events.file)
    file = (events.file - first[events.sample]).astype(np.int64)
    return ((file << 40) + events.row + 1).astype(np.uint64)


def _places(wanted: np.ndarray, known: np.ndarray, among: np.ndarray) -> np.ndarray:
    """For each wanted key, the first of the places `among` at which `known` has it, or NONE."""
    keys, first = np.unique(known[among], return_index=True)
    if not len(keys):
        return np.full(len(wanted), NONE)
    at = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return np.where((keys[at] == wanted) & (wanted != NO_KEY), among[first[at]], NONE)
