"""The `yields` section: how many events are expected, and the constants of figures of merit."""

from typing import Annotated, Any

from pydantic import ConfigDict, Discriminator, Field, Tag, model_validator

from junoopt.errors import did_you_mean
from junoopt.spec.base import NonNegative, Positive, Section

Yield = Annotated[
    Annotated[Positive, Tag("<number>")] | Annotated[list[Positive], Tag("<list>")],
    Discriminator(lambda given: "<list>" if isinstance(given, list) else "<number>"),
]


class Yields(Section):
    """Events expected before the cut on the score: a number, or a list with one for each range.

    Any class may be named as a key. One that is left out takes its summed weights.
    """

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Yield] = Field(init=False)

    signal: Yield | None = None
    background: Yield | None = None
    """Beside `signal`, where no class has that name, it stands for all the other classes."""
    signal_class: str | None = None
    """Which of several classes is the signal. Default: the one named signal, or else the first."""
    sigmas: Positive = 3
    """The significance that Punzi's figure aims at."""
    regulariser: NonNegative = 10
    """The events that AMS adds to the background."""
    background_uncertainty: NonNegative = 0
    """Relative: 0.1 is 10% of the background that passes the cut."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        """They may be classes, which `check` knows. YAML reads a class such as 11 as a number."""
        is_mapping = isinstance(given, dict)
        return {str(key): value for key, value in given.items()} if is_mapping else given

    def signal_among(self, classes: list[str]) -> int:
        name = self.signal_class or "signal"
        return classes.index(name) if name in classes else 0

    def by_classes(self, classes: list[str]) -> dict[tuple[int, ...], float | list[float]]:
        """Each yield that is given, under the places of the classes that share it."""
        keys = {"signal": self.signal, "background": self.background} | self.__pydantic_extra__
        given = {name: count for name, count in keys.items() if count is not None}
        signal = self.signal_among(classes)
        places: dict[str, tuple[int, ...]] = {name: (at,) for at, name in enumerate(classes)}
        places.setdefault("signal", (signal,))
        stands_for_rest = "signal" in given and "signal" not in classes
        if stands_for_rest or "background" not in classes:
            places["background"] = tuple(
                at
                for at, name in enumerate(classes)
                if at != signal and (name == "background" or name not in given)
            )
        for name in given:
            if not places.get(name):
                hint = did_you_mean(name, [*type(self).model_fields, *classes])
                known = hint or f" The classes are: {', '.join(classes)}."
                raise ValueError(f"yields.{name}: unknown key.{known}")
        shared = {places[name]: count for name, count in given.items()}
        if len(shared) < len(given):
            raise ValueError(f"yields: the signal, {classes[signal]}, is given twice")
        return shared

    def check(self, classes: list[str], ranges: int, has_weights: bool, needs_signal: bool) -> None:
        """Raise ValueError unless they suit a study with these classes and this many ranges."""
        if self.signal_class not in (None, *classes):
            raise ValueError(f"yields.signal_class: should be one of {', '.join(classes)}")
        shared = self.by_classes(classes)
        for count in shared.values():
            if isinstance(count, list) and (len(count) != ranges or not ranges):
                raise ValueError(
                    f"yields: a list of {len(count)} needs as many `model.ranges`, not {ranges}"
                )
        known = {place for places in shared for place in places}
        if not needs_signal:
            known.add(self.signal_among(classes))
        if not has_weights and (lacking := set(range(len(classes))) - known):
            raise ValueError(
                "yields: a figure of merit needs `yields: {signal: S, background: B}`, one for "
                "each class, or weights that sum to them. There is none for "
                + ", ".join(classes[place] for place in sorted(lacking))
            )
