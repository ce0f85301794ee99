"""A study's expressions, parsed against the columns that each of its samples has."""

from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase

from junoopt.data.features import Entry, Features, Namespace, expand_features
from junoopt.data.id_columns import event_key, id_columns
from junoopt.data.refusals import blaming, refusal
from junoopt.data.sentinels import NO_VALUE, with_missing
from junoopt.data.source import Source
from junoopt.errors import InputError, did_you_mean
from junoopt.runtime.expressions import Node, columns_of, matching_names
from junoopt.runtime.maps import MAP
from junoopt.spec.data import BINARY

ONE: Node = ["number", 1]
UNLISTED = -1
"""The class of a row whose target is none of `data.classes`."""


@dataclass(frozen=True)
class SampleFormulas:
    targets: list[Node]
    """For classification there is one, which gives the class's number."""
    labels: list[Node]
    """`data.target` as it was written; none where the sample has a class."""
    weight: Node
    """Without the sample's scale."""
    cuts: dict[str, Node]
    """By their keys in the study file."""
    group: list[Node]
    spectators: dict[str, Node]
    columns: dict[str, str]
    """Those that the sample has, with their kinds."""

    @property
    def target_columns(self) -> list[str]:
        """Those that alone give a target, as in log10(E) or label == 1."""
        return [names[0] for names in map(columns_of, self.labels) if len(names) == 1]

    @property
    def nodes(self) -> list[Node]:
        return [*self.targets, self.weight, *self.cuts.values(), *self.group]


class StudyFormulas:
    def __init__(self, source: Source) -> None:
        self.source, self.study = source, source.study
        self._entries = self._entries_of(self.study.features)
        computed = dict.fromkeys(self.study.attachments.features, "number")
        self._names = {}
        for sample in source.samples:
            with blaming(self.study, self.study.data.key_of(sample, "files")):
                columns = source.columns(sample)
            if taken := computed.keys() & columns.keys():
                cause = f"'{min(taken)}' is the name of a function and of a column."
                raise refusal(self.study, "features", cause)
            with blaming(self.study, self._key_within("features", sample)):
                self._names[sample] = Namespace({**columns, **computed}, self._entries)
        self._first = next(iter(self._names.values()))
        self._sentinels = self._find_sentinels()
        self.samples = {sample: self._of_sample(sample) for sample in source.samples}
        self._check_spectators()

        extra = {
            text: self._parse_in_all(key, text) for text, key in self.study.extra_inputs.items()
        }
        hidden = set(self._not_for_patterns())
        never_learnt = {
            text: key for text, key in self.study.extra_inputs.items() if not _feeds_model(key)
        }
        also_hidden = columns_of(
            *(extra[t] for t, key in never_learnt.items() if not key.startswith("baseline"))
        )
        with blaming(self.study, "features"):
            found = expand_features(self._entries, self._first, hidden.union(also_hidden))
        self.maps = {name: MAP} if (name := self.study.model.map_name or "") else {}
        if self.maps:  # the model learns from hits, and its first estimate from its own column
            estimates = {text: extra[text] for text in self.study.model.estimate_columns}
            found = Features(estimates, {}, [])
        self.features, self.patterns, self.skipped = list(found.nodes), *found[1:]
        self.seen_by_model = dict.fromkeys(self.features, "features")
        """The inputs that predictions depend on, each with its key in the study file."""
        for text, key in self.study.extra_inputs.items():
            if text not in never_learnt:
                self.seen_by_model.setdefault(text, key)
        self._check_inputs(found.nodes | extra)
        self._check_units()
        self.inputs = {
            name: node if "cross_apply" in never_learnt.get(name, "") else self.with_missing(node)
            for name, node in (found.nodes | extra).items()
        }
        """The features, and all else that a trial needs besides target and weight."""
        self.inputs |= {name: ["column", name] for name in self.maps}
        self.signatures = self._find_signatures(hidden)
        """Sets of expressions by name. Rows that agree in all of one set may be the same event."""

    def columns(self, sample: str) -> dict[str, str]:
        """Those to read, with their kinds."""
        own = self.samples[sample]
        shared = [*self.inputs.values(), *(n for each in self.signatures for n in each.values())]
        names = columns_of(*shared, *own.nodes, *own.spectators.values())
        kinds = ChainMap(self.maps, own.columns, dict(self._first.columns))
        return {name: kinds[name] for name in names}

    def _entries_of(self, features: str | list[Entry]) -> list[Entry]:
        entries = self.source.feature_entries(features)
        return [
            *entries,
            *(name for name in self.study.attachments.features if name not in entries),
        ]

    def _key_within(self, key: str, sample: str) -> str:
        """A key that holds for every sample, with the sample at fault if there is a choice."""
        return (
            key if len(self.source.samples) == 1 else f"{key}, in {self.study.data.key_of(sample)}"
        )

    def _parse(self, sample: str, key: str, text: str) -> Node:
        is_own = key.startswith("data.samples.")
        with blaming(self.study, key if is_own else self._key_within(key, sample)):
            return self._names[sample].parse(text)

    def _parse_in_all(self, key: str, text: str) -> Node:
        first, *_ = [self._parse(sample, key, text) for sample in self._names]
        return first

    def with_missing(self, node: Node) -> Node:
        return with_missing(node, self._sentinels)

    def _find_sentinels(self) -> dict[str, list[float]]:
        given = self.study.data.missing
        if given is None:
            return {}
        kinds = {name: kind for each in self._names.values() for name, kind in each.columns.items()}
        numeric = [name for name, kind in kinds.items() if kind in ("number", "jagged")]
        sentinels: dict[str, list[float]] = {}
        for pattern, values in (given if isinstance(given, dict) else {"*": given}).items():
            names = matching_names(pattern, numeric)
            if not (names := names or [name for name in numeric if fnmatchcase(name, pattern)]):
                cause = (
                    f"there is no column of numbers '{pattern}'.{did_you_mean(pattern, numeric)}"
                )
                raise refusal(self.study, "data.missing", cause)
            for name in names:
                sentinels.setdefault(name, []).extend(
                    values if isinstance(values, list) else [values]
                )
        return sentinels

    def _of_sample(self, sample: str) -> SampleFormulas:
        data, own, names = self.study.data, self.source.samples[sample], self._names[sample]

        def parsed(key: str, text: str) -> Node:
            return self.with_missing(self._parse(sample, key, text))

        cuts = self.source.cuts()
        if data.select is not None:
            cuts["select"] = parsed("data.select", data.select)
        if own.select is not None:
            key = data.key_of(sample, "select")
            cuts[key.removeprefix("data.")] = parsed(key, own.select)
        weight = ONE
        if own.weight is not None:
            weight = parsed(data.key_of(sample, "weight"), own.weight)
            self._refuse_two_weights(sample, weight)
        elif data.weight is not None:
            weight = parsed("data.weight", data.weight)
        spectators = {}
        for text in [*data.spectators, *self.source.spectators()]:
            spectators[text] = NO_VALUE  # such as a true mass, which the data lack
            with suppress(InputError):
                spectators[text] = self.with_missing(names.parse(text))
        texts = [] if own.class_name else data.targets
        labels = [self._column_or_number(sample, "data.target", text) for text in texts]
        targets = [self._target(sample, label) for label in labels]
        if own.class_name:
            targets = [["number", self.study.classes.index(own.class_name)]]
        return SampleFormulas(
            targets, labels, weight, cuts, self._group(sample, labels), spectators,
            dict(names.columns),
        )  # fmt: skip

    def _column_or_number(self, sample: str, key: str, text: str) -> Node:
        """As `_parse`, but it may also be a column of text."""
        columns = self._names[sample].columns
        found = matching_names(text, columns)
        may_be_text = key != "data.target" or self.study.data.classes
        if may_be_text and len(found) == 1 and columns[found[0]] == "text":
            return ["column", found[0]]
        return self._parse(sample, key, text)

    def _target(self, sample: str, label: Node) -> Node:
        classes, labels = self.study.classes, self.study.data.class_labels
        if not classes or (not labels and classes == BINARY):
            return self.with_missing(label)
        is_text = label[0] == "column" and self._names[sample].columns[label[1]] == "text"
        target: Node = ["number", UNLISTED]
        for name, value in (labels or {"background": 0, "signal": 1}).items():
            if isinstance(value, str) and not is_text:
                cause = f"'{value}' is text, but the target {self.study.data.target} is a number."
                raise refusal(self.study, "data.classes", cause)
            typed = ["text", str(value)] if is_text else ["number", value * 1]
            test = self.with_missing(["eq", label, typed])
            target = ["where", test, ["number", classes.index(name)], target]
        return target

    def _group(self, sample: str, labels: list[Node]) -> list[Node]:
        given = self.study.data.group
        if isinstance(given, list):
            return [self._column_or_number(sample, "data.group", text) for text in given]
        names = event_key(self._names[sample].columns) if given else []
        # A column named `event` that the target reads is a label, and no number.
        is_label = set(names[-1:]) & set(columns_of(*labels))
        return [] if is_label else [["column", name] for name in names]

    def _refuse_two_weights(self, sample: str, own: Node) -> None:
        """A constant, or an expression that repeats the common weight, is clearly meant alone."""
        data, common = self.study.data, []
        with suppress(InputError):
            common = columns_of(self._names[sample].parse(data.weight) if data.weight else ONE)
        if columns_of(own) and set(common) - set(columns_of(own)):
            raise refusal(
                self.study,
                data.key_of(sample, "weight"),
                f"could replace `data.weight`, or multiply it. Write the whole weight, as in "
                f"({data.weight}) * ({self.source.samples[sample].weight}), or move "
                "`data.weight` into the samples that need it.",
            )

    def _check_spectators(self) -> None:
        for text in self.study.data.spectators:
            if all(own.spectators[text] is NO_VALUE for own in self.samples.values()):
                self._parse_in_all("data.spectators", text)

    @property
    def _has_rival_columns(self) -> bool:
        return any(path.split(".")[0] in ("data", "features") for path in self.study.varied)

    def _check_units(self) -> None:
        data, columns = self.study.data, [c for it in self.samples.values() for c in it.columns]
        known = [*data.targets, *data.spectators, *self.features, *columns]
        for name in self.study.units.keys() - known if not self._has_rival_columns else ():
            cause = f"there is no column, feature, target or spectator '{name}'."
            raise refusal(self.study, "units", cause + did_you_mean(name, known))

    def _not_for_patterns(self) -> Iterator[str]:
        """The columns that say something of the answer, the weight or the row's place."""
        yield from self.source.truth_columns
        lower = [{name.lower() for name in each.columns} for each in self._names.values()]
        yield from (
            name for name in self._first.columns if any(name.lower() not in s for s in lower)
        )
        own_cuts = []
        for sample, own in self.samples.items():
            yield from self.source.index_columns(sample)
            yield from id_columns(own.columns)
            yield from columns_of(*own.group)
            settings, names = self.source.samples[sample], self._names[sample]
            if weight := settings.weight or self.study.data.weight:
                yield from _factors(names.parse(weight))
            for text in self.study.data.spectators:
                yield from matching_names(text, own.columns)
            yield from own.target_columns
            own_cuts.append(
                set(columns_of(names.parse(settings.select) if settings.select else ONE))
            )
        # A model would learn a cut that only some classes have.
        yield from set.union(*own_cuts) - set.intersection(*own_cuts) if self.study.classes else ()

    def _check_inputs(self, inputs: Mapping[str, Node]) -> None:
        study = self.study
        labels = [label for own in self.samples.values() for label in own.labels]
        for name, key in self.seen_by_model.items():
            if inputs[name] in labels:
                raise refusal(
                    study, key, f"'{name}' is the target itself, so a model cannot use it."
                )
            if used := [c for c in columns_of(inputs[name]) if c in self.source.truth_columns]:
                cause = f"'{used[0]}' is simulation truth, which real events lack."
                raise refusal(study, key, f"{cause} Only targets, weights and cuts may use it.")
            if key == "features" and name in study.data.spectators:
                cause = f"'{name}' is a spectator, which is never learnt from."
                way_out = f"To learn from it too, give it another name here: {{input: {name}}}."
                raise refusal(study, key, f"{cause} {way_out}")
        if not (self.maps or columns_of(*(inputs[name] for name in self.features))):
            raise refusal(study, "features", "they use no column.")
        bare = {inputs[name][1] for name in self.seen_by_model if inputs[name][0] == "column"}
        for label in labels:
            if (columns := columns_of(label)) and bare.issuperset(columns):
                cause = f"the target is worked out from {' and '.join(map(repr, columns))} alone"
                raise refusal(study, "features", f"{cause}, so a model cannot use that.")

    def _find_signatures(self, hidden: set[str]) -> list[dict[str, Node]]:
        """Rival trials must share their split, so the features are those of all the rivals."""
        if self.study.data.group is None:
            return []
        if (own := self.source.event_signatures()) is not None:
            return [{f" {name}": ["column", name] for name in names} for names in own]
        nodes: dict[str, Node] = {}
        for features in self.study.varied.get("features") or [self.study.features]:
            with suppress(InputError):  # a condition's features may belong to other files
                entries = self._entries_of(features)
                names = Namespace(self._first.columns, entries)
                for name, node in expand_features(entries, names, hidden).nodes.items():
                    node = self.with_missing(node)
                    nodes[name if self.inputs.get(name) == node else f" {node}"] = node
        return [nodes]


def _feeds_model(key: str) -> bool:
    return not key.startswith(("baseline", "model.flat_in", "model.cross_apply"))


def _factors(weight: Node) -> list[str]:
    """The bare columns that a weight is proportional to."""
    if weight[0] in ("mul", "div"):
        return _factors(weight[1]) + (_factors(weight[2]) if weight[0] == "mul" else [])
    return [weight[1]] if weight[0] == "column" else []
