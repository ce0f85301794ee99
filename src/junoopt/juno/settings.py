"""The keys of `data` that both of JUNO's sources have."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from junoopt.juno.detector import Detector
from junoopt.juno.features.mixing import sets_for
from junoopt.plugins import FEATURE_SETS
from junoopt.spec.base import AnyCase, Positive
from junoopt.spec.data import DataSettings, Targets
from junoopt.spec.study import word

Electronics = Literal["none", "tts", "dn", "tts+dn"]
ENERGY = "true_energy"
COORDINATES = ("true_x", "true_y", "true_z", "true_r")


class JunoData(DataSettings):
    choices = ("window_ns", "train_events", "feature_set")
    has_hits = True
    stress_keys = (*DataSettings.stress_keys, "electronics", "detector")

    target: Targets | None = ENERGY
    """Expression for the value to learn, for "is signal", or for one of `classes`."""
    window_ns: Positive = 500
    """Keep the PMTs first hit within this time of the event's earliest hit."""
    fiducial_radius_m: Positive | None = 17.2
    """Keep events with a smaller radius; null keeps all."""
    fiducial_by: Literal["true_r", "R_fit"] = "true_r"
    """The radius to cut on. With the fitted one, the events that leak in and out are counted."""
    feature_set: Annotated[str, AnyCase] = "paper"
    """Whose definitions the names in `features` have. `features: extended` sets it."""
    electronics: Annotated[Electronics, AnyCase]
    detector: Detector = Field(default_factory=Detector)
    """The numbers behind `electronics`, the PMTs' efficiencies and the trigger."""

    @classmethod
    def with_defaults(cls, study: dict[str, Any]) -> dict[str, Any]:
        data, model = dict(study["data"]), dict(study["model"])
        features = study.get("features", data.get("feature_set", "paper"))
        texts = feature_texts(features)
        named = [word(text) for text in texts if word(text) in FEATURE_SETS]
        if named and (isinstance(features, str) or "feature_set" not in data):
            data["feature_set"] = named[0]
        first = word(data.get("feature_set", "paper"))
        if word(study.get("task", "regression")) == "regression" and first in FEATURE_SETS:
            target = data.get("target") or ENERGY
            targets = target if isinstance(target, list) else [target]
            if estimates := _estimates(targets, sets_for(first, texts)):
                model.setdefault("relative_to", estimates if targets[1:] else estimates[targets[0]])
        return study | {"data": data, "model": model, "features": features}

    def check_features(self, features: str | list[Any]) -> None:
        if isinstance(features, str) and features not in FEATURE_SETS:
            sets = ", ".join(FEATURE_SETS)
            raise ValueError(f"features: should be {sets}, or a list such as [nHits, R_cc]")

    def own_cuts(self) -> list[str]:
        radius = self.fiducial_radius_m
        return [f"{self.fiducial_by} < {radius!r}"] if radius else []

    def extra_assessments(self) -> list[Callable[..., None]]:
        from junoopt.juno.metrics.a_tilde import assess_detector

        return [assess_detector]

    @field_validator("feature_set")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name not in FEATURE_SETS:
            raise ValueError(f"should be one of {', '.join(FEATURE_SETS)}, not {name!r}")
        return name


def _estimates(targets: list[Any], sets: list[str]) -> dict[str, str]:
    """For each target that has one, the feature that it is learnt relative to."""
    known: dict[str, str] = {}
    # A calibrated set's estimate knows the position, so it is the better one.
    for each in sorted((FEATURE_SETS[it] for it in sets), key=lambda it: not it.calibration_events):
        energy = {ENERGY: each.total_charge} if each.total_charge else {}
        known = {**energy, **each.coordinates, **known}
    return {name: known[name] for name in targets if isinstance(name, str) and name in known}


def feature_texts(features: Any) -> list[str]:
    """The names, patterns and expressions under `features`, whatever else may stand there."""
    entries = features if isinstance(features, list) else [features]
    texts = (text for it in entries for text in (it.values() if isinstance(it, dict) else [it]))
    return [text for text in texts if isinstance(text, str)]
