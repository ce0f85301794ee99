"""From a study's result to its figures and its page. Only drawing imports Matplotlib."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from junoopt.errors import InputError
from junoopt.io.atomic import atomic_write
from junoopt.report.shown import ShownTrial, chosen_trial, shown_conditions
from junoopt.results import RoundResult, TrialResult
from junoopt.study.stored import Stored

if TYPE_CHECKING:
    from junoopt.report.drawing import Drawing

RUN_DPI, PAGE_DPI, PAPER_DPI = 100, 150, 300
MOST_LOGGED = 4
"""Of the figures that there is one of for each range or spectator."""
FigureJob = tuple[str, Callable[[RoundResult], dict[str, bytes]], tuple[RoundResult]]


def figure_jobs(result: RoundResult) -> list[FigureJob]:
    """The run that each job's PNGs belong to, its function, and the function's arguments."""
    assert result.best
    sent = result.with_details(each.best for each in shown_conditions(result) if each.best)
    jobs: list[FigureJob] = [(result.best.run_id, _trial_pictures, (sent,))]
    if len(result.trials) > 1:
        jobs.append((result.round.run_id, _study_pictures, (sent,)))
    return jobs


def write_report(
    name: str,
    page: Path | None = None,
    figures: Path | None = None,
    trial: int | None = None,
    workspace: Path | str | None = None,
) -> list[Path]:
    """Write the page, and each figure into the folder `figures`. Returns the files written."""
    from junoopt.report.catalogue import study_drawings, trial_drawings
    from junoopt.report.page import render_page

    if page is not None and page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{page}: the report is a web page, so its name should end in .html.")
    if figures is not None and figures.exists() and not figures.is_dir():
        raise InputError(f"--figures {figures}: is a file, and should be a folder.")
    stored = Stored(workspace)
    result = stored.result(stored.round(name))
    chosen = chosen_trial(result, trial)
    stem = result.study + ("" if trial is None else f"-trial-{trial}")
    page = page or Path(f"{stem}.html")
    with atomic_write(page) as draft:
        shown = ShownTrial.of(result, chosen) if chosen else None
        of_study, of_trial = study_drawings(result), trial_drawings(shown) if shown else []
        html = render_page(result, shown, _for_page(of_study), _for_page(of_trial))
        draft.write_text(html, encoding="utf-8")
    if figures is None:
        return [page]
    figures.mkdir(parents=True, exist_ok=True)
    return [page, *_write(of_study, figures, result.study), *_write(of_trial, figures, stem)]


def _trial_pictures(result: RoundResult) -> dict[str, bytes]:
    from junoopt.report.catalogue import trial_drawings

    assert result.best
    return _as_artifacts(trial_drawings(ShownTrial.of(result, result.best), MOST_LOGGED))


def stress_pictures(result: RoundResult, trial: TrialResult) -> dict[str, bytes]:
    from junoopt.report.stress import stress

    return _as_artifacts(list(stress(ShownTrial.of(result, trial))))


def _study_pictures(result: RoundResult) -> dict[str, bytes]:
    from junoopt.report.catalogue import study_drawings

    return _as_artifacts(study_drawings(result))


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
