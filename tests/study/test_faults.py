import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from support import (
    COMMAND,
    junoopt,
    mlflow_client,
    scores,
    summaries,
    wait_until,
    write_events,
    write_study,
)

from benchmarks.faults import disturb

ON_LINUX = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's process controls")


@ON_LINUX
def test_studies_end_whole_after_random_kills(tmp_path):
    assert disturb(tmp_path, kills=6, seed=1, kills_for_a_study=2).total() == 6


@ON_LINUX
def test_a_full_disk_is_named_and_the_study_goes_on_later(finished, tmp_path):
    if not shutil.which("unshare") or subprocess.call(["unshare", "--mount", "true"]):
        pytest.skip("needs root, to mount a small disk")
    (tmp_path / "disk").mkdir()
    script = """
        mount -t tmpfs -o size=1700k tmpfs disk
        "$@" 2>full.log; echo $? >status
        mount -o remount,size=200m disk
        "$@" >result.json && cp -r disk kept
    """
    command = [*COMMAND, "run", finished / "greedy.yaml", "--workspace", "disk", "--json"]
    subprocess.run(
        ["unshare", "--mount", "sh", "-c", script, "sh", *command], cwd=tmp_path, check=True
    )
    said = (tmp_path / "full.log").read_text()
    assert (tmp_path / "status").read_text() == "1\n"
    assert ("No space left" in said or "disk is full" in said) and "Traceback" not in said
    summary = json.loads((tmp_path / "result.json").read_text())
    assert scores(summary) == scores(summaries("show", "greedy", cwd=finished)["greedy"])
    runs = mlflow_client(tmp_path / "kept").search_runs([summary["experiment_id"]])
    assert [run.info.status for run in runs] == ["FINISHED"] * (len(summary["trials"]) + 1)


@ON_LINUX
def test_ray_stays_private_and_within_the_allocation(tmp_path):
    write_events(tmp_path / "events.parquet")
    search = {"method": "random", "minutes": 10, "space": {"model.gamma": {"low": 0, "high": 1}}}
    study = write_study(tmp_path, "endless", search=search)
    long_temp = tmp_path / ("a long name " * 10)
    long_temp.mkdir()
    env = os.environ | {"TMPDIR": str(long_temp), "SLURM_CPUS_PER_TASK": "1"}
    driver = psutil.Popen([*COMMAND, "run", study], cwd=tmp_path, env=env)
    try:
        wait_until(lambda: summaries("list", cwd=tmp_path).get("endless", {}).get("best"), "trials")
        family = [driver, *driver.children(recursive=True)]
        sockets = [item for process in family for item in process.net_connections()]
        addresses = {end.ip for item in sockets for end in (item.laddr, item.raddr) if end}
        assert addresses and addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
        (raylet,) = [process for process in family if process.name() == "raylet"]
        assert ",CPU,1," in "," + " ".join(raylet.cmdline()).replace("=", ",")
        assert raylet.environ()["RAY_AUTH_MODE"] == "token"
        folder = Path(raylet.environ()["HOME"])
        assert folder.stat().st_mode & 0o777 == 0o700
        token = raylet.environ()["RAY_AUTH_TOKEN"]
        assert not any(token in " ".join(process.cmdline()) for process in family)
    finally:
        driver.kill()
        driver.wait()
    wait_until(lambda: all(map(has_ended, family)), "Ray to follow its driver", 10)
    assert not folder.exists()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="this machine may have a GPU")
def test_cuda_without_a_gpu_is_a_clear_error(tmp_path):
    write_events(tmp_path / "events.parquet")
    study = write_study(tmp_path, "gpu", model={"device": "cuda"})
    assert "cuda needs a GPU" in junoopt("run", study, cwd=tmp_path, status=2).stderr
