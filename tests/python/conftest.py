from pathlib import Path

import lugha
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def data():
    return ROOT / "examples/data"


@pytest.fixture(scope="session")
def fixtures():
    return ROOT / "tests/neural/fixtures"


@pytest.fixture(scope="session")
def lm_path(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("bandari ya mjí") / "harbour.lugha"
    lugha.estimate(data / "harbour.txt").save(path)
    return path


@pytest.fixture
def lm(lm_path):
    return lugha.Model(lm_path)


@pytest.fixture
def ferry(data):
    return np.load(data / "ferry.npy").astype(np.float32)


@pytest.fixture
def spoken():
    return "THE MORNING FERRY WILL SAIL WHEN THE TIDE IS HIGH"
