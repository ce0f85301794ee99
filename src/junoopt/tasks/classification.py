"""Classification: one score for signal against background, or a score for each of any classes."""

from junoopt.metrics import classification_curves as drawn
from junoopt.metrics.curves import MeritScan
from junoopt.metrics.flatness import BackgroundCuts
from junoopt.metrics.merit import FigureOfMerit, Selections
from junoopt.metrics.overtraining import UNLIKELY, ks_probability
from junoopt.metrics.roc import FEWEST_BACKGROUND_EVENTS
from junoopt.metrics.scored import Scored
from junoopt.plugins import TASKS
from junoopt.records import Flatness, WorkingPoint
from junoopt.spec import Study
from junoopt.tasks.task import Assessment, Task, metrics_of, one_output, watched_spectators


def _assess_signal(study: Study, events: dict[str, Scored], result: Assessment) -> None:
    """All that concerns the signal's score."""
    test = events["test"]
    signal = test.signal
    result.curves["signal_class"] = test.classes[signal]
    for role in ("validation", "test"):
        roc = events[role].against_rest[signal].roc(events[role].weight)
        if roc is None:
            result.notes.append(
                f"The {role} events have no ROC curve: both classes need a positive total weight."
            )
        elif role == "test":
            result.curves["roc"] = drawn.roc_curve(roc, test, signal)
    if test.yields:
        _add_cuts(study, events["validation"], test, result)
    train = events.get("train")
    for place, name in enumerate(test.classes):
        probability = ks_probability(train, test, place) if train else None
        result.test[f"ks_{name}"] = probability
        if probability is not None and probability < UNLIKELY:
            result.overtrained.append(name)
    if train and test:
        result.curves["scores"] = drawn.score_histograms(train, test, signal)
        _add_flatness(study, test, result)


def _assess_classes(study: Study, events: dict[str, Scored], result: Assessment) -> None:
    _assess_signal(study, events, result)
    test, train, curves = events["test"], events.get("train"), result.curves
    for place in test.scored_classes:
        name = test.classes[place]
        for role, scores in (("validation", result.validation), ("test", result.test)):
            roc = events[role].against_rest[place].roc(events[role].weight)
            scores[f"auc_{name}"] = roc.area() if roc else None
        if roc and train:
            curves.setdefault("roc_by_class", {})[name] = drawn.roc_curve(roc, test, place)
            histograms = drawn.score_histograms(train, test, place)
            curves.setdefault("scores_by_class", {})[name] = histograms
    if test.prediction.ndim == 2:
        result.confusion = curves["confusion"] = drawn.confusion_matrix(test)


def _add_cuts(study: Study, validation: Scored, test: Scored, result: Assessment) -> None:
    """One cut for all events, and one for each range."""
    point, scan = _choose_cut(study, validation, test, result.notes, "")
    result.working_point = point
    result.validation["cut"] = result.test["cut"] = point and point["cut"]
    if scan:
        result.curves["merit"] = scan
    for place, scores in enumerate(result.ranges):
        where = f" for {scores['variable']} from {scores['low']:g}"
        inside = validation.in_range(place), test.in_range(place)
        point, scan = _choose_cut(study, *inside, result.notes, where)
        scores["working_point"] = point
        scores["validation"]["cut"] = scores["test"]["cut"] = point and point["cut"]
        result.curves.setdefault("merit_by_range", []).append(scan)


def _choose_cut(
    study: Study, validation: Scored, test: Scored, notes: list[str], where: str
) -> tuple[WorkingPoint, MeritScan] | tuple[None, None]:
    """By the objective if it is a figure of merit, and else by the first one."""
    figures = [each for each in metrics_of(study, test) if isinstance(each, FigureOfMerit)]
    chosen = next((each for each in figures if each.name == study.metric.name), figures[0])
    cut, kept = chosen.best_cut(validation), Selections.of(test, test.weight)
    if cut is None or kept is None:
        notes.append(f"There is no cut{where}: a class with a yield has no positive total weight.")
        return None, None
    assert test.yields is not None
    roc, at = kept.roc, kept.roc.point_of(cut)
    if kept.background[at] > (roc.background[at] + 1e-12) * roc.background_total:
        notes.append(
            f"Fewer than {FEWEST_BACKGROUND_EVENTS} test background events pass the cut{where}, "
            f"so B and the figures of merit assume that {FEWEST_BACKGROUND_EVENTS} do."
        )
    outputs = study.task_kind.outputs(study)
    point = WorkingPoint(
        metric=chosen.name,
        output=outputs[test.signal if len(outputs) > 1 else 0],
        cut=cut,
        value=float(chosen.formula(kept)[at]),
        signal=float(kept.signal[at]) if test.yields.has_signal else None,
        background=float(kept.background[at]),
        signal_efficiency=float(roc.signal[at]),
        background_efficiency=float(roc.background[at]),
    )
    return point, drawn.merit_scan(kept, figures, chosen, cut)


def _add_flatness(study: Study, test: Scored, result: Assessment) -> None:
    if not (spectators := watched_spectators(study, test)):
        return
    others = [place for place in range(len(test.classes)) if place != test.signal]
    backgrounds = [place for place in others if test.classes[place] == "background"] or others
    cuts = BackgroundCuts(test, backgrounds)
    curves = result.curves["efficiency_against_spectators"] = {}
    for spectator, values in spectators.items():
        for place, name in enumerate(test.classes):
            curve, departure = cuts.against(values, place) or (None, None)
            if curve:
                curves.setdefault(spectator, {})[name] = curve
            if departure:
                result.flatness.append(
                    Flatness(
                        spectator=spectator,
                        class_name=name,
                        departure=departure.size,
                        probability=departure.probability,
                        sculpts=departure.sculpts and place in backgrounds,
                    )
                )
            elif place in backgrounds:
                result.notes.append(
                    f"Flatness in {spectator} is not measured for {name}: too few test events, "
                    "or too few values of the spectator or the score."
                )


def _score_for_each(study: Study) -> list[str]:
    return [f"score_{name}" for name in study.classes]


_FIGURES = ("roc", "efficiency", "scores", "merit", "efficiency-against-spectator")
TASKS.add(Task("binary", "auc", True, one_output, _assess_signal, _FIGURES))
TASKS.add(
    Task("multiclass", "auc", True, _score_for_each, _assess_classes, ("confusion", *_FIGURES))
)
