"""A small process that ends a private Ray instance, and removes its folder, once the driver goes.

After `kill -9` of the driver, Ray's processes could linger, and its folder would stay for good.
It waits for a line or the end of its standard input.
"""

import os
import shutil
import sys
from contextlib import suppress

MARK = "JUNOOPT_RAY_FOLDER"
"""Every process of the instance inherits this variable."""


def _kill_marked(folder: str) -> int:
    import psutil

    killed = 0
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(MARK) == folder and process.pid != os.getpid():
                process.kill()
                killed += 1
    return killed


if __name__ == "__main__":
    sys.stdin.readline()
    while _kill_marked(sys.argv[1]):  # one may have started another meanwhile
        pass
    shutil.rmtree(sys.argv[1], ignore_errors=True)
