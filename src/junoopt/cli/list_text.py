"""The table of studies, or of one study's rounds."""

import shlex
from collections import Counter
from datetime import datetime
from string import ascii_uppercase

from junoopt.cli.terminal import print_table, write
from junoopt.records import Round, Standing
from junoopt.report.listing import digits
from junoopt.results.events import data_text, event_mark
from junoopt.study.stored import Stored
from junoopt.tracking.fetching import champions

LONGEST_NAME = 40
HEADER = ["study", "round", "state", "date", "data", "events", "validation", "test"]
HEADER += ["trials", "version", "best trial"]


def print_rounds(stored: Stored, rounds: list[Round], is_one_study: bool) -> None:
    if rounds:
        _print_table(stored, rounds, is_one_study)
    else:
        write(f"No study has run in {stored.workspace.folder}.")
    for it in stored.reader.rounds(deleted=True):
        command = f"junoopt delete {shlex.quote(it.study)} --round {it.number}"
        write(f"A deletion was cut short. This frees the rest: {command}")


def _print_table(stored: Stored, rounds: list[Round], is_one_study: bool) -> None:
    standings, pointed = list(map(stored.standing, rounds)), champions(stored.workspace)
    letters, rows = _letters(rounds, standings), []
    for round_, standing, letter in zip(rounds, standings, letters, strict=True):
        name, best = round_.objective, standing.best or ""
        ended = standing.ended and datetime.fromisoformat(standing.ended).astimezone()
        rows.append(
            [
                *(round_.study, str(round_.number), stored.state(round_)),
                *(f"{ended:%Y-%m-%d %H:%M}" if ended else "", data_text(round_), letter),
                best and f"{name} {digits(standing.validation.get(name), 5)}",
                *(digits(standing.test.get(name), 5), str(standing.trials)),
                _versions(round_, pointed.get(round_.study), is_one_study),
                best if len(best) <= LONGEST_NAME else f"{best[: LONGEST_NAME - 3]}...",
            ]
        )
    print_table(HEADER, rows, text_columns=len(HEADER))
    if any(letters):
        write("\nRows with the same letter under `events` were validated on the same events.")


def _versions(round_: Round, champion: str | None, is_one_study: bool) -> str:
    own = round_.versions if round_.state == "finished" else {}
    if is_one_study:
        numbers = sorted(set(own.values()), key=int)
        text = ", ".join(f"{it} (champion)" if it == champion else it for it in numbers)
    else:
        text = own.get("champion", "")
    text = text or "not registered" * bool(round_.not_registered)
    is_elsewhere = champion and champion != own.get("champion") and not is_one_study
    return f"{text} (champion is {champion})".strip() if is_elsewhere else text


def _letters(rounds: list[Round], standings: list[Standing]) -> list[str]:
    """One for each set of validation events that several rows have."""
    marks = [
        it.best and event_mark(round_, it) for round_, it in zip(rounds, standings, strict=True)
    ]
    shared = [mark for mark, count in Counter(marks).items() if mark and count > 1]
    letters = {
        mark: ascii_uppercase[place % 26] + str(place // 26 or "")
        for place, mark in enumerate(shared)
    }
    return [letters.get(mark, "") if mark else "" for mark in marks]
