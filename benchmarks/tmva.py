"""Published samples through `junoopt run`, and TMVA's BDT on the same events and features.

    python -m benchmarks.tmva [FOLDER]

FOLDER holds higgs/Higgs_data.root and magic/magic04.data; the default is ../shared/data.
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
from sklearn.metrics import roc_auc_score

from benchmarks.harness import report, row, seconds
from benchmarks.trees import time_and_auc
from junoopt.data.cache import Cache
from junoopt.data.dataset import Dataset
from junoopt.data.sources import load_dataset
from junoopt.learners.fitting import Job
from junoopt.learners.learning import fit
from junoopt.runtime.parts import predict_parts
from junoopt.spec.reading import read_mapping
from junoopt.spec.settings import resolve, with_values

HERE = Path(__file__).resolve().parent
COMMON = "!H:!V:UseBaggedBoost:BaggedSampleFraction=0.5:MinNodeSize=2.5%:nCuts=20"
QUICK = {"n_estimators": 100, "max_depth": 4, "learning_rate": 0.1, "early_stopping_rounds": None}
MATCHES = {
    "the tutorial's AdaBoost": (
        f"{COMMON}:NTrees=200:MaxDepth=2:BoostType=AdaBoost:AdaBoostBeta=0.5",
        {"model": QUICK},
    ),
    "gradient boosting": (f"{COMMON}:NTrees=400:MaxDepth=5:BoostType=Grad:Shrinkage=0.05", {}),
}
"""TMVA's options, and what changes in our study: a small model meets a small one."""
REPEATS = 3


def write_for_tmva(dataset: Dataset, path: Path) -> None:
    with uproot.recreate(path) as file:
        for role, sample in (("train", dataset.train), ("test", dataset.test)):
            for label, name in enumerate(("background", "signal")):
                inputs = sample.take(sample.target == label).inputs.values()
                # TMVA refuses missing values. MAGIC's are densities at zero width, so the highest.
                filled = (np.nan_to_num(column, nan=np.nanmax(column)) for column in inputs)
                columns = {f"v{number}": column for number, column in enumerate(filled)}
                file.mktree(f"{role}_{name}", dict.fromkeys(columns, "float32")).extend(columns)


def run_tmva(folder: Path, options: str) -> tuple[float, float, float]:
    """The whole command's seconds, the fit's, and the test AUC."""
    command = ["root", "-l", "-b", "-q", f'{HERE / "tmva.C"}("events.root", "{options}")']
    log = folder / "tmva.log"
    with log.open("w") as output:
        whole = seconds(partial(subprocess.run, command, cwd=folder, stdout=output, check=True))
    [(fitting, auc)] = re.findall(r"RESULT (\S+) (\S+)", log.read_text())
    return whole, float(fitting), float(auc)


def measure(name: str, files: dict[str, str], target: float, folder: Path) -> None:
    file = HERE / "studies" / f"{name}.yaml"
    options = [f"--set={key}={value}" for key, value in files.items()]
    runs = [time_and_auc(folder, file, *options) for _ in range(REPEATS)]
    wholes, auc = [taken for taken, _ in runs], runs[0][1]
    given = with_values(read_mapping(file), files)
    columns_alone = f"--set=features=[{given['features'][0]}]"
    _, plain_auc = time_and_auc(folder, file, *options, columns_alone)
    for work, found in (("the columns alone", plain_auc), ("with derived features", auc)):
        row(f"{name}, {work}: test AUC", "", f"{found:.4f}", "", "", str(target), found >= target)
    if not shutil.which("root"):
        print(f"{name}: TMVA is left out, as `root` is not on PATH.", file=sys.stderr)
        return

    data = load_dataset(resolve(given, file), Cache(folder / "cache"))
    write_for_tmva(data, folder / "events.root")
    job = Job("classification", data.features, data.train, data.validation)  # one thread, as TMVA
    for method, (settings, model) in MATCHES.items():
        our_fit = partial(fit, resolve(given | model, file).model, job)
        scores = predict_parts(our_fit().parts, data.test.inputs, threads=1)
        auc = roc_auc_score(data.test.target, scores)
        runs = [(seconds(our_fit), *run_tmva(folder, settings)) for _ in range(REPEATS)]
        fits, their_wholes, their_fits, (their_auc, *_) = map(list, zip(*runs, strict=True))
        peer = f"TMVA, {method}"
        cells = f"{auc:.4f}", f"{their_auc:.4f}", f"{auc - their_auc:+.4f}"
        row(f"{name}: test AUC", peer, *cells, "no lower", auc >= their_auc)
        report(f"{name}: the fit", peer, fits, their_fits, 2)
        if not model:
            report(f"{name}: the whole command", peer, wholes, their_wholes, 2)


def higgs_by_first_rows(higgs: Path, folder: Path) -> None:
    """Another split of the same sizes, as the AUC of 6,000 test events moves by about 0.006."""
    for label, tree in enumerate(("bkg_tree", "sig_tree")):
        masses = uproot.open({higgs: tree}).arrays(library="pd", filter_name="m_*")
        for role, rows in (("train", slice(7000)), ("test", slice(7000, None))):
            masses[rows].assign(label=label).to_parquet(folder / f"{role}-{label}.parquet")
    data = {role: f"{role}-*.parquet" for role in ("train", "test")}
    data |= {"source": "table", "target": "label", "validation_fraction": 0.05}
    study = read_mapping(HERE / "studies" / "higgs.yaml") | {"data": data, "features": ["m_*"]}
    _, auc = time_and_auc(folder, study)
    work = "higgs, the columns alone, each class's first 7,000 rows train: test AUC"
    row(work, "", f"{auc:.4f}", "", "", "0.775", auc >= 0.775)


def main(data: Path = HERE.parents[1] / "shared" / "data") -> None:
    higgs, magic = data.resolve() / "higgs/Higgs_data.root", data.resolve() / "magic/magic04.data"
    if not (higgs.is_file() and magic.is_file()):
        print(f"Left out: this benchmark needs {higgs} and {magic}.", file=sys.stderr)
        return
    with tempfile.TemporaryDirectory() as folder:
        higgs_by_first_rows(higgs, Path(folder))
    for name, files, target in [
        (
            "higgs",
            {"data.signal": f"{higgs}:sig_tree", "data.background": f"{higgs}:bkg_tree"},
            0.775,
        ),
        ("magic", {"data.train": str(magic)}, 0.93),
    ]:
        with tempfile.TemporaryDirectory() as folder:
            measure(name, files, target, Path(folder))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
