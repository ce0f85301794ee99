import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def test_the_wheel_runs_its_own_example_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    site = tmp_path / "site"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site)
    assert (site / "junoopt" / "py.typed").exists()
    needs = next(site.glob("*.dist-info/METADATA")).read_text()
    # The two distributions own the same files, so the other would overwrite a user's GPU build.
    assert "Requires-Dist: xgboost<" in needs and "xgboost-cpu" not in needs

    def python(*arguments):
        env = os.environ | {"PYTHONPATH": str(site)}
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True)

    assert str(site) in python("-c", "from junoopt.study.examples import EXAMPLES; print(EXAMPLES)")
    python("-m", "junoopt", "init")
    assert (tmp_path / "studies" / "study.schema.json").exists()
    small = [f"--set=data.{role}_events=300" for role in ("train", "validation")]
    printed = python(
        "-m", "junoopt", "run", "studies/window.yaml", *small, "--set=data.test_events=9"
    )
    assert "models:/window@champion" in printed
    assert "models:/table@champion" in python("-m", "junoopt", "run", "studies/table.yaml")
    assert python("-m", "junoopt", "report", "window")
