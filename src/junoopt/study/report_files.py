"""What `junoopt report` writes: the page of one study or of several, and their figures' files."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from junoopt.errors import InputError, StudyError
from junoopt.io.atomic import atomic_write
from junoopt.progress import say
from junoopt.report import catalogue
from junoopt.report.drawing import Drawing
from junoopt.report.overlay import Overlay
from junoopt.report.page import Pictures, render_overlay, render_page
from junoopt.report.shown import ShownTrial, chosen_trial
from junoopt.report.styles import OURS, Style, experiment_style
from junoopt.results import RoundResult
from junoopt.results.differences import Difference, difference
from junoopt.results.events import share_events
from junoopt.study.stored import Stored

PAGE_DPI, PAPER_DPI = 150, 300
Draw = Callable[[list[Drawing]], Pictures]
Written = tuple[str, dict[str, Drawing]]
"""The page, and its figures by the stems of their files."""


def write_report(
    names: str | Sequence[str],
    page: Path | None = None,
    figures: Path | None = None,
    trial: int | None = None,
    workspace: Path | str | None = None,
    style: str | None = None,
    explain: bool = True,
) -> list[Path]:
    """Write the page, and each figure into the folder `figures`. Returns the files written."""
    if page is not None and page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{page}: the report is a web page, so its name should end in .html.")
    if figures is not None and figures.exists() and not figures.is_dir():
        raise InputError(f"--figures {figures}: is a file, and should be a folder.")
    stored, look = Stored(workspace), OURS if style is None else experiment_style(style)
    names = [names] if isinstance(names, str) else names
    results = [stored.result(stored.round(name)) for name in names]
    if results[1:] and trial is not None:
        raise InputError(
            "--trial: names a trial of one study, but an overlay shows each one's best."
        )

    def draw(drawings: list[Drawing]) -> Pictures:
        return [(each.caption, each.render(["png"], PAGE_DPI, look)["png"]) for each in drawings]

    stem = "+".join(result.study for result in results)[:150]
    stem += "" if trial is None else f"-trial-{trial}"
    with atomic_write(page := page or Path(f"{stem}.html")) as draft:
        if results[1:]:
            html, drawings = _overlay(Overlay.of(results), stem, draw)
        else:
            html, drawings = _one_study(results[0], trial, explain, stem, draw)
        draft.write_text(html, encoding="utf-8")
    return [page, *(_write_figures(drawings, figures, look) if figures else ())]


def _one_study(
    result: RoundResult, number: int | None, explain: bool, stem: str, draw: Draw
) -> Written:
    shown, of_trial, explaining, not_explained = None, [], [], ""
    if trial := chosen_trial(result, number):
        shown = ShownTrial.of(result, trial)
        if explain:
            from junoopt.study.explanations import explanation

            try:
                shown = replace(shown, explanation=explanation(result, trial))
            except (InputError, StudyError) as error:  # all else is drawn from the study's record
                say(f"The report leaves out the model's inputs. {(not_explained := str(error))}")
        of_trial, explaining = catalogue.trial_drawings(shown), catalogue.explaining_drawings(shown)
    of_study = catalogue.study_drawings(result)
    pictures = draw(of_study), draw(of_trial), draw(explaining)
    drawings = {f"{result.study}-{each.name}": each for each in of_study}
    drawings |= {f"{stem}-{each.name}": each for each in (*of_trial, *explaining)}
    return render_page(result, shown, *pictures, not_explained), drawings


def _overlay(overlay: Overlay, stem: str, draw: Draw) -> Written:
    (first, *others), drawings = overlay.results, catalogue.overlay_drawings(overlay)
    differences = [
        None,
        *(_difference(it, first) if overlay.has_one_target else None for it in others),
    ]
    html = render_overlay(overlay, differences, draw(drawings))
    return html, {f"{stem}-{each.name}": each for each in drawings}


def _difference(result: RoundResult, first: RoundResult) -> Difference | None:
    if not (result.best and first.best) or result.objective != first.objective:
        return None
    is_paired = share_events((result.round, result.best), (first.round, first.best))
    return replace(difference(result.best, first.best, first.objective), is_paired=is_paired)


def _write_figures(drawings: dict[str, Drawing], folder: Path, style: Style) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    files = []
    for stem, drawing in drawings.items():
        for kind, content in drawing.render(["png", "pdf", "csv"], PAPER_DPI, style).items():
            files.append(folder / f"{stem}.{kind}")
            with atomic_write(files[-1]) as draft:
                draft.write_bytes(content)
    return files
