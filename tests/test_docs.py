"""Each page, followed from an empty folder: its `sh` and `python` blocks run, and its `yaml` loads.

`console` blocks install things, start servers or take long; of those, only the studies are checked.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import junoopt

from junoopt.study.plans import load_plan

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def write_ntuple(path, events=2000):
    import awkward
    import uproot

    random = np.random.default_rng(0)
    energy, counts = random.uniform(1, 10, events), random.poisson(3, events)
    branches = {name: random.normal(size=events) for name in ("x", "y", "shape_a", "shape_b")}
    branches |= {"event": np.arange(events), "true_energy": energy, "weight": np.ones(events)}
    branches["charge"] = random.poisson(100 * energy)
    branches["cell_energy"] = awkward.unflatten(random.exponential(size=counts.sum()), counts)
    with uproot.recreate(path) as file:
        file.mktree("events", branches)


def shrink_examples(folder):
    junoopt("init", cwd=folder)
    for file in folder.glob("studies/*.yaml"):
        text = re.sub(r"((?:train|validation)_events:) \d+", r"\1 1000", file.read_text())
        file.write_text(re.sub(r"test_events: \d+", "test_events: 40", text))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_can_be_followed(page, tmp_path):
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.S | re.M)
    if any(kind in ("sh", "console") for kind, _ in blocks):
        shrink_examples(tmp_path)
        write_ntuple(tmp_path / "ntuple.root")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for kind, text in blocks:
        if kind == "yaml":
            name = re.search(r"^name: ([\w-]+)", text, re.M)
            file = tmp_path / f"{name[1] if name else 'example'}.yaml"
            file.write_text(text)
            load_plan(file, {}, lambda name: ({}, tmp_path / "other.yaml"))
        elif kind == "console":
            for arguments in re.findall(r"^\$ junoopt run (.*)", text, re.M):
                junoopt("check", *shlex.split(arguments, comments=True), cwd=tmp_path)
        elif kind in ("sh", "python"):
            command = ["bash", "-ec", text] if kind == "sh" else [sys.executable, "-c", text]
            done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
            assert done.returncode == 0, text + done.stderr
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_every_shipped_study_is_ready_to_run(tmp_path):
    junoopt("init", cwd=tmp_path)
    files = sorted(tmp_path.rglob("*.yaml"))
    assert len(files) == len(list(ROOT.glob("studies/**/*.yaml")))
    assert junoopt("check", *files, cwd=tmp_path).stdout.count(": ready;") == len(files)
