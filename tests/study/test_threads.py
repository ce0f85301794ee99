import os
import subprocess
import sys

import pytest
from support import write_events, write_study

from junoopt import machine as resources

SCRIPT = """
import threadpoolctl, junoopt

def openmp_threads(target, prediction, weight):
    pools = threadpoolctl.ThreadpoolController().select(user_api="openmp").info()
    return max(pool["num_threads"] for pool in pools)

metric = junoopt.Metric.of(openmp_threads, "minimise")
alone, both = (
    junoopt.run("study.yaml", objective=metric, workers=workers, fresh=True).best["validation"]
    for workers in (1, 2)
)
assert (alone.pop("openmp_threads"), both.pop("openmp_threads")) == (1, 2)
assert both == alone
"""


@pytest.mark.skipif(resources.usable_cores() < 2, reason="needs two cores")
def test_a_trial_gets_its_threads_in_a_process_that_started_with_one(tmp_path):
    write_events(tmp_path / "events.parquet", rows=50_000)
    write_study(tmp_path, "study")
    env = os.environ | {"OMP_NUM_THREADS": "1"}
    subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, env=env, check=True)


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/job/step\n",
            {
                "job/cpu.max": "150000 100000",
                "job/step/cpu.max": "max 100000",
                "job/memory.max": "1000000",
            },
        ),
        (
            "4:memory:/job\n3:cpu,cpuacct:/job\n",
            {
                "cpu,cpuacct/job/cpu.cfs_quota_us": "100000",
                "cpu,cpuacct/job/cpu.cfs_period_us": "100000",
                "cpu,cpuacct/cpu.cfs_quota_us": "-1",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
                "memory/job/memory.limit_in_bytes": "1000000",
            },
        ),
    ],
    ids=["v2", "v1"],
)
def test_cgroup_limits_bound_cores_and_memory(tmp_path, monkeypatch, membership, files):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(resources, "CGROUPS", tmp_path)
    monkeypatch.setattr(resources, "MEMBERSHIP", tmp_path / "membership")
    assert (resources.usable_cores(), resources.usable_memory()) == (1, 1_000_000)
