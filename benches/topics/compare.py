"""Trains LDA with Lugha and with tomotopy on the same words, and scores both models with one evaluator."""

import argparse
import gzip
import json
import os
import subprocess
import time
from collections import Counter
from pathlib import Path

import numpy as np
import tomotopy

LUGHA = "target/release/lugha"
WORK = Path("target/bench/topics")
TOPICS, ITERATIONS = 90, 300

Documents = list[list[str]]
# p(word | topic) as [words, topics], and alpha.
Model = tuple[np.ndarray, np.ndarray]


def news() -> tuple[dict[str, Documents], dict[str, int]]:
    """The three parts, with only the training words that occur twice and are no stop words; and those, numbered."""
    folder = Path(os.environ["LUGHA_TEST_DATA"]) / "topics"
    stop_words = set((folder / "id-stopwords/tala.txt").read_text().replace("-", " ").split())
    texts = {
        part: gzip.decompress((folder / f"id-news/{part}.txt.gz").read_bytes()) for part in ("train", "dev", "test")
    }
    parts = {part: [block.split() for block in text.decode().split("\n\n")] for part, text in texts.items()}
    counts = Counter(word for document in parts["train"] for word in document)
    kept = [word for word, count in counts.items() if count > 1 and word not in stop_words and word.isalnum()]
    numbers = {word: number for number, word in enumerate(kept)}
    known = {
        part: [[word for word in old if word in numbers] for old in documents] for part, documents in parts.items()
    }
    return {part: [document for document in documents if document] for part, documents in known.items()}, numbers


def perplexity(model: Model, documents: Documents, numbers: dict[str, int]) -> float:
    """Document completion: a mixture is fitted to every other word of a document, and the rest are scored."""
    words, alpha = model
    assert np.allclose(words.sum(axis=0), 1, atol=1e-3)
    logarithms = []
    for document in documents:
        rows = words[[numbers[word] for word in document]]
        seen, mixture = rows[::2], alpha / alpha.sum()
        for _ in range(100):
            counts = alpha + mixture * (seen.T @ (1 / (seen @ mixture)))
            mixture = counts / counts.sum()
        logarithms.append(np.log(rows[1::2] @ mixture))
    return float(np.exp(-np.concatenate(logarithms).mean()))


def lugha(documents: Documents, numbers: dict[str, int], *options: object) -> tuple[float, Model]:
    """The seconds of the whole command, reading and writing included, and its model."""
    text, path = WORK / "documents.txt", WORK / "topics.lugha"
    text.write_text("".join(" ".join(document) + "\n" for document in documents), encoding="utf-8")
    command = [LUGHA, "-q", "topics", "train", text, "--lines", 1, "--min-count", 1, "--measure-every", 0, "-o", path]
    start = time.perf_counter()
    subprocess.run(list(map(str, [*command, *options])), check=True)
    seconds = time.perf_counter() - start
    shown = subprocess.check_output([LUGHA, "topics", "show", str(path), "--json", "--words", str(len(numbers))])
    topics = json.loads(shown)["topics"]
    words = np.zeros((len(numbers), len(topics)))
    for column, topic in zip(words.T, topics, strict=True):
        column[[numbers[word] for word, _ in topic["words"]]] = [probability for _, probability in topic["words"]]
        # The words that a topic was never given share what is left.
        column[column == 0] = max(1 - column.sum(), 0) / max(int(np.count_nonzero(column == 0)), 1)
    return seconds, (words, np.array([topic["alpha"] for topic in topics]))


def peer(documents: Documents, numbers: dict[str, int], threads: int) -> tuple[float, Model]:
    """The seconds of sampling alone, and the model. Its defaults are Lugha's: alpha 0.1 and fitted, beta 0.01."""
    model = tomotopy.LDAModel(k=TOPICS, seed=1)
    for document in documents:
        model.add_doc(document)
    model.train(0, workers=threads)
    start = time.perf_counter()
    model.train(ITERATIONS, workers=threads)
    seconds = time.perf_counter() - start
    words = np.zeros((len(numbers), TOPICS))
    words[[numbers[word] for word in model.used_vocabs]] = np.array([*map(model.get_topic_word_dist, range(TOPICS))]).T
    return seconds, (words, np.array(model.alpha, dtype=float))


def race(thread_counts: list[int], iteration_counts: list[int]) -> None:
    parts, numbers = news()
    size = sum(map(len, parts["train"]))
    print(f"{size} words in {len(parts['train'])} documents; tomotopy {tomotopy.__version__} with {tomotopy.isa}")
    print("Target: 4 times tomotopy's speed, with a perplexity no higher.")

    def report(name: str, threads: int, iterations: int, run: tuple[float, Model], peer_seconds: float) -> None:
        seconds, model = run
        dev, test = (perplexity(model, parts[part], numbers) for part in ("dev", "test"))
        print(
            f"{name:8} threads {threads}, {iterations:3} iterations: {seconds:6.1f} s, "
            f"{size * iterations / seconds / 1e6:4.1f} M words/s, {peer_seconds / seconds:4.1f} times as fast; "
            f"perplexity {dev:.1f} on dev, {test:.1f} on test",
            flush=True,
        )

    for threads in thread_counts:
        theirs = peer(parts["train"], numbers, threads)
        report("tomotopy", threads, ITERATIONS, theirs, theirs[0])
        for iterations in iteration_counts:
            ours = lugha(parts["train"], numbers, "--topics", TOPICS, "--iterations", iterations, "--threads", threads)
            report("Lugha", threads, iterations, ours, theirs[0])


def planted() -> None:
    random, topics, size = np.random.default_rng(1), 20, 2000
    truth = random.dirichlet(np.full(size, 0.02), topics)
    mixtures = random.dirichlet(np.full(topics, 0.1), 3000)
    drawn = [random.choice(size, 100, p=mixture @ truth) for mixture in mixtures]
    used = np.unique(drawn)
    numbers = {f"w{word}": number for number, word in enumerate(used)}
    _, (words, _) = lugha([[f"w{word}" for word in document] for document in drawn], numbers, "--topics", topics)
    overlaps = np.minimum(truth[:, used, None], words[None]).sum(axis=1).max(axis=1)
    print(
        f"Planted topics: {np.count_nonzero(overlaps > 0.9)} of {topics} are recovered, sharing over 90% of their "
        f"probability with a trained one; the median shares {np.median(overlaps):.1%}, the worst {overlaps.min():.1%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, nargs="*", default=[1, 2], help="the thread counts to time")
    parser.add_argument("--iterations", type=int, nargs="+", default=[ITERATIONS], help="Lugha's; tomotopy has 300")
    arguments = parser.parse_args()
    WORK.mkdir(parents=True, exist_ok=True)
    planted()
    if arguments.threads:
        race(arguments.threads, arguments.iterations)


if __name__ == "__main__":
    main()
