"""How often a 68% interval holds the truth, in each quarter of the test events."""

import tempfile
from typing import Any

import numpy as np
import pandas as pd

import junoopt
from junoopt.report.listing import QUARTERED_BY

ROWS = 200_000


def calorimeter(energy: np.ndarray, noise: float, weight: np.ndarray) -> dict[str, Any]:
    """Skewed errors, whose size varies sixfold with two features, and with the energy."""
    random = np.random.default_rng(1)
    a, b, c = random.uniform(-1, 1, (3, ROWS))
    size = noise * (0.02 + 0.1 / np.sqrt(energy)) * (1 + 2 * a**2) * np.where(b > 0.5, 2, 1)
    charge = energy * (1 + 0.3 * c) * np.exp(size * (random.gamma(4, 0.5, ROWS) - 2))
    table = pd.DataFrame({"charge": charge, "a": a, "b": b, "c": c, "E": energy, "w": weight})
    study = {"features": ["charge", "a", "b", "c"], "data": {"target": "E", "weight": "w"}}
    return {"study": study, "data": table}


def problems() -> dict[str, dict[str, Any]]:
    random = np.random.default_rng(0)
    sizes = {"train_events": 50_000, "validation_events": 20_000, "test_events": 3000}
    steep, weight = 10 ** random.uniform(0, 3, ROWS), random.exponential(size=ROWS)
    flat = random.uniform(20, 100, ROWS)
    return {
        "JUNO energies": {"study": {"data": {"source": "simulation"} | sizes}},
        "a weighted table": calorimeter(flat, 0.2, weight),
        "the same, with a steep spectrum": calorimeter(steep, 1, weight * steep**-0.7),
        "the same, with large errors": calorimeter(flat, 8, weight),
    }


if __name__ == "__main__":
    for name, arguments in problems().items():
        with tempfile.TemporaryDirectory() as scratch:
            settings = {"name": "intervals", "model.quantiles": [0.16, 0.84]}
            best = junoopt.run(**arguments, set=settings, workspace=scratch).best
        (found,) = best["coverage"]
        cells = [" ".join(f"{100 * it['share']:.1f}" for it in found[key]) for key in QUARTERED_BY]
        error = 100 * max(it["error"] for key in QUARTERED_BY for it in found[key])
        print(
            f"| {name} | {' | '.join(cells)} | {error:.1f} | {best['test']['rmse']:.3g} |",
            flush=True,
        )
