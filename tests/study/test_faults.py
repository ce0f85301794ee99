import json
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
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
from junoopt.execution.signals import Interrupts
from junoopt.machine import usable_cores

ON_LINUX = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's process controls")
WITH_RAY = pytest.mark.skipif(
    sys.platform != "linux" or usable_cores() < 2, reason="needs Linux, and two cores to start Ray"
)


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


@pytest.fixture
def endless(tmp_path):
    write_events(tmp_path / "events.parquet")
    search = {"method": "random", "minutes": 10, "space": {"model.gamma": {"low": 0, "high": 1}}}
    return [*COMMAND, "run", write_study(tmp_path, "endless", search=search)]


def once_trials_run_on_ray(driver):
    """The driver and all of its processes."""

    def has_a_trial(process):
        with suppress(psutil.Error):
            return "run_on_ray" in " ".join(process.cmdline())

    wait_until(lambda: any(map(has_a_trial, driver.children(recursive=True))), "a trial on Ray")
    return [driver, *driver.children(recursive=True)]


@WITH_RAY
def test_ray_stays_private_and_ends_with_its_driver(endless, tmp_path):
    if not shutil.which("strace") or subprocess.call(["strace", "-o", os.devnull, "true"]):
        pytest.skip("needs strace")
    (long_temp := tmp_path / ("a long name " * 10)).mkdir()
    env = os.environ | {"TMPDIR": str(long_temp), "SLURM_CPUS_PER_TASK": "2"}
    trace = ["strace", "-f", "--seccomp-bpf", "-e", "bind,connect,sendto,sendmmsg", "-o", "trace"]
    tracer = psutil.Popen([*trace, *endless], cwd=tmp_path, env=env)
    try:
        family = once_trials_run_on_ray(tracer)
        (raylet,) = [process for process in family if process.name() == "raylet"]
        assert ",CPU,2," in "," + " ".join(raylet.cmdline()).replace("=", ",")
        assert raylet.environ()["RAY_AUTH_MODE"] == "token"
        folder = Path(raylet.environ()["HOME"])
        assert folder.stat().st_mode & 0o777 == 0o700
        token = raylet.environ()["RAY_AUTH_TOKEN"]
        assert not any(token in " ".join(process.cmdline()) for process in family)
    finally:
        for driver in tracer.children():
            driver.kill()
    tracer.wait(30)  # it lasts as long as any process that the driver started
    assert not folder.exists()
    traced = (tmp_path / "trace").read_text()
    addresses = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]*)"', traced))
    assert addresses and addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}


@WITH_RAY
def test_ctrl_c_in_the_terminal_of_a_busy_machine_leaves_nothing_running(endless, tmp_path):
    keyboard, terminal = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    command = ["setsid", "--ctty", "env", "--default-signal=INT", *endless]
    driver = psutil.Popen(command, cwd=tmp_path, **streams)
    os.close(terminal)
    with ThreadPoolExecutor() as threads, ExitStack() as stack:
        screen = threads.submit(read_until_closed, keyboard)
        stack.callback(lambda: driver.poll() is None and driver.kill())
        family = once_trials_run_on_ray(driver)
        for _ in range(2 * usable_cores()):
            load = stack.enter_context(subprocess.Popen(["sh", "-c", "while :; do :; done"]))
            stack.callback(load.kill)
        os.write(keyboard, b"\x03")
        assert driver.wait(120) == 130
    assert b"Interrupted" in screen.result() and b"Traceback" not in screen.result()
    assert all(map(has_ended, family))
    runs = mlflow_client(tmp_path).search_runs(["1"])
    statuses = {(run.data.tags["junoopt.role"], run.info.status) for run in runs}
    assert statuses - {("trial", "FINISHED")} == {("study", "KILLED")}


def read_until_closed(descriptor):
    text = b""
    with suppress(OSError), os.fdopen(descriptor, "rb", buffering=0) as terminal:
        while more := terminal.read(4096):
            text += more
    return text


@WITH_RAY
def test_a_study_whose_ray_is_killed_says_so(endless, tmp_path):
    driver = psutil.Popen(endless, cwd=tmp_path, stderr=subprocess.PIPE, text=True)
    try:
        family = once_trials_run_on_ray(driver)
        driver.children()[0].kill()
        said = driver.communicate(timeout=120)[1]
    finally:
        if driver.poll() is None:
            driver.kill()
    assert driver.returncode == 1 and "Error: Ray has stopped." in said
    assert all(map(has_ended, family))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_counts_even_if_a_library_hides_it(number):
    steps, before = [], signal.signal(number, signal.SIG_DFL)
    with pytest.raises(KeyboardInterrupt), Interrupts():
        try:
            signal.raise_signal(number)
        except KeyboardInterrupt:
            raise ImportError from None
    with pytest.raises(KeyboardInterrupt), Interrupts() as interrupts, interrupts.deferred():
        signal.raise_signal(number)
        steps.append("ran to its end")
    assert steps and signal.signal(number, before) == signal.SIG_DFL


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
