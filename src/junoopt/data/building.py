"""From any source's rows to a Dataset that is fit to learn from."""

from dataclasses import replace

import numpy as np

from junoopt.data.collecting import Collector, Events
from junoopt.data.computed import computed_chunks
from junoopt.data.dataset import ROLES, Dataset, Identity, Sample, each_target
from junoopt.data.formulas import StudyFormulas
from junoopt.data.giveaways import refuse_giveaways
from junoopt.data.groups import group_leaders
from junoopt.data.on_disk import folder_of
from junoopt.data.precision import FEWEST_STEPS
from junoopt.data.refusals import refusal
from junoopt.data.splits import LEFT_OUT, assign_roles, first_events
from junoopt.runtime.expressions import columns_of
from junoopt.spec.data import FileData
from junoopt.spec.study import Study

FEWEST_EVENTS = {"train": 10, "validation": 2, "test": 2}


def build_dataset(formulas: StudyFormulas) -> Dataset:
    study, source, collector = formulas.study, formulas.source, Collector(formulas)
    data, by_class = study.data, bool(study.classes)
    events = collector.gather(
        (sample, rows) for sample in source.samples for rows in computed_chunks(formulas, sample)
    )
    counts = collector.sample_counts(events)
    for each in counts if len(counts) > 1 else ():
        if not each.kept:
            cause = f"has no events: {each.read:,} rows were read.{_losses(collector)}"
            raise refusal(study, data.key_of(each.name), cause)
    leaders = group_leaders(collector, events)
    roles = assign_roles(events, leaders, data, by_class)
    if lost := int(np.count_nonzero(roles == LEFT_OUT)):
        collector.counts["rows left out as their event is also in the held-out files"] = lost
    class_weights = []
    if by_class and data.is_weighted:
        is_used = roles != LEFT_OUT
        class_weights = np.bincount(events.target.astype(int), events.weight * is_used).tolist()
    samples = _split(formulas, events, leaders, roles)
    del events, leaders, roles

    _check_sizes(collector, samples)
    is_pooled = data.folds or study.model.cross_apply  # then the trial cuts each fold to size
    if isinstance(data, FileData) and data.train_events and not is_pooled:
        samples["train"] = first_events(samples["train"], data.train_events, by_class)
    _check_targets(study, samples)
    refuse_giveaways(formulas, samples["train"])
    _check_precision(collector, samples["train"])
    if data.balance:
        samples = {role: balanced(sample) for role, sample in samples.items()}
    first = next(iter(source.samples))
    used = columns_of(*formulas.inputs.values())
    kinds = {name: kind for name, kind in formulas.columns(first).items() if name in used}
    types = {name: np.result_type(*collector.types[name] or [float]) for name in used}
    labels = formulas.samples[first].labels
    targets = {} if by_class else dict(zip(data.targets, labels, strict=True))
    return Dataset(
        formulas.features,
        collector.expressions,
        kinds,
        samples["train"],
        samples["validation"],
        samples["test"],
        counts=dict(+(source.counts + collector.counts)),
        hit_settings=source.hit_settings(),
        feature_settings=source.feature_settings(),
        classes=study.classes,
        samples=list(source.samples),
        sample_counts=counts,
        files=collector.files,
        notes=[*pattern_notes(formulas), *collector.notes],
        integer_columns={name: kind.name for name, kind in types.items() if kind.kind in "iu"},
        computed_columns={
            name: getattr(function, "__name__", name)
            for name, function in study.attachments.features.items()
            if name in used
        },
        defaults={
            name: value
            for name, value in (getattr(data, "defaults", None) or {}).items()
            if name in used
        },
        target=next(iter(targets.values())) if len(targets) == 1 else None,
        targets=targets,
        required=[name for name in formulas.inputs if name in source.required_columns()],
        class_weights=class_weights,
        checkpoints=source.cache.checkpoints if source.cache else None,
    )


def pattern_notes(formulas: StudyFormulas) -> list[str]:
    skipped = [name for name in formulas.skipped if name not in formulas.source.truth_columns]
    what = "the target, weights, ids, spectators and what only some samples have or cut on"
    return [f"Patterns skip {what}: {', '.join(skipped)}."] if skipped else []


def _split(
    formulas: StudyFormulas, events: Events, leaders: np.ndarray, roles: np.ndarray
) -> dict[str, Sample]:
    """Samples in the input's order. It empties `events` column by column, to hold only one copy."""
    rows: dict[str, np.ndarray | slice] = {}
    for place, role in enumerate(ROLES):
        rows[role] = own = np.flatnonzero(roles == place)
        if len(own) and own[-1] - own[0] + 1 == len(own):
            rows[role] = slice(own[0], own[-1] + 1)  # which copies nothing
    groups = (events.random[leaders] * 2.0**53).astype(np.uint64)
    identity = Identity(events.sample, events.file, events.row, groups)
    whole = Sample({}, events.target, events.weight, identity, events.spectators)
    if folder_of(events.inputs.values()):
        whole.inputs.update({name: events.inputs[name] for name in formulas.inputs})
        return {role: whole.take(chosen) for role, chosen in rows.items()}
    samples = {role: whole.take(chosen) for role, chosen in rows.items()}
    for name in formulas.inputs:
        column = events.inputs.pop(name)
        for role, chosen in rows.items():
            samples[role].inputs[name] = column[chosen]
    return samples


def balanced(sample: Sample, like: Sample | None = None) -> Sample:
    """With the factors that give the classes of `like`, by default its own, equal weights."""
    like = like or sample
    totals = np.bincount(like.target.astype(np.intp), like.weight)
    factors = totals.mean() / totals[sample.target.astype(np.intp)]
    return replace(sample, weight=sample.weight * factors)


def _losses(collector: Collector) -> str:
    lost = ((what, n) for what, n in collector.counts.items() if what.startswith("rows"))
    return "".join([*(f" {n:,} {what}." for what, n in lost), *(f" {n}" for n in collector.notes)])


def _check_sizes(collector: Collector, samples: dict[str, Sample]) -> None:
    study, data = collector.study, collector.study.data
    if any(len(samples[role]) < fewest for role, fewest in FEWEST_EVENTS.items()):
        found = ", ".join(f"{len(samples[role]):,} {role}" for role in FEWEST_EVENTS)
        needed = ", ".join(map(str, FEWEST_EVENTS.values()))
        cause = f"too few events: {found}, where at least {needed} are needed."
        raise refusal(study, "data", cause + _losses(collector))
    if isinstance(data, FileData) and (data.train_events or 0) > len(samples["train"]):
        raise refusal(
            study,
            "data.train_events",
            f"asks for {data.train_events:,}, but only {len(samples['train']):,} events "
            "are left after the cuts and the split.",
        )


def _check_targets(study: Study, samples: dict[str, Sample]) -> None:
    has_target = any(not sample.class_name for sample in study.data.all_samples().values())
    key = "data.classes" if study.data.classes else "data.target" if has_target else "data"
    for target in () if study.classes else each_target(samples["train"].target):
        if np.ptp(target) == 0:
            cause = f"is {target[0]:g} for every training event, so there is nothing to learn."
            raise refusal(study, key, cause)
    for label, name in enumerate(study.classes):
        lacking = [role for role in ROLES if label not in samples[role].target]
        if len(lacking) == len(samples):
            only = "there is only one class: " if len(study.classes) == 2 else ""
            raise refusal(study, key, f"{only}no event is {name}.")
        if lacking:
            raise refusal(study, key, f"too few {name} events: none is a {lacking[0]} event.")
    for role, sample in samples.items():
        totals = {"events": sample.weight.sum()}
        if study.classes:
            sums = np.bincount(sample.target.astype(np.intp), sample.weight)
            totals = {f"{name} events": sums[label] for label, name in enumerate(study.classes)}
        for which, total in totals.items():
            if not 0 < total < np.inf:
                cause = f"the {role} {which} weigh {total:g} in all, but that must be positive."
                raise refusal(study, "data.weight", cause)


def _check_precision(collector: Collector, train: Sample) -> None:
    for name, key in collector.formulas.seen_by_model.items():
        if name in collector.rounded and not np.isnan(values := train.inputs[name]).all():
            low, high = np.nanmin(values), np.nanmax(values)
            if high - low < FEWEST_STEPS * np.spacing(max(-low, high)):
                raise refusal(
                    collector.study,
                    key,
                    f"the values of '{name}' differ only in their last digits, and trees see 7. "
                    f"Leave it out if it is an id or a time stamp, or use {name} - {low:.0f}.",
                )
