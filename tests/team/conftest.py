"""`ray start` listens everywhere and reports home, so its tests get a network of their own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
INSIDE = "JUNOOPT_TEST_HAS_OWN_NETWORK"
WRAPPER = ROOT.parent / "shared" / "loopback-only"
UNSHARE = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if not pyfuncitem.get_closest_marker("own_network") or INSIDE in os.environ:
        return None
    wrapper = [str(WRAPPER)] if WRAPPER.exists() else UNSHARE
    if not shutil.which("unshare") or subprocess.run([*wrapper, "true"]).returncode:
        pytest.skip("needs a network namespace: Linux, root and iproute2")
    command = [*wrapper, sys.executable, "-m", "pytest", "-q", pyfuncitem.nodeid]
    inner = subprocess.run(
        command, cwd=ROOT, env=os.environ | {INSIDE: "1"}, capture_output=True, text=True
    )
    assert inner.returncode == 0 and "1 passed" in inner.stdout, inner.stdout + inner.stderr
    return True
