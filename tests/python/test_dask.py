import math
import os
import random
import signal

import dask.bag
import lugha
import lugha.dask
import pytest
from distributed import Client, LocalCluster


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def corpus(data, tmp_path):
    words, chance = (data / "harbour.txt").read_text().split(), random.Random(1)
    lines = [" ".join(chance.choices(words, k=chance.randrange(12))) for _ in range(4000)]
    (tmp_path / "corpus.txt").write_bytes("\r\n".join([*lines, *[""] * 20000, "last line"]).encode("utf-8-sig"))
    return tmp_path / "corpus.txt"


@pytest.mark.parametrize("is_killed", [False, True])
def test_the_model_is_that_of_one_machine(client, corpus, tmp_path, is_killed):
    def pass_on(lines):
        # The worker that meets the fifth partition dies, with the shards that it still holds.
        (tmp_path / f"seen-{hash(tuple(lines))}").touch()
        if is_killed and len(list(tmp_path.glob("seen-*"))) >= 5 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return lines

    bag = dask.bag.read_text(corpus, blocksize=12_000).map_partitions(lambda lines: pass_on(list(lines)))
    options = {"order": 3, "prune": [0, 0, 1], "vocabulary_size": 90}
    lugha.dask.estimate(bag, **options).save(tmp_path / "many.lugha")
    lugha.estimate(corpus, **options).save(tmp_path / "one.lugha")
    assert (tmp_path / "many.lugha").read_bytes() == (tmp_path / "one.lugha").read_bytes()
    assert (tmp_path / "killed").exists() == is_killed


def test_scoring_and_selecting(client, corpus, lm):
    assert lugha.dask.score(dask.bag.read_text(corpus, blocksize=40_000), lm).sum().compute() == pytest.approx(
        lm.score_file(corpus).score
    )
    good, bad = "the morning ferry will sail\n", "sail zebra the the\n"
    limit = 1.01 * math.exp(-lm.score(good) / 6)
    bag = dask.bag.from_sequence([bad, good, "\n", good], npartitions=4)
    assert lugha.dask.select(bag, lm, limit).compute() == [good, good]
    assert lugha.dask.select(bag, lm, limit / 1.02).compute() == []
