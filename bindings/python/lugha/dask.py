"""Counting, scoring and filtering a corpus on a Dask cluster.

A corpus is a bag of lines, such as `dask.bag.read_text("corpus/*.txt", blocksize="64MiB")`. Every task is pure, so
Dask repeats the work of a worker that is lost. Models and tokenisers go by path, which every worker must see.
"""

from __future__ import annotations

import itertools
import math
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import dask
import numpy as np
from distributed import as_completed, get_client

from . import _convert as convert
from . import estimation
from .model import Model, where
from .options import EstimateOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _shard(lines: Iterable[str], options: Any) -> bytes | None:
    data = convert.lines(lines)
    if not data.removeprefix("\ufeff".encode()).strip():
        return None
    with tempfile.TemporaryDirectory() as folder:
        text, shard = Path(folder, "partition.txt"), Path(folder, "partition.counts")
        text.write_bytes(data)
        estimation.count(text, shard, **options)
        return shard.read_bytes()


def estimate(corpus: Any, client: Any = None, **options: Unpack[EstimateOptions]) -> Model:
    """The very model that `lugha.estimate` gives from the same text.

    The workers count, a partition at a time. Their shards come to `temporary_folder`, and are merged here.
    """
    client, given = client or get_client(), dict[str, Any](options)
    counting: dict[str, Any] = {name: given[name] for name in ("order", "vocabulary") if name in given}
    if given.get("tokenizer") is not None:
        counting["tokenizer"] = "characters" if given["tokenizer"] == "characters" else where(given["tokenizer"])
    finished = as_completed(
        client.compute([dask.delayed(_shard)(part, counting) for part in corpus.to_delayed()]), loop=client.loop
    )
    with tempfile.TemporaryDirectory(dir=given.get("temporary_folder")) as folder:
        shards: list[Path] = []
        for future in finished:
            if data := future.result():
                shards.append(Path(folder, f"{len(shards)}.counts"))
                shards[-1].write_bytes(data)
            future.release()
        return estimation.estimate_counts(shards, **options)


def _clean(line: str) -> str:
    return line.removeprefix("\ufeff").strip(" \t\r\n")


def _scores(lines: Iterable[str], lm: Model) -> list[float]:
    sentences = list(map(_clean, lines))
    return list(np.where([bool(sentence) for sentence in sentences], lm.score_batch(sentences), 0.0).tolist())


def score(corpus: Any, lm: Model) -> Any:
    """A bag with the score of each line, as a natural logarithm. A blank line scores 0."""
    return corpus.map_partitions(_scores, dask.delayed(lm))


def _kept(lines: Iterable[str], lm: Model, limit: float) -> list[str]:
    lines = [line for line in lines if _clean(line)]
    floors = [-math.log(limit) * (len(lm.encode(_clean(line))) + 1) for line in lines]
    return list(itertools.compress(lines, np.greater_equal(_scores(lines, lm), floors)))


def select(corpus: Any, lm: Model, max_perplexity: float) -> Any:
    """A bag with those lines, as they are, whose perplexity per token is at most `max_perplexity`."""
    return corpus.map_partitions(_kept, dask.delayed(lm), max_perplexity)
