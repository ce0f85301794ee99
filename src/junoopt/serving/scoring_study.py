"""The study that says what is true of `evaluate`'s inputs: the model's own, with any overrides."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from junoopt.errors import InputError
from junoopt.io.paths import Location
from junoopt.runtime.predictor import Predictor
from junoopt.serving.loading import OnnxPredictor
from junoopt.serving.predicted_rows import own_column
from junoopt.spec import Study
from junoopt.spec.data import BINARY
from junoopt.spec.outputs import quantiles_among
from junoopt.spec.settings import resolve
from junoopt.trial import truth

BARE = "input"
"""The sample of the inputs that name none."""
Inputs = dict[str, list[Location]]
_UNKNOWN: dict[str, Any] = {
    **{"data": {}, "own_cuts": [], "samples": {}, "shares_files": False, "named_features": []},
    **{"signal": None, "cut": None, "scores": [], "is_relative": None},
}


def truth_of(predictor: Predictor | OnnxPredictor) -> dict[str, Any]:
    """As `trial.truth` stored it. ONNX exports, imported trees and format 1 have none."""
    return getattr(predictor, "details", {}).get(truth.KEY, _UNKNOWN)


def scoring_study(
    name: str, predictor: Predictor | OnnxPredictor, files: Inputs, overrides: Mapping[str, Any]
) -> tuple[Study, Inputs]:
    """It also returns the inputs by that study's samples."""
    known, given = truth_of(predictor), {k: v for k, v in overrides.items() if v is not None}
    if not (known["samples"] or "target" in given):
        raise InputError(f"{name}: does not know its study's target. Give --target.")
    cuts = [*known["own_cuts"], *filter(None, [known["data"].get("select")])]
    select = " && ".join(f"({cut})" for cut in cuts) or None
    data = known["data"] | {"source": "table", "select": select} | given
    samples, files = _samples(name, known, files, given)
    classes = _classes_of(predictor)
    if all(sample.get("class") for sample in samples.values()):
        data = {key: value for key, value in data.items() if key not in ("target", "classes")}
    elif "classes" in given or ("target" in given and classes != BINARY):
        data["classes"] = _labels(name, classes, given.get("classes"), known["data"].get("classes"))
    elif "target" in given:
        data["classes"] = None

    texts = str([data, samples])
    names = [own for entry in known["named_features"] for own in entry]
    is_used = any(re.search(rf"\b{own}\b", texts, re.IGNORECASE) for own in names)
    settings = {
        "task": "classification" if classes else "regression",
        "data": data | {"samples": {key: it | {"files": key} for key, it in samples.items()}},
        "features": [own_column(predictor.outputs[0]), *known["named_features"] * is_used],
    }
    shares = [] if classes else quantiles_among(predictor.outputs)
    count, target = len(predictor.outputs) // (1 + len(shares)), data.get("target")
    if not classes and count != len([target] if isinstance(target, str) else target):
        raise InputError(f"--target: give {count}, as {name} predicts that many.")
    settings["model"] = {"quantiles": shares or None}
    origin = Path(f"{next(iter(files.values()))[0]}, by the study of {name}")
    return resolve(settings, origin), files


def _samples(
    name: str, known: Mapping[str, Any], files: Inputs, given: Mapping[str, Any]
) -> tuple[dict[str, dict[str, Any]], Inputs]:
    """All of the study's stay, even with no input, since their order is that of the classes."""
    replaced: dict[str, Any] = {"target": {"class": None}, "weight": {"weight": None, "scale": 1}}
    changes = {key: it for each in given for key, it in replaced.get(each, {}).items()}
    samples = {key: sample | changes for key, sample in known["samples"].items()}
    if BARE not in files or BARE in samples:
        return samples, files
    first, *others = list(samples.values()) or [{}]
    if all(sample == first for sample in others):
        return samples | {BARE: first}, files
    if known["shares_files"]:
        return samples, {key: [*files[BARE], *files.get(key, ())] for key in samples}
    if "target" in given:
        return samples | {BARE: {}}, files
    example = " ".join(f"{key}=FILE" for key in list(samples)[:3])
    raise InputError(
        f"{name}: its study's samples differ in class, cut or weight, so say which each input "
        f"is, as in {example}. Or give --target, and --weight if the events have one."
    )


def _classes_of(predictor: Predictor | OnnxPredictor) -> list[str]:
    if predictor.task == "multiclass":
        return [output.removeprefix("score_") for output in predictor.outputs]
    return BINARY if predictor.task == "binary" else []


def _labels(name: str, classes: list[str], given: Any, own: Any) -> Any:
    """In the order of the model's outputs. By default, text that names the class."""
    if given is None:
        return own or classes or None
    if not isinstance(given, Mapping) or sorted(map(str, given)) != sorted(classes):
        wanted = ",".join(f"{each}=VALUE" for each in classes)
        cause = f"write it as {wanted}" if classes else f"{name} is no classifier"
        raise InputError(f"--classes: {cause}.")
    by_name = {str(key): value for key, value in given.items()}
    return {each: by_name[each] for each in classes}
