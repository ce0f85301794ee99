"""`baseline`: the existing scores or estimates that a model is set against."""

from typing import Annotated, Any, NamedTuple

from pydantic import Discriminator, Field, Tag

from junoopt.spec.base import Names, Paths, Section
from junoopt.spec.samples import Join

MOST_BASELINES = 6


class BaselineFile(Section):
    """A baseline in files of its own."""

    files: Paths
    column: str
    on: Names | None = None
    """The key columns. The files may lack some keys. Without it, they are friends, row by row."""


def _form(given: Any) -> str:
    return "<mapping>" if isinstance(given, dict | BaselineFile) else "<text>"


_Text = Annotated[str, Tag("<text>")]
_One = Annotated[_Text | Annotated[BaselineFile, Tag("<mapping>")], Discriminator(_form)]
_Named = Annotated[dict[str, _One], Field(max_length=MOST_BASELINES), Tag("<mapping>")]
Baselines = Annotated[_Text | _Named, Discriminator(_form)]


class Baseline(NamedTuple):
    name: str
    key: str
    """Where it stands in the study file."""
    text: str
    """The expression that gives it."""
    join: Join | None = None
    """What brings its column, if that is in other files."""


def listed(given: Baselines | None) -> list[Baseline]:
    if isinstance(given, str):
        return [Baseline(given, "baseline", given)] if given else []
    found = []
    for place, (name, each) in enumerate((given or {}).items()):
        if isinstance(each, str):
            found.append(Baseline(name, f"baseline.{name}", each))
        else:
            join = Join(files=each.files, on=each.on, name=f"baseline_{place}")
            found.append(Baseline(name, f"baseline.{name}", f"{join.name}.{each.column}", join))
    return found
