"""From a study's records to its figures and its page. Only drawing imports Matplotlib."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from junoopt.errors import InputError
from junoopt.io.atomic import atomic_write

if TYPE_CHECKING:
    from junoopt.report.canvas import Drawing

RUN_DPI, PAGE_DPI, PAPER_DPI = 100, 150, 300
MOST_COMPARED = 8
Json = dict[str, Any]
FigureJob = tuple[str, Callable[..., dict[str, bytes]], tuple[Any, ...]]


def figure_jobs(
    summary: Json, details: Json, read_details: Callable[[str], Json] | None = None
) -> list[FigureJob]:
    """The run that each job's PNGs belong to, its function, and the function's arguments.

    `details` is the champion's trial.json. `read_details` gives that of another run, which the
    ROC curves of compared classifiers need.
    """
    jobs: list[FigureJob] = [(summary["best"]["run_id"], trial_pictures, (details,))]
    if len(summary["trials"]) > 1:
        jobs.append((summary["run_id"], study_pictures, _study_inputs(summary, read_details)))
    return jobs


def trial_pictures(details: Json) -> dict[str, bytes]:
    from junoopt.report.catalogue import trial_drawings

    return _as_artifacts(trial_drawings(details))


def study_pictures(summary: Json, bests: Json) -> dict[str, bytes]:
    return _as_artifacts(_study_drawings(summary, bests))


def write_report(
    name: str,
    page: Path | None = None,
    figures: Path | None = None,
    trial: int | None = None,
    workspace: Path | str | None = None,
) -> list[Path]:
    """Write the page, and each figure into the folder `figures`. Returns the files written."""
    from junoopt.report.catalogue import trial_drawings
    from junoopt.report.page import render_page
    from junoopt.study.stored import Stored
    from junoopt.tracking.fetching import details_reader

    if page is not None and page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{page}: the report is a web page, so its name should end in .html.")
    if figures is not None and figures.exists() and not figures.is_dir():
        raise InputError(f"--figures {figures}: is a file, and should be a folder.")
    stored = Stored(workspace)
    summary = stored.summary(stored.round(name))
    chosen = summary["best"] if trial is None else _trial_numbered(summary, trial)
    stem = summary["study"] + ("" if trial is None else f"-trial-{trial}")
    page = page or Path(f"{stem}.html")
    with atomic_write(page) as draft:
        read_details = details_reader(stored.workspace)
        details = chosen and read_details(chosen["run_id"])
        summary, bests = _study_inputs(summary, read_details)
        of_study = _study_drawings(summary, bests)
        of_trial = trial_drawings(details) if details else []
        folder = str(stored.workspace.folder)
        html = render_page(summary, details, _for_page(of_study), _for_page(of_trial), folder)
        draft.write_text(html, encoding="utf-8")
    if figures is None:
        return [page]
    figures.mkdir(parents=True, exist_ok=True)
    return [page, *_write(of_study, figures, summary["study"]), *_write(of_trial, figures, stem)]


def _study_drawings(summary: Json, bests: Json) -> list["Drawing"]:
    from junoopt.report.catalogue import study_drawings
    from junoopt.search.importance import setting_importance

    return study_drawings(summary, setting_importance(summary), bests)


def _study_inputs(summary: Json, read_details: Callable[[str], Json] | None) -> tuple[Json, Json]:
    from junoopt.study.summary import conditions_of

    conditions = sorted(conditions_of(summary), key=lambda item: not item["is_champion"])
    bests = {}
    if read_details and summary["task"] == "classification" and len(conditions) > 1:
        runs = [condition["best"]["run_id"] for condition in conditions if condition["best"]]
        bests = {run_id: read_details(run_id) for run_id in runs[:MOST_COMPARED]}
    return summary | {"conditions": conditions_of(summary)}, bests


def _trial_numbered(summary: Json, number: int) -> Json:
    trials = {trial["number"]: trial for trial in summary["trials"]}
    if number not in trials:
        known = f"trials {min(trials)} to {max(trials)}" if trials else "no trials yet"
        raise InputError(f"--trial {number}: {summary['study']} has no such trial. It has {known}.")
    if error := trials[number]["error"]:
        raise InputError(f"--trial {number}: has no figures, as it failed. {error}")
    return trials[number]


def _as_artifacts(drawings: list["Drawing"]) -> dict[str, bytes]:
    return {f"figures/{it.name}.png": it.render(["png"], RUN_DPI)["png"] for it in drawings}


def _for_page(drawings: list["Drawing"]) -> list[tuple[str, bytes]]:
    return [(drawing.caption, drawing.render(["png"], PAGE_DPI)["png"]) for drawing in drawings]


def _write(drawings: list["Drawing"], folder: Path, stem: str) -> list[Path]:
    files = []
    for drawing in drawings:
        for kind, content in drawing.render(["png", "pdf"], PAPER_DPI).items():
            files.append(folder / f"{stem}-{drawing.name}.{kind}")
            with atomic_write(files[-1]) as draft:
                draft.write_bytes(content)
    return files
