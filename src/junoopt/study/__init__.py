"""The loop: ask the search, send the trial, record the result, register the best."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from junoopt.study.result import StudyResult


def run(
    study: str | Path,
    *,
    set: Mapping[str, Any] | None = None,
    workspace: str | Path | None = None,
    workers: int | None = None,
    ray_address: str | None = None,
    fresh: bool = False,
) -> StudyResult:
    """Run or resume a study file, as `junoopt run` does.

    Args:
        study: The YAML file.
        set: Values by dotted path, such as `{"data.window_ns": 250}`.
        workspace: The folder with mlflow.db; by default $JUNOOPT_WORKSPACE or the current one.
        workers: How many cores to use; by default all that this process may.
        ray_address: An existing Ray cluster to join.
        fresh: Start a new round even if the last could go on.

    Raises:
        InputError: The study file or an input is bad.
        StudyError: The study could not be finished.
    """
    from junoopt.study.session import run_studies

    # As JSON's types, which a study file has too: a notebook's values are often NumPy's.
    values = json.loads(json.dumps(dict(set or {}), default=_plain))
    (summary,) = run_studies([Path(study)], values, workspace, workers, ray_address, fresh)
    return StudyResult(summary if isinstance(summary, dict) else summary.summary())


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
