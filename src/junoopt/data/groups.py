"""Which rows must stay on one side of every split: those of one key, and copies of one event."""

from collections.abc import Iterator, Sequence

import numpy as np

from junoopt.data.collecting import Collector, Events
from junoopt.data.dataset import each_target
from junoopt.data.equal_rows import FIRST_COLUMNS, copies, hash_rows
from junoopt.data.keys import NO_KEY, first_with_key, is_repeated, mix
from junoopt.data.refusals import refusal
from junoopt.data.shared_values import rows_sharing, telling_column
from junoopt.runtime.expressions import columns_of

FEWEST_EVENT_NUMBERS = 10
"""A column with fewer values is a category or a placeholder, whatever its name."""
PLENTY_OF_GROUPS = 2000
"""With this many, it costs nothing to group rows of different files that only share a number."""
FEWEST_PAIRS, MOST_PAIRS = 30, 5000
SIGMAS, LEAST_CORRELATION = 4, 0.2

COPIES = "rows that repeat another, and stay with it"
Links = tuple[np.ndarray, np.ndarray]
"""Rows, and for each an earlier row of its group."""


def group_leaders(collector: Collector, events: Events) -> np.ndarray:
    """For each row, the first row of its group."""
    _refuse_rows_in_two_samples(collector, events)
    links = [each for each in _links(collector, events) if len(each[0])]
    leaders = np.arange(len(events.target))
    if len(links) == 1:
        leaders[links[0][0]] = links[0][1]
    elif links:
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        pairs = tuple(map(np.concatenate, zip(*links, strict=True)))
        graph = coo_array((np.ones(len(pairs[0]), bool), pairs), (len(leaders),) * 2)
        leaders = first_with_key(connected_components(graph, directed=False)[1])
    return leaders


def _links(collector: Collector, events: Events) -> Iterator[Links]:
    study, formulas = collector.study, collector.formulas
    for signature in formulas.signatures:
        columns = [events.inputs[name] for name in signature]
        columns += [] if study.classes else each_target(events.target)
        _refuse_copied_files(collector, events, columns)
        rows, first = copies(columns, _classes(collector, events))
        if len(rows):
            counted = collector.counts[COPIES]
            collector.counts[COPIES] = max(counted, len(rows))
        yield rows, first

    rows, first = _same_key(events.key)
    if len(rows) and study.data.group == "auto":
        rows, first = _real_repeats(collector, events, rows, first)
    if len(rows):
        names = columns_of(*(node for own in formulas.samples.values() for node in own.group))
        collector.notes.append(
            f"Rows with the same {' and '.join(names)} stay on one side of every split: "
            f"{len(events.key):,} rows make {len(events.key) - len(rows):,} groups."
        )
    yield rows, first
    if study.data.group == "auto" and not len(rows) and formulas.source.event_signatures() is None:
        yield _rows_sharing_a_value(collector, events)


def _rows_sharing_a_value(collector: Collector, events: Events) -> Links:
    study, (signature,) = collector.study, collector.formulas.signatures
    features = {name: events.inputs[name] for name in signature}
    targets = dict(zip(study.data.targets or ["class"], each_target(events.target), strict=True))
    if (name := telling_column(features, targets, bool(study.classes))) is None:
        return np.empty(0, int), np.empty(0, int)
    rows, first = rows_sharing((features | targets)[name])
    if len(rows) > 1.1 * collector.counts[COPIES]:
        what = (
            name if name in collector.formulas.inputs or name in targets else "value of a feature"
        )
        collector.notes.append(
            f"Rows with just the same {what} seem to be one event, so they stay on one side of "
            f"every split: {len(events.key):,} rows make {len(events.key) - len(rows):,} groups."
        )
    return rows, first


def _same_key(keys: np.ndarray) -> Links:
    rows = np.flatnonzero(keys != NO_KEY)
    rows = rows[is_repeated(keys[rows])]
    first = rows[first_with_key(keys[rows])]
    return rows[rows != first], first[rows != first]


def _real_repeats(
    collector: Collector, events: Events, rows: np.ndarray, first: np.ndarray
) -> Links:
    """Simulations number their events anew in each file, so equal numbers may mean nothing."""
    groups = np.count_nonzero(events.key != NO_KEY) - len(rows)
    if groups < FEWEST_EVENT_NUMBERS:
        return rows[:0], first[:0]
    keys = events.key
    for side in (events.role, *([events.file] if groups < PLENTY_OF_GROUPS else [])):
        across = side[rows] != side[first]
        if across.any() and not are_alike(collector, events, rows[across], first[across]):
            keys = np.where(keys == NO_KEY, NO_KEY, mix(keys, side.astype(np.uint64)))
            rows, first = _same_key(keys)
    return rows, first


def are_alike(collector: Collector, events: Events, rows: np.ndarray, others: np.ndarray) -> bool:
    """Whether these pairs resemble one another in anything that a model could learn by heart."""
    classes = _classes(collector, events)
    pairs = np.flatnonzero(classes[rows] == classes[others])
    if len(pairs) < FEWEST_PAIRS:
        return bool(len(pairs)) and 2 * len(pairs) > len(rows)
    pairs = pairs[np.unique(others[pairs], return_index=True)[1]]
    pairs = pairs[:: -(-len(pairs) // MOST_PAIRS)]
    both = np.stack([rows[pairs], others[pairs]])
    columns = [events.inputs[name] for each in collector.formulas.signatures for name in each]
    limit = max(SIGMAS / np.sqrt(len(pairs)), LEAST_CORRELATION)
    for column in (*columns, *each_target(events.target)):
        ranks = np.unique(column[both], return_inverse=True)[1].reshape(both.shape).astype(float)
        for label in np.unique(classes[both[0]]):
            members = classes[both[0]] == label
            ranks[:, members] -= ranks[:, members].mean(axis=1, keepdims=True)
        if ranks[0] @ ranks[1] > limit * np.prod(np.linalg.norm(ranks, axis=1)):
            return True
    return False


def _classes(collector: Collector, events: Events) -> np.ndarray:
    return events.target if collector.study.classes else np.zeros(len(events.target), np.int8)


def _refuse_rows_in_two_samples(collector: Collector, events: Events) -> None:
    """Samples may cut different rows from one file, but an event cannot count twice."""
    if not collector.shares_files:
        return
    rows, first = _same_key(
        mix(events.file.astype(np.uint64) << np.uint64(48), events.row.view("u8"))
    )
    if len(rows):
        study, names = collector.study, list(collector.formulas.samples)
        one, other = (study.data.key_of(names[events.sample[at[0]]]) for at in (rows, first))
        raise refusal(
            study,
            one,
            f"{len(rows):,} of its rows are also in another sample, such as row "
            f"{events.row[rows[0]]} of {collector.files[events.file[rows[0]]]}, which is in "
            f"`{other}`. Make their cuts exclude one another.",
        )


def _refuse_copied_files(
    collector: Collector, events: Events, columns: Sequence[np.ndarray]
) -> None:
    """A file with just the rows of another, in any format and order, would count them twice."""
    sizes = np.bincount(events.file)
    suspects = np.flatnonzero(is_repeated(sizes) & (sizes >= FEWEST_PAIRS))
    for some in (columns[:FIRST_COLUMNS], columns):
        if not len(suspects):
            return
        rows = np.flatnonzero(np.isin(events.file, suspects))
        sums = np.zeros(len(sizes), np.uint64)
        np.add.at(sums, events.file[rows], hash_rows(some, rows))
        suspects = suspects[is_repeated(sums[suspects])]
    if len(suspects):
        original, copy = suspects[sums[suspects] == sums[suspects[0]]][:2]
        study, names = collector.study, list(collector.formulas.samples)
        raise refusal(
            study,
            study.data.key_of(names[events.sample[np.argmax(events.file == copy)]]),
            f"{collector.files[copy]} is a copy of {collector.files[original]}: they hold the same "
            f"{sizes[copy]:,} events. No event may count twice.",
        )
