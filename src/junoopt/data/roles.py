"""The files of a study, by the role that their events play."""

import filecmp
import zlib
from collections import defaultdict
from pathlib import Path

from junoopt.data.recipe import blaming, refusal
from junoopt.io.errors import reading
from junoopt.io.paths import Location, expand
from junoopt.spec.study import Study

ROLES = ("train", "test", "signal", "background")


def files_by_role(study: Study) -> dict[str, list[Location]]:
    files = {}
    for role in ROLES:
        if patterns := getattr(study.data, role, None):
            with blaming(study, f"data.{role}"):
                files[role] = expand(patterns, study.file.parent)
    return files


def refuse_shared_files(study: Study) -> None:
    """No events may play two roles, whether by one name, a link or a copy of the file."""
    files = files_by_role(study)
    if len(files) < 2:
        return
    (first_role, firsts), (second_role, seconds) = files.items()
    alike = defaultdict(list)
    for location in firsts:
        alike[_glance(location.path)].append(location)
    for second in seconds:
        for first in alike[_glance(second.path)]:
            trees = {(each.inner or "").partition(";")[0] for each in (first, second)}
            if len(trees - {""}) > 1:
                continue
            is_same = first.path.samefile(second.path)
            if is_same or filecmp.cmp(first.path, second.path, shallow=False):
                relation = "is also" if is_same else f"is a copy of {first}, which is"
                cause = f"{second} {relation} under `data.{first_role}`. No event may be in both."
                raise refusal(study, f"data.{second_role}", cause)


def _glance(path: Path) -> tuple[int, int]:
    """Equal for copies, and for few other files."""
    with reading(path), path.open("rb") as file:
        size = path.stat().st_size
        file.seek(size // 2)
        return size, zlib.crc32(file.read(2**16))
