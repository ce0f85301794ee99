from pathlib import Path

import pytest

import junoopt  # noqa: F401  (turns MLflow's telemetry off before any test imports it)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of published sample files, which is kept beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the published sample files are not in ../shared/data")
    return folder
