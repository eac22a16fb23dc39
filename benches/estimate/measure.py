"""Measures bounded estimation, mixing and pruning beside their peers, and prints the figures with their targets."""

import filecmp
import gzip
import json
import lzma
import math
import os
import subprocess
import sys
import time
from array import array
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

LUGHA, PEERS, DATA, WORK = (Path(argument).resolve() for argument in sys.argv[1:5])
TEXT = DATA / "text"


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def run(*command: object) -> str:
    outcome = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8", check=False)
    if outcome.returncode:
        sys.exit(f"{command[0]} failed:\n{outcome.stderr}")
    return outcome.stdout


def timed(*command: object) -> Cost:
    """Runs under GNU time, for a direct child would start with this process's peak memory."""
    start = time.perf_counter()
    run("/usr/bin/time", "-f", "%M", "-o", "peak", *command)
    return Cost(time.perf_counter() - start, int(Path("peak").read_text()) * 1024 / 1e6)


def build(text: str, model: str, *options: str) -> Cost:
    return timed(LUGHA, "ngram", "build", text, "--order", 5, "-o", model, *options)


def ngrams(model: str) -> int:
    return sum(json.loads(run(LUGHA, "info", "--json", model))["metadata"]["counts"])


def show(what: str, figure: str, target: str = "") -> None:
    print(f"{what:<58}{figure}{f'   (target {target})' if target else ''}", flush=True)


def remove(*names: str) -> None:
    for name in names:
        Path(name).unlink()


@cache
def novels() -> int:
    """Writes novels.txt, and gives its number of words."""
    text = gzip.decompress((TEXT / "en-novels/train.txt.gz").read_bytes())
    text += lzma.decompress((TEXT / "en-novels/more.txt.xz").read_bytes())
    Path("novels.txt").write_bytes(text)
    return sum(len(line.split()) for line in text.splitlines())


def bounded() -> None:
    words = novels()
    for layout in ["compact", "fast"]:
        ours = build("novels.txt", "bounded.lugha", "--memory", "256M", "--layout", layout)
        free = build("novels.txt", "free.lugha", "--layout", layout)
        show(f"{layout}, --memory 256M", f"{ours.seconds:.1f} s, {ours.megabytes:.0f} MB", "320 MB")
        show(f"{layout}, in memory", f"{free.seconds:.1f} s, {free.megabytes:.0f} MB")
        show("  the same bytes", str(filecmp.cmp("bounded.lugha", "free.lugha", shallow=False)), "True")
    show("words, and n-grams", f"{words:,}, {ngrams('free.lugha'):,}")
    remove("bounded.lugha", "free.lugha")
    kenlm = PEERS / "kenlm/bin"
    first = timed(kenlm / "lmplz", "-o", 5, "-S", "256M", "-T", ".", "--text", "novels.txt", "--arpa", "theirs.arpa")
    second = timed(kenlm / "build_binary", "probing", "theirs.arpa", "theirs.bin")
    remove("theirs.arpa", "theirs.bin")
    show("lmplz -S 256M", f"{first.seconds:.1f} s, {first.megabytes:.0f} MB")
    show("build_binary probing, which takes no budget", f"{second.seconds:.1f} s, {second.megabytes:.0f} MB")
    show("times as fast", f"{(first.seconds + second.seconds) / ours.seconds:.1f}", "2")


def write_tenfold() -> None:
    """Ten versions of the novels that share almost no n-gram. Each swaps every word for another of nearly the same
    frequency, and has its own rarest quarter of the words, so the vocabulary grows about as real text's does."""
    lines = Path("novels.txt").read_bytes().splitlines()
    ranked = [word for word, _ in Counter(word for line in lines for word in line.split()).most_common()]
    ranks = {word: rank for rank, word in enumerate([*ranked, b"\n"])}
    tokens = array("I", (ranks[word] for line in lines for word in [*line.split(), b"\n"]))
    with Path("tenfold.txt").open("wb") as out:
        for version in range(10):
            swapped = [ranked[(rank - rank % 10 + (rank + version) % 10) % len(ranked)] for rank in range(len(ranked))]
            rare = len(ranked) * 3 // 4
            names = [*swapped[:rare], *(word + b"%d" % version for word in swapped[rare:]), b"\n"]
            for start in range(0, len(tokens), 1 << 20):
                out.write(b" ".join(map(names.__getitem__, tokens[start : start + (1 << 20)])) + b" ")


def tenfold() -> None:
    words = novels()
    write_tenfold()
    os.sync()
    once = build("novels.txt", "bounded.lugha", "--memory", "256M")
    large = build("tenfold.txt", "tenfold.lugha", "--memory", "256M")
    show("ten times the text: words, and n-grams", f"{10 * words:,}, {ngrams('tenfold.lugha'):,}")
    remove("tenfold.txt", "tenfold.lugha", "bounded.lugha")
    show("  --memory 256M", f"{large.seconds:.1f} s, {large.megabytes:.0f} MB", "320 MB")
    show(
        f"  time per word, against {once.seconds:.1f} s for the novels",
        f"{large.seconds / once.seconds / 10:.2f}",
        "1.5",
    )


def worst_sum(arpa: str) -> float:
    """How far from one the sum after any context is, worked out from the ARPA file alone."""
    backoffs: dict[tuple[str, ...], float] = {}
    listed: dict[tuple[str, ...], dict[str, float]] = defaultdict(dict)
    for line in Path(arpa).read_text(encoding="utf-8").split("\n"):
        if "\t" in line:
            score, words, *backoff = line.split("\t")
            ngram = tuple(words.split(" "))
            listed[ngram[:-1]][ngram[-1]] = 10 ** float(score)
            if backoff:
                backoffs[ngram] = 10 ** float(backoff[0])

    def probability(context: tuple[str, ...], word: str) -> float:
        found = listed.get(context, {}).get(word)
        return backoffs.get(context, 1) * probability(context[1:], word) if found is None else found

    @cache
    def total(context: tuple[str, ...]) -> float:
        own = listed.get(context, {})
        rest = total(context[1:]) - sum(probability(context[1:], word) for word in own) if context else 0
        return sum(own.values()) + backoffs.get(context, 1) * rest

    return max(abs(total(context) - 1) for context in [(), *backoffs])


def probabilities(model: str, text: str) -> list[float]:
    """Each token's probability, and zero for a word that the model lacks."""
    scores = (
        line.split("\t") for line in run(LUGHA, "score", "--lm", model, text, "--per", "token").split("\n") if line
    )
    return [0 if token == "<unk>" else 10 ** float(score) for score, token in scores]


def mix_pair(name: str, general: str, special: str, order: int) -> None:
    """The special text's last fifth is held out: half to fit the weights, and half to test."""
    lines = [line + "\n" for line in special.split("\n") if line.strip()]
    tenth = len(lines) // 10
    parts = {
        "general": [general],
        "special": lines[: -2 * tenth],
        "dev": lines[-2 * tenth : -tenth],
        "test": lines[-tenth:],
    }
    for part, text in parts.items():
        Path(f"{part}.txt").write_text("".join(text), encoding="utf-8")
    models = ["general.lugha", "special.lugha"]
    for model in models:
        run(LUGHA, "ngram", "build", model.replace(".lugha", ".txt"), "--order", order, "-o", model)
    cost = timed(LUGHA, "ngram", "mix", *models, "--dev", "dev.txt", "-o", "mixed.lugha")

    def pairs(text: str) -> list[tuple[float, float]]:
        return [pair for pair in zip(*(probabilities(model, text) for model in models), strict=True) if any(pair)]

    weight, dev = 0.5, pairs("dev.txt")
    for _ in range(100):
        weight = sum(weight * a / (weight * a + (1 - weight) * b) for a, b in dev) / len(dev)
    exact = [weight * a + (1 - weight) * b for a, b in pairs("test.txt")]
    static = [probability for probability in probabilities("mixed.lugha", "test.txt") if probability]
    assert len(static) == len(exact)
    ours, theirs = (math.exp(-sum(map(math.log, scores)) / len(exact)) for scores in [static, exact])
    count = ngrams("mixed.lugha")
    show(f"mixing {name}", f"{count:,} n-grams, {cost.seconds:.1f} s, {cost.megabytes:.0f} MB, weight {weight:.3f}")
    show("  perplexity, and the exact mixture's", f"{ours:.2f}, {theirs:.2f}: {ours / theirs - 1:+.2%}", "2%")
    if count < 2_000_000:
        run(LUGHA, "ngram", "convert", "mixed.lugha", "-o", "mixed.arpa")
        show("  worst error in a context's sum", f"{worst_sum('mixed.arpa'):.1e}")


def mix() -> None:
    def read(path: str) -> str:
        return (TEXT / path).read_text(encoding="utf-8")

    books = gzip.decompress((TEXT / "en-novels/train.txt.gz").read_bytes()).decode()
    mix_pair("novels and earnings calls", books, read("en-earnings22/train.txt").upper(), 4)
    mix_pair("Swahili ALFFA and news", read("sw-alffa/train.txt"), read("sw-news/voa-lacuna.txt").lower(), 3)


def prune_one(name: str, train: str, test: str, order: int, shares: list[int]) -> None:
    def perplexity(model: str) -> float:
        totals = json.loads(run(LUGHA, "score", "--lm", model, TEXT / test, "--json"))
        return float(totals["perplexity_without_oov" if "zu-" in test else "perplexity"])

    opengrm = PEERS / "opengrm/bin"
    run(LUGHA, "ngram", "build", TEXT / train, "--order", order, "-o", "whole.arpa")
    run(opengrm / "ngramread", "--ARPA", "whole.arpa", "whole.fst")
    whole = ngrams("whole.arpa")
    show(f"pruning {name}", f"{whole:,} n-grams, perplexity {perplexity('whole.arpa'):.2f}")
    for share in shares:
        for method in ["relative_entropy", "seymore"]:
            target = f"--target_number_of_ngrams={whole // share}"
            run(opengrm / "ngramshrink", f"--method={method}", target, "whole.fst", "theirs.fst")
            run(opengrm / "ngramprint", "--ARPA", "theirs.fst", "theirs.arpa")
            run(LUGHA, "ngram", "convert", "theirs.arpa", "-o", "theirs.lugha")
            count, size = ngrams("theirs.lugha"), Path("theirs.lugha").stat().st_size
            run(LUGHA, "ngram", "prune", "whole.arpa", "--ngrams", count, "-o", "by-count.arpa")
            run(LUGHA, "ngram", "prune", "whole.arpa", "--size", size, "-o", "by-size.lugha")
            figures = ", ".join(f"{perplexity(model):.2f}" for model in ["by-count.arpa", "by-size.lugha"])
            show(f"  {count:,} by {method}: equal n-grams, bytes", figures, f"{perplexity('theirs.lugha'):.2f}")
    show("  worst error in a context's sum", f"{worst_sum('by-count.arpa'):.1e}")


def prune() -> None:
    prune_one("the Penn Treebank 4-gram", "en-ptb/ptb.train.txt", "en-ptb/ptb.test.txt", 4, [3, 15])
    prune_one("the isiZulu 3-gram", "zu-autshumato/train.txt", "zu-autshumato/test.txt", 3, [2])


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    os.chdir(WORK)
    # lmplz takes every core that it finds, so both sides are held to two.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    parts = {part.__name__: part for part in [bounded, tenfold, mix, prune]}
    for chosen in sys.argv[5:] or parts:
        parts[chosen]()
