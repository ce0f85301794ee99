"""A study's expressions, parsed against the columns that its source has."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from junoopt.errors import InputError
from junoopt.expressions.parsing import expand_features, parse
from junoopt.runtime.expressions import Node, columns_of
from junoopt.spec.data import JunoData
from junoopt.spec.study import Study

RADIUS = "true_r"


@dataclass(frozen=True)
class Recipe:
    features: list[str]
    inputs: dict[str, Node]
    """The features, and all else that a trial needs besides target and weight."""
    seen_by_model: dict[str, str]
    """Those inputs that predictions depend on, each with its key in the study file."""
    target: Node | None
    """None where the file gives the label."""
    weight: Node | None
    cuts: dict[str, Node]
    """By their keys in the study file."""
    kinds: dict[str, str]
    """The columns to read."""

    @property
    def nodes(self) -> list[Node]:
        given = [node for node in (self.target, self.weight) if node]
        return [*self.inputs.values(), *given, *self.cuts.values()]


def refusal(study: Study, key: str, cause: str) -> InputError:
    return InputError(f"{study.file}: {key}: {cause}")


@contextmanager
def blaming(study: Study, key: str) -> Iterator[None]:
    """Put the study file and key before the message of an InputError."""
    try:
        yield
    except InputError as error:
        raise refusal(study, key, str(error)) from None


def make_recipe(
    study: Study, entries: list[str], known: Mapping[str, str], truth: Collection[str] = ()
) -> Recipe:
    """`entries` are the names, patterns and expressions of the features."""

    def parsed(key: str, text: str) -> Node:
        with blaming(study, key):
            return parse(text, known)

    data = study.data
    has_class_files = getattr(data, "signal", None) is not None
    target = None if has_class_files else parsed("data.target", str(data.target))
    weight = None if data.weight is None else parsed("data.weight", data.weight)
    with blaming(study, "features"):
        hidden = {*truth, *_not_for_patterns(study, target, weight)}
        inputs = expand_features(entries, known, hidden)
    features = list(inputs)
    seen_by_model = dict.fromkeys(features, "features")
    for text in study.extra_inputs:
        if text == study.relative_to or text in (study.model.ranges or ()):
            key = "model.relative_to" if text == study.relative_to else "model.ranges"
            seen_by_model.setdefault(text, key)
        inputs[text] = parsed(seen_by_model.get(text, "baseline"), text)
    for name, key in seen_by_model.items():
        if inputs[name] == target:
            raise refusal(study, key, f"'{name}' is the target itself, so a model cannot use it.")
        if used := [column for column in columns_of(inputs[name]) if column in truth]:
            cause = f"'{used[0]}' is simulation truth, which real events lack."
            raise refusal(study, key, f"{cause} Only targets, weights and cuts may use it.")

    cuts = {}
    if isinstance(data, JunoData):
        inputs[RADIUS] = ["column", RADIUS]
        if data.fiducial_radius_m is not None:
            cuts["fiducial_radius_m"] = ["lt", inputs[RADIUS], ["number", data.fiducial_radius_m]]
    if data.select is not None:
        cuts["select"] = parsed("data.select", data.select)
    recipe = Recipe(features, inputs, seen_by_model, target, weight, cuts, {})
    recipe.kinds.update({name: known[name] for name in columns_of(*recipe.nodes)})
    if not recipe.kinds:
        raise refusal(study, "features", "they use no column.")
    return recipe


def _not_for_patterns(study: Study, target: Node | None, weight: Node | None) -> Iterator[str]:
    """The column behind the target, as in log10(E) or label == 1, and the weight's column."""
    if weight and weight[0] == "column":
        yield weight[1]
    if target and len(columns := columns_of(target)) == 1:
        is_label = target[0] in ("column", "eq", "ne")
        yield from columns if is_label or study.task == "regression" else ()
