"""The axes of a search's space, some of which exist only at certain values of others."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import isclose, prod
from typing import Any

from junoopt.spec.search import Range

Point = dict[str, Any]
KIND = "model.kind"


@dataclass(frozen=True)
class Axis:
    """Of several for one path, the first that applies counts. It follows those in its `when`."""

    path: str
    values: list[Any] | Range
    when: dict[str, list[Any]] = field(default_factory=dict)

    def applies(self, point: Mapping[str, Any]) -> bool:
        return all(path in point and point[path] in values for path, values in self.when.items())

    @property
    def first(self) -> Any:
        return self.values.low if isinstance(self.values, Range) else self.values[0]

    @property
    def size(self) -> float:
        return self.values.size if isinstance(self.values, Range) else len(self.values)


def holds(dimension: list[Any] | Range, value: Any) -> bool:
    if isinstance(dimension, list):
        return value in dimension
    if not isinstance(value, int | float) or not dimension.low <= value <= dimension.high:
        return False
    step = dimension.step or (1 if isinstance(dimension.low, int) else None)
    steps = (value - dimension.low) / step if step else 0
    return isclose(steps, round(steps), abs_tol=1e-9)


def in_order(axes: Sequence[Axis]) -> list[Axis]:
    """Each after those that it depends on, and else as given. Those in a circle are left out."""
    left, ordered = list(axes), []
    while ready := [it for it in left if all(other.path not in it.when for other in left)]:
        ordered.append(ready[0])
        left.remove(ready[0])
    return ordered


def completed(axes: Sequence[Axis], values: Point) -> Point:
    """With the first value of every other axis that applies."""
    point = dict(values)
    for axis in axes:
        if axis.applies(point):
            point.setdefault(axis.path, axis.first)
    return point


def way_to(axis: Axis, axes: Sequence[Axis]) -> Point:
    """Values at which the axis applies."""
    point = {path: values[0] for path, values in axis.when.items()}
    for other in axes:
        if other.path in axis.when:
            point = way_to(other, axes) | point
    return point


def points(axes: Sequence[Axis], start: Point) -> Iterator[Point]:
    """All of them, with the first axis varying slowest. The axes hold lists."""
    if not axes:
        yield start
    elif (axis := axes[0]).path in start or not axis.applies(start):
        yield from points(axes[1:], start)
    else:
        assert isinstance(axis.values, list)
        for value in axis.values:
            yield from points(axes[1:], start | {axis.path: value})


def count_points(axes: Sequence[Axis], start: Point) -> float:
    """Infinite with a range of real numbers."""
    deciding = [axis for axis in axes if any(axis.path in other.when for other in axes)]
    return sum(
        prod(
            {
                axis.path: axis.size
                for axis in reversed(axes)
                if axis.path not in point and axis.applies(point)
            }.values()
        )
        for point in points(deciding, start)
    )


def by_path(axes: Sequence[Axis]) -> dict[str, list[Any] | Range]:
    """For each path, one dimension that spans all of its axes."""
    paths = dict.fromkeys(axis.path for axis in axes)
    return {path: _spanning([it.values for it in axes if it.path == path]) for path in paths}


def _spanning(dimensions: list[list[Any] | Range]) -> list[Any] | Range:
    if len(dimensions) == 1:
        return dimensions[0]
    ranges = [it for it in dimensions if isinstance(it, Range)]
    values = [value for it in dimensions if isinstance(it, list) for value in it]
    values += [end for it in ranges for end in (it.low, it.high)]
    if not ranges or not all(type(value) in (int, float) for value in values):
        return [value for place, value in enumerate(values) if value not in values[:place]]
    number = int if all(isinstance(value, int) for value in values) else float
    low, high = number(min(values)), number(max(values))
    return Range(low=low, high=high, log=low > 0 and any(it.log for it in ranges))
