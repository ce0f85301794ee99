"""Filling the feature cache: what is missing, in one pass over each run of events."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from junoopt.data.cache import Cache, hash_json
from junoopt.data.cached_table import CachedTable, Span
from junoopt.io.parallel import OrderedMap, Progress
from junoopt.juno.sources.blocks import FACTS, Block, Variant, compute_block
from junoopt.spec.plan import label


class EventSeries(Protocol):
    """A simulated sample or a hit file."""

    @property
    def name(self) -> str: ...

    @property
    def key(self) -> Any:
        """All that decides the events, as JSON, but not their number."""

    @property
    def seed(self) -> int:
        """What their electronics draw from."""

    @property
    def events(self) -> int: ...

    def blocks(self) -> Iterator[Block]: ...

    def verify(self) -> None:
        """Stop if the events are no longer those that `key` stands for."""


@dataclass(frozen=True)
class Need:
    """A table that a study needs: one variant's features or, with none, the facts."""

    source: EventSeries
    variant: Variant | None
    versions: list[str]
    cache: Cache

    @cached_property
    def table(self) -> CachedTable:
        key, name = [self.versions, self.source.key], self.source.name
        if self.variant is None:
            return self.cache.table(key, f"{name}: truth", FACTS, "<f8")
        electronics, feature_set, window, response = self.variant
        key += [electronics, feature_set.key, window, response and response.key]
        key += [self.source.seed] if electronics != "none" or response else []
        features = f"{feature_set.name} features, {window:g} ns, electronics {electronics}"
        features += (
            f", detector {label(response.settings.model_dump(exclude_defaults=True))}"
            if response
            else ""
        )
        columns = tuple(feature_set.names)
        return self.cache.table(key, f"{name}: {features}", columns, feature_set.dtype)


def fill(needs: Iterable[Need], ordered_map: OrderedMap, progress: Progress) -> None:
    """Compute and store the blocks that are missing. With none, `ordered_map` is not called."""
    largest = {need.table: need for need in sorted(needs, key=lambda need: need.source.events)}
    by_source: dict[str, list[tuple[Need, list[Span]]]] = {}
    for need in largest.values():
        if gaps := need.table.gaps(need.source.events):
            source = hash_json([need.source.key, need.source.seed])
            by_source.setdefault(source, []).append((need, gaps))
    if not by_source:
        return
    work = [task for lacking in by_source.values() for task in _tasks(lacking)]
    done, total = 0, sum(block.stop - block.start for block, _ in work)
    progress(done, total)
    tasks = ((block, [need.variant for need in wants if need.variant]) for block, wants in work)
    for (facts, features), (block, wants) in zip(
        ordered_map(compute_block, tasks), work, strict=True
    ):
        tables = deque(features)
        wants[0].source.verify()
        for need in wants:
            need.table.add(block.start, tables.popleft() if need.variant else facts)
        done += block.stop - block.start
        progress(done, total)


def _tasks(lacking: list[tuple[Need, list[Span]]]) -> Iterator[tuple[Block, list[Need]]]:
    """Each block of one source that some table lacks, with the tables that lack it."""
    longest = max((need.source for need, _ in lacking), key=lambda source: source.events)
    for block in longest.blocks():
        wants = [
            need
            for need, gaps in lacking
            if any(start < block.stop and block.start < stop for start, stop in gaps)
        ]
        if wants:
            yield block, wants
