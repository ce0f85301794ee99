"""The keys of `data` that every source shares, and those of the sources that read files."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from junoopt.plugins import SOURCES
from junoopt.spec.base import AnyCase, Count, Integer, Names, Number, OneOrMore, Paths, Section
from junoopt.spec.samples import SampleSettings

BINARY = ["background", "signal"]
MOST_CLASSES = 50
Fraction = Annotated[Number, Field(gt=0, lt=1)]
Label = bool | int | float | str
Sentinels = Number | list[Number]


def _one_or_several(targets: list[str]) -> str | list[str]:
    if len(set(targets)) < len(targets):
        raise ValueError("lists a target twice")
    return targets if targets[1:] else targets[0]


Targets = str | Annotated[Names, Field(max_length=MOST_CLASSES), AfterValidator(_one_or_several)]


class DataSettings(Section):
    choices: ClassVar[tuple[str, ...]] = ("train_events",)
    """The keys that leave the validation events and their target alone, so may be searched."""
    stress_keys: ClassVar[tuple[str, ...]] = ("test", "weight")
    """The keys that a trained model can meet other values of."""
    has_hits: ClassVar[bool] = False
    """Whether its source can give a model's `map_name` as a column."""

    source: str
    target: Targets | None = None
    """Expression for the value to learn, or a list of them; for "is signal"; or for `classes`."""
    classes: list[Label] | dict[str, Label] | None = None
    """The values of the target that are the classes, or a name for each value."""
    weight: str | None = None
    """Expression for each event's weight."""
    select: str | None = None
    """Expression for the events to keep."""
    missing: Sentinels | dict[str, Sentinels] | None = None
    """The numbers that stand for no value, such as -999: in every column, or by column."""
    spectators: Annotated[list[str], OneOrMore] = Field(default_factory=list)
    """Columns or expressions that are kept for plots and predictions, and never learnt from."""
    group: Literal["auto"] | Names | None = "auto"
    """Rows that agree in these columns stay on one side of every split.

    auto takes the usual run and event columns. Equal rows stay together too, unless it is null.
    """
    balance: bool = False
    """Rescale the classes to equal total weight."""
    folds: Annotated[Integer, Field(ge=2, le=100)] | None = None
    """Score each trial by k-fold cross-validation over its training and validation events."""
    train_events: Count | None = None
    """Train on only this many of the training events."""

    @classmethod
    def with_defaults(cls, study: dict[str, Any]) -> dict[str, Any]:
        """A study as it was written, with the defaults that this source gives to any section."""
        return study

    def check_features(self, features: str | list[Any]) -> None:
        if isinstance(features, str):
            raise ValueError("features: a table needs a list of its columns to learn from")

    def extra_assessments(self) -> list[Callable[..., None]]:
        """What adds the source's own scores and curves to those of the task."""
        return []

    def own_cuts(self) -> list[str]:
        """As expressions: what the source's own keys cut, besides `select`."""
        return []

    def all_samples(self) -> dict[str, SampleSettings]:
        """By name. The short forms, such as `train`, are samples named after their keys."""
        return {"train": SampleSettings()}

    def key_of(self, sample: str, key: str = "") -> str:
        """Where a sample, or one of its settings, stands in the study file."""
        return f"data.{key}" if key else "data"

    @property
    def targets(self) -> list[str]:
        return [self.target] if isinstance(self.target, str) else self.target or []

    @property
    def class_labels(self) -> dict[str, Label]:
        """For each name under `classes`, the target's value."""
        if isinstance(self.classes, dict):
            return self.classes
        return {str(value): value for value in self.classes or ()}

    @property
    def class_names(self) -> list[str]:
        """In the order of their numbers, for a study that classifies."""
        own = [sample.class_name for sample in self.all_samples().values()]
        of_target = (list(self.class_labels) or BINARY) if None in own else []
        names = list(dict.fromkeys([*filter(None, own), *of_target]))
        return BINARY if sorted(names) == BINARY else names

    @property
    def is_weighted(self) -> bool:
        samples = self.all_samples().values()
        return bool(self.weight) or any(sample.weight or sample.scale != 1 for sample in samples)

    @model_validator(mode="after")
    def _classes_differ(self) -> Self:
        values = list(self.class_labels.values())
        if self.classes is not None and not 2 <= len(set(values)) == len(self.classes):
            raise ValueError("`classes` needs two or more values, each listed once")
        return self


class FileData(DataSettings):
    train: Paths | None = None
    """A path, an address, a glob or a list. `file.root:tree` picks a tree or an HDF5 group."""
    validation: Paths | None = None
    """Separate validation files. Without them, validation events are split off."""
    test: Paths | None = None
    """Separate test files. Without them, test events are split off."""
    signal: Paths | None = None
    """With `background`, in place of `train` and `target`: the file gives the label."""
    background: Paths | None = None
    """The other class's files; see `signal`."""
    samples: Annotated[dict[str, SampleSettings], Field(min_length=1, max_length=1000)] | None = (
        None
    )
    """In place of `train`: samples by name, each with its own files, class, cut and weight."""
    split: Annotated[Literal["random", "even-odd"], AnyCase] = "random"
    """How test events are split off. With even-odd, rows 0, 2, 4... train and validate."""
    test_fraction: Fraction = 0.2
    """The share of events that a random split keeps for testing."""
    validation_fraction: Fraction = 0.2
    """The share of the other events that is kept for validation."""

    def all_samples(self) -> dict[str, SampleSettings]:
        short_forms: dict[str, dict[str, str]] = {
            "train": {},
            "signal": {"class": "signal"},
            "background": {"class": "background"},
            "validation": {"role": "validation"},
            "test": {"role": "test"},
        }
        return (self.samples or {}) | {
            key: SampleSettings.model_validate({"files": files} | settings)
            for key, settings in short_forms.items()
            if (files := getattr(self, key))
        }

    def key_of(self, sample: str, key: str = "") -> str:
        if sample in (self.samples or ()):
            return f"data.samples.{sample}.{key}".rstrip(".")
        return f"data.{sample if key in ('', 'files') else key}"

    def check_inputs(self) -> None:
        if (self.signal is None) != (self.background is None):
            raise ValueError("`signal` and `background` must be given together")
        if [bool(self.train), bool(self.signal), bool(self.samples)].count(True) != 1:
            raise ValueError("give one of `train`, `samples`, or `signal` and `background`")
        for name, sample in (self.samples or {}).items():
            if not sample.files:
                raise ValueError(f"the sample {name} needs `files`")

    @model_validator(mode="after")
    def _samples_agree(self) -> Self:
        self.check_inputs()
        for key in ("validation", "test"):
            if getattr(self, key) and key in (self.samples or ()):
                raise ValueError(f"with `{key}` files, no sample can be named {key}")
        samples = self.all_samples().values()
        roles = {sample.role for sample in samples}
        unlabelled = [name for name, one in self.all_samples().items() if not one.class_name]
        if unlabelled and self.target is None:
            raise ValueError(
                f"`target` is required with `{unlabelled[0]}`"
                if unlabelled[0] not in (self.samples or ())
                else f"the sample {unlabelled[0]} needs a `class`, or the study a `target`"
            )
        if not unlabelled and (self.classes or (self.target and "target" in self.model_fields_set)):
            raise ValueError("every sample has its class, so leave out `target` and `classes`")
        if "test" in roles and self.split == "even-odd":
            raise ValueError("give either `test` files or `split: even-odd`")
        if None not in roles and len(roles) < 3:
            raise ValueError("with a `role` for every sample, each of the three roles needs one")
        return self


def data_keys() -> set[str]:
    """Of all the sources."""
    return {key for source in SOURCES.values() for key in source.settings.model_fields}


def choice_paths() -> set[str]:
    """The keys of `data` whose values can compete in a search."""
    return {f"data.{key}" for source in SOURCES.values() for key in source.settings.choices}
