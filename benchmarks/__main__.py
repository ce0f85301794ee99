"""python -m benchmarks [NAME...]: the figures of docs/performance.md, or some of its parts."""

import subprocess
import sys

NAMES = (
    *("campaign", "trials", "selection", "commands", "simulation", "features", "hit_files"),
    *("tables", "beyond_memory", "trees", "tmva", "cross_validation", "flatness", "prediction"),
    *("reader", "bookkeeping", "vertex_fit", "intervals", "sizes", "pruning", "searches"),
)

print("| work | peer | junoopt | peer | ratio (range) | target |\n|-|-|-|-|-|-|", flush=True)
# Each in its own process, so that none inherits another's threads or memory.
statuses = [
    subprocess.call([sys.executable, "-m", f"benchmarks.{name}"]) for name in sys.argv[1:] or NAMES
]
sys.exit(any(statuses))
