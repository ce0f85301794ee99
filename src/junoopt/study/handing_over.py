"""`export --format junoopt`: a model's folder that needs no workspace, with its record."""

import json
import shutil
from pathlib import Path

from junoopt.errors import InputError
from junoopt.io.atomic import atomic_write
from junoopt.results import RoundResult, TrialResult
from junoopt.results.summary import trial_summary
from junoopt.runtime.predictor import Predictor
from junoopt.serving.loading import open_predictor
from junoopt.spec.reading import read_mapping
from junoopt.study.reproducing import reproducing_file
from junoopt.study.stored import Stored
from junoopt.tracking.fetching import fetch_model
from junoopt.tracking.model_folder import write_model_folder


def export_folder(model: str, output: Path, workspace: Path | None) -> list[str]:
    """Returns the columns that the model needs."""
    if output.is_file():
        raise InputError(f"{output}: is a file, and this format is a folder. Give another name.")
    predictor = open_predictor(model, workspace)
    if not isinstance(predictor, Predictor):
        raise InputError(f"{model}: ONNX cannot be converted. Export from the study's name.")
    with atomic_write(output) as draft:
        if Path(model).expanduser().exists():
            write_model_folder(draft, predictor.to_files(), "")
            return predictor.columns
        folder = fetch_model(model, workspace)
        draft.mkdir()
        for file in folder.iterdir():
            (shutil.copytree if file.is_dir() else shutil.copyfile)(file, draft / file.name)
        name = model.removeprefix("models:/").replace("@", "/").partition("/")[0]
        if origin := _origin(Stored(workspace), name, read_mapping(folder / "MLmodel")["run_id"]):
            result, trial = origin
            (draft / "study.yaml").write_text(reproducing_file(result, trial, True), "utf-8")
            about = {"study": name, "round": result.round.number} | trial_summary(trial)
            (draft / "scores.json").write_text(json.dumps(about, indent=1))
    return predictor.columns


def _origin(stored: Stored, name: str, run_id: str) -> tuple[RoundResult, TrialResult] | None:
    """None where only MLflow knows the study."""
    rounds = (round_ for round_ in reversed(stored.reader.rounds()) if round_.study == name)
    found = ((result, trial) for result in map(stored.result, rounds) for trial in result.trials)
    return next((each for each in found if each[1].run_id == run_id), None)
