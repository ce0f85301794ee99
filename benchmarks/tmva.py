"""Published samples through `junoopt run`, and TMVA's BDT on the same events and features.

    python -m benchmarks.tmva [FOLDER]

FOLDER holds higgs/Higgs_data.root and magic/magic04.data; the default is ../shared/data.
Neither side is tuned: junoopt has its default model, and TMVA as many cuts as that has bins.
TMVA needs ROOT's `root` on PATH.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import uproot

from benchmarks.harness import report, row, seconds
from benchmarks.running import dataset_of, run_from_nothing
from junoopt.data.dataset import Dataset, concatenate
from junoopt.spec.settings import resolve

HERE = Path(__file__).resolve().parent
BDT = (
    "!H:!V:BoostType=Grad:NTrees=400:MaxDepth=5:Shrinkage=0.05:MinNodeSize=2.5%:nCuts=255:"
    "UseBaggedBoost:BaggedSampleFraction=0.5"
)
SPLITS = 10
MAGIC_HEADER = "fLength fWidth fSize fConc fConc1 fAsym fM3Long fM3Trans fAlpha fDist class"
DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def write_for_tmva(dataset: Dataset, path: Path) -> None:
    with uproot.recreate(path) as file:
        # TMVA needs no validation events, so it learns from them too.
        train = concatenate([dataset.train, dataset.validation])
        for role, sample in (("train", train), ("test", dataset.test)):
            for label, name in enumerate(("background", "signal")):
                inputs = sample.take(sample.target == label).inputs.values()
                columns = {f"v{number}": column for number, column in enumerate(inputs)}
                file.mktree(f"{role}_{name}", dict.fromkeys(columns, "float32")).extend(columns)


def run_tmva(folder: Path, options: str) -> tuple[float, float, float]:
    """The whole command's seconds, the fit's, and the test AUC."""
    command = ["root", "-l", "-b", "-q", f'{HERE / "tmva.C"}("events.root", "{options}")']
    log = folder / "tmva.log"
    with log.open("w") as output:
        whole = seconds(partial(subprocess.run, command, cwd=folder, stdout=output, check=True))
    [(fitting, auc)] = re.findall(r"RESULT (\S+) (\S+)", log.read_text())
    return whole, float(fitting), float(auc)


def measure(name: str, data: dict, features: str, folder: Path) -> None:
    runs = []
    for seed in range(SPLITS):
        study = {"task": "classification", "seed": seed, "features": [features]}
        study["data"] = data | {"source": "table"}
        whole, (result,) = run_from_nothing(folder, study)
        write_for_tmva(
            dataset_of(resolve(study, folder / "study.yaml"), folder), folder / "events.root"
        )
        best = result["best"]
        runs.append([(whole, best["fit_seconds"], best["test"]["auc"]), run_tmva(folder, BDT)])
    wholes, fits, (own, theirs) = np.transpose(runs)
    gain = own - theirs
    difference = f"{gain.mean():+.4f} ± {gain.std(ddof=1) / SPLITS**0.5:.4f}"
    cells = f"{own.mean():.4f}", f"{theirs.mean():.4f}", difference
    row(f"{name}: mean test AUC", "TMVA", *cells, "no lower", gain.mean() >= 0)
    report(f"{name}: the fit", "TMVA", *fits.tolist(), 2)
    report(f"{name}: the whole command", "TMVA", *wholes.tolist(), 2)


def main(data: Path = DATA) -> None:
    higgs, magic = data.resolve() / "higgs/Higgs_data.root", data.resolve() / "magic/magic04.data"
    if not (higgs.is_file() and magic.is_file() and shutil.which("root")):
        print(f"Left out: this benchmark needs {higgs}, {magic} and `root`.", file=sys.stderr)
        return
    trees = {"signal": f"{higgs}:sig_tree", "background": f"{higgs}:bkg_tree"}
    images = {"train": str(magic), "columns": MAGIC_HEADER.split(), "target": 'class == "g"'}
    for name, own, features in [("HIGGS", trees, "m_*"), ("MAGIC", images, "f*")]:
        with tempfile.TemporaryDirectory() as folder:
            measure(name, own, features, Path(folder))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
