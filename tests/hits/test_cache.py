import errno
import os
import shutil
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from junoopt.data import cache as cache_module
from junoopt.data.cache import Cache
from junoopt.errors import InputError, StudyError
from junoopt.io.atomic import DRAFT_PREFIX
from junoopt.io.parallel import in_threads
from junoopt.io.paths import Location

WHOLE = np.arange(3 * 500, dtype=np.float32).reshape(3, 500)


def table_in(folder):
    return Cache(folder).table("key", "numbers", ("a", "b", "c"), "<f4")


@pytest.mark.parametrize("seed", range(10))
def test_blocks_in_any_order_and_overlap_give_the_table(tmp_path, seed):
    random, table, is_stored = np.random.default_rng(seed), table_in(tmp_path), np.zeros(500, bool)
    for _ in range(60):
        start = int(random.integers(-20, 499))
        start, stop = max(start, 0), min(max(start, 0) + int(random.integers(1, 40)), 500)
        table.add(start, WHOLE[:, start:stop])
        is_stored[start:stop] = True
        if prefix := int(np.append(is_stored, False).argmin()) * (random.random() < 0.2):
            np.testing.assert_array_equal(table.read(prefix), WHOLE[:, :prefix])
    gaps = table.gaps(500)
    assert [at for gap in gaps for at in range(*gap)] == np.flatnonzero(~is_stored).tolist()
    assert table.events() == is_stored.sum()
    for start, stop in gaps:
        table.add(start, WHOLE[:, start:stop])
    np.testing.assert_array_equal(table.read(500), WHOLE)
    assert [file.name for file in table.folder.glob("*-*")] == ["0-500"]


def test_a_block_cut_short_counts_as_missing_and_leftovers_go(tmp_path):
    table = table_in(tmp_path)
    table.add(0, WHOLE[:, :100])
    table.add(100, WHOLE[:, 100:])
    os.truncate(table.folder / "0-100", 40)
    (table.folder / f"{DRAFT_PREFIX}x").mkdir()
    assert table.gaps(500) == [(0, 100)]
    with pytest.raises(StudyError, match="Run this again"):
        table.read(500)
    table.add(0, WHOLE[:, :100])
    np.testing.assert_array_equal(table.read(500), WHOLE)
    assert not list(table.folder.glob(f"{DRAFT_PREFIX}*"))


def test_a_write_that_runs_out_of_room_loses_nothing(tmp_path):
    resource = pytest.importorskip("resource")
    table, limits = table_in(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    table.add(0, WHOLE[:, :250])
    table.add(250, WHOLE[:, 250:])
    resource.setrlimit(resource.RLIMIT_FSIZE, (4000, limits[1]))
    try:
        with pytest.raises(OSError, match=os.strerror(errno.EFBIG)):
            table.read(500)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert sorted(file.name for file in table.folder.glob("*-*")) == ["0-250", "250-500"]
    np.testing.assert_array_equal(table.read(500), WHOLE)


FILLER = """
import sys, pathlib, numpy as np
from junoopt.data.cache import Cache
table = Cache(pathlib.Path(sys.argv[1])).table("key", "numbers", ("a", "b", "c"), "<f4")
whole, step = np.arange(1500, dtype=np.float32).reshape(3, 500), int(sys.argv[2])
print(flush=True)
while True:
    for start in range(0, 500, step):
        table.add(start, whole[:, start : start + step])
        stop = min(start + step, 500)
        assert np.array_equal(table.read(stop), whole[:, :stop])
"""


def test_processes_share_a_table_and_may_be_killed(tmp_path):
    commands = [[sys.executable, "-c", FILLER, tmp_path, str(step)] for step in (3, 7)]
    fillers = [subprocess.Popen(command, stdout=subprocess.PIPE) for command in commands]
    for filler in fillers:
        filler.stdout.readline()
    time.sleep(0.5)
    for filler in fillers:
        filler.kill()
        filler.communicate()
    assert [filler.returncode for filler in fillers] == [-signal.SIGKILL] * 2
    table = table_in(tmp_path)
    for start, stop in table.gaps(500):
        table.add(start, WHOLE[:, start:stop])
    np.testing.assert_array_equal(table.read(500), WHOLE)


def test_entries_are_listed_after_a_move_and_cleared(tmp_path):
    table_in(tmp_path / "old").add(0, WHOLE)
    cache = Cache(shutil.move(tmp_path / "old", tmp_path / "new"))
    [entry] = cache.entries()
    assert (entry.description, entry.events) == ("numbers", 500)
    assert WHOLE.nbytes <= entry.bytes < WHOLE.nbytes + 200
    cache.clear()
    assert cache.entries() == []
    Cache(tmp_path / "never made").clear()


@pytest.mark.parametrize("settled_ns", [cache_module.SETTLED_NS, 0])
def test_a_digest_follows_content_even_if_size_and_mtime_stay(tmp_path, monkeypatch, settled_ns):
    monkeypatch.setattr(cache_module, "SETTLED_NS", settled_ns)
    cache, file, copy = Cache(tmp_path / "cache"), tmp_path / "a", tmp_path / "b"
    file.write_text("one")
    copy.write_text("one")
    first, status = cache.digest(Location(file)), file.stat()
    assert first == cache.digest(Location(file)) == cache.digest(Location(copy))
    time.sleep(0 if settled_ns else 0.02)
    file.write_text("two")
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert cache.digest(Location(file)) != first
    with pytest.raises(InputError, match="no such file"):
        cache.digest(Location(tmp_path / "c"))


def test_threads_keep_order_and_few_tasks_in_flight():
    started, lock = [], threading.Lock()

    def task(number):
        with lock:
            started.append(number)
        time.sleep(0.001 * (number % 3))
        return number

    for expected, result in enumerate(in_threads(2)(task, ((number,) for number in range(30)))):
        assert result == expected
        assert len(started) <= expected + 4
    assert len(started) == 30
