"""Checks full-size random-weight models on the GPU, then times them beside PyTorch. tests/cuda/gpu-check runs it."""

import argparse
import copy
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import peer
import random_models
import torch
import transformers
from peer import Sentences, Timed
from random_models import END, FeedForward, sentences

TYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
# The largest error in one token's log-probability that each precision is allowed.
TOLERANCES = {"f32": 1e-3, "f16": 0.05, "bf16": 0.4}
ROUNDS = 5
LENGTH = 32


class Lugha:
    """The runner program, and the folder of models that it shares with this script."""

    def __init__(self, binaries: Path, work: Path) -> None:
        self.binaries, self.work = binaries, work
        self.process = subprocess.Popen([binaries / "runner"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def run(self, model: str, precision: str, tokens: Sentences, device: str = "cuda", **job: Any) -> dict[str, Any]:
        assert self.process.stdin and self.process.stdout
        job |= {"model": str(self.work / model), "device": device, "precision": precision, "sentences": tokens}
        print(json.dumps(job), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline() or sys.exit("the runner died"))
        if "error" in answer:
            raise RuntimeError(f"{model} in {precision}: {answer['error']}")
        return answer

    def timed(self, model: str, precision: str, tokens: Sentences, **job: Any) -> Timed:
        return lambda: self.run(model, precision, tokens, **job)["seconds"]

    def estimate(self, name: str, lines: list[str]) -> str:
        path = self.work / f"{name}.lugha"
        command = [self.binaries / "lugha", "--quiet", "ngram", "build", "--order", "4", "-o", path, "-"]
        subprocess.run(list(map(str, command)), input="\n".join(lines), encoding="utf-8", check=True)
        return str(path)


def settings(batch: int, beam: int, length: int) -> dict[str, Any]:
    return {"batch_size": batch, "beam": beam, "min_length": length, "max_length": length}


def sources(vocabulary: int, count: int, seed: int) -> Sentences:
    return [[*sentence, END] for sentence in sentences(vocabulary, count, seed)]


def report(what: str, error: float, precision: str) -> bool:
    passed = error <= TOLERANCES[precision]
    print(f"{'ok    ' if passed else 'FAILED'} {what} in {precision}: largest error {error:.1e}", flush=True)
    return passed


def check_translator(lugha: Lugha, name: str, model: Any, precisions: list[str]) -> list[bool]:
    """Whatever the search writes has the scores that PyTorch gives it in f32; in f32 it is what the CPU writes."""
    given, outcomes = sources(model.config.vocab_size, 12, 1), []
    for precision in precisions:
        error = 0.0
        for batch, beam in ((1, 1), (5, 4), (12, 7)):
            found = lugha.run(name, precision, given, settings=settings(batch, beam, 20))["translations"]
            for source, translation in zip(given, found, strict=True):
                expected = peer.forced_scores(model, source, translation["tokens"])
                error = max(error, float(np.abs(np.subtract(translation["token_scores"], expected)).max()))
        outcomes.append(report(f"{name} against PyTorch", error, precision))
    both = [lugha.run(name, "f32", given, device, settings=settings(5, 4, 20)) for device in ("cuda", "cpu")]
    totals = [[translation["total"] / 20 for translation in run["translations"]] for run in both]
    return [*outcomes, report(f"{name} beam search against the CPU", np.abs(np.diff(totals, axis=0)).max(), "f32")]


def check_lm(lugha: Lugha, name: str, given: Sentences, expected: list[float], precisions: list[str]) -> list[bool]:
    """Compares each sentence's total. Errors of single tokens add up like a random walk."""
    spread = np.sqrt([len(sentence) + 1 for sentence in given])
    totals = {precision: lugha.run(name, precision, given)["totals"] for precision in precisions}
    errors = {precision: (np.abs(np.subtract(totals[precision], expected)) / spread).max() for precision in precisions}
    return [report(f"{name} against PyTorch", errors[precision], precision) for precision in precisions]


def medians(*runs: Timed, rounds: int = ROUNDS) -> list[float]:
    """Takes the runs in turns, after a round to warm up."""
    times = [[run() for run in runs] for _ in range(rounds + 1)][1:]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def race(what: str, tokens: int, target: float, ours: Timed, *theirs: Timed) -> str:
    """PyTorch is given its best batch size."""
    lugha, *peers = medians(ours, *theirs)
    rates = f"{tokens / lugha:,.0f} | {tokens / min(peers):,.0f}"
    return f"| {what} | {rates} | {min(peers) / lugha:.2f} | {target or ''} |"


def n_best_lists(vocabulary: int, lists: int, size: int) -> Sentences:
    """Each hypothesis is its list's first with one to three tokens changed, anywhere in the sentence."""
    random, hypotheses = np.random.default_rng(2), []
    for first in sentences(vocabulary, lists, 2):
        for _ in range(size):
            hypotheses.append(list(first))
            for place in random.integers(0, len(first), random.integers(1, 4)):
                hypotheses[-1][place] = int(random.integers(3, vocabulary))
    return hypotheses


def count(scored: Sentences) -> int:
    return sum(len(sentence) + 1 for sentence in scored)


def time_networks(lugha: Lugha, models: dict[str, Any], precision: str) -> None:
    marian, gpt2, ffnn = (copy.deepcopy(models[name]).to(TYPES[precision]) for name in ("marian", "gpt2", "ffnn"))
    print("| Work | Lugha, tokens/s | PyTorch, tokens/s | Ratio | Target |\n|---|---|---|---|---|")
    for batch, total in ((1, 4), (64, 192)):
        given = sources(marian.config.vocab_size, total, 3)
        ours = lugha.timed("marian", precision, given, settings=settings(batch, 4, LENGTH))
        theirs = peer.translation(marian, given, batch, 4, LENGTH)
        print(race(f"Marian, beam 4, batch {batch}", total * LENGTH, 7, ours, theirs))
    lists, plain = n_best_lists(gpt2.config.vocab_size, 40, 100), sentences(gpt2.config.vocab_size, 4000, 4)
    for what, scored, target in (("100-best lists", lists, 2), ("unrelated sentences", plain, 0)):
        peers = [peer.gpt2_scoring(gpt2, scored, batch) for batch in (100, 400, 1000)]
        print(race(f"GPT-2, {what}", count(scored), target, lugha.timed("gpt2", precision, scored), *peers))
    lists, plain = n_best_lists(ffnn.VOCABULARY, 200, 100), sentences(ffnn.VOCABULARY, 20000, 5)
    for what, scored in (("100-best lists", lists), ("unrelated sentences", plain)):
        peers = [peer.feed_forward_scoring(ffnn, scored, batch) for batch in (2048, 8192, 32768)]
        print(race(f"Feed-forward, {what}", count(scored), 1.5, lugha.timed("ffnn", precision, scored), *peers))


def time_fusion(lugha: Lugha, corpus: list[list[int]], vocabulary: int, precision: str) -> None:
    names = random_models.piece_names(vocabulary)
    pieces = [" ".join(names[piece] for piece in sentence) for sentence in corpus]
    words = [line.replace(" ", "").replace("▁", " ") for line in pieces]
    lms = {"words": lugha.estimate("words", words), "pieces": lugha.estimate("pieces", pieces)}
    print("\n| Marian, beam 4, with a 4-gram | Time alone, ms | More time | Target |\n|---|---|---|---|")

    def on_new_text(batch: int, total: int, **job: Any) -> Timed:
        # Each round has new sources, so that no cache has seen its contexts before.
        text = sources(vocabulary, total * (2 * ROUNDS + 2), 6)
        parts = (text[first : first + total] for first in range(0, len(text), total))
        options = settings(batch, 4, LENGTH) | ({"lm_weight": 0.3} if job else {})
        return lambda: lugha.run("marian", precision, next(parts), settings=options, **job)["seconds"]

    for batch, total in ((1, 16), (64, 256)):
        runs = [on_new_text(batch, total), *(on_new_text(batch, total, lm=path) for path in lms.values())]
        alone, *fused = medians(*runs, rounds=2 * ROUNDS + 1)
        for units, seconds in zip(lms, fused, strict=True):
            print(f"| over {units}, batch {batch} | {1000 * alone:.1f} | {seconds / alone - 1:.1%} | 10% |")


def check_speech(lugha: Lugha, name: str, model: Any, precisions: list[str], timed: str) -> list[bool]:
    """Eight windows of noise give PyTorch's numbers in f32; then both sides are timed on them."""
    # cuDNN would otherwise round the convolutions of the reference to TF32.
    torch.backends.cudnn.allow_tf32 = False
    shape = (8, 3000, 80) if model.config.is_encoder_decoder else (8, 20 * 16000)
    windows, audio = torch.randn(shape), str(lugha.work / "audio")
    windows.numpy().tofile(audio)
    windows, tokens = windows.cuda(), np.random.default_rng(8).integers(3, 50000, (8, LENGTH + 1)).tolist()
    expected, outcomes = peer.hear(model, windows, tokens).cpu().numpy(), []
    for precision in precisions:
        actual = lugha.run(name, precision, tokens, audio=audio)["results"]
        outcomes.append(report(f"{name} against PyTorch", float(np.abs(actual - expected).max()), precision))
    narrow = copy.deepcopy(model).to(TYPES[timed])
    theirs = peer.timed(lambda: [peer.hear(narrow, windows, tokens)])
    ours, peers = medians(lugha.timed(name, timed, tokens, audio=audio), theirs)
    print(f"{name} in {timed}, eight windows: {1000 * ours:.0f} ms, and PyTorch {1000 * peers:.0f} ms", flush=True)
    return outcomes


def attempt(part: Callable[..., list[bool] | None], *arguments: Any) -> bool:
    """Whether one part of the run passes. A failure does not keep the others from running."""
    try:
        return all(part(*arguments) or [])
    except RuntimeError as error:
        print(f"FAILED {error}")
        return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binaries", type=Path, help="the folder that `gpu-check build` filled")
    parser.add_argument("--precision", choices=TYPES, default="f16", help="of both sides in the timings")
    arguments = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.manual_seed(0)
    precisions = [name for name in TYPES if name != "bf16" or torch.cuda.get_device_capability() >= (8, 0)]
    with tempfile.TemporaryDirectory() as folder:
        work, corpus = Path(folder), sentences(58101, 120_000, 0)
        lugha = Lugha(arguments.binaries, work)
        with torch.device("cuda"):
            marian, t5 = random_models.marian(work / "marian", corpus), random_models.t5(work / "t5")
            gpt2, ffnn = random_models.gpt2(work / "gpt2"), FeedForward(work / "ffnn")
            speech = {name: random_models.wav2vec2(work / name, name == "xls-r") for name in ("wav2vec2", "xls-r")}
            speech["whisper"] = random_models.whisper(work / "whisper")
        given = [*n_best_lists(8000, 3, 20), [token for line in sentences(8000, 40, 7) for token in line][:1000]]
        with torch.inference_mode():
            by_gpt2 = [peer.gpt2_totals(gpt2, *peer.gpt2_batch([line])).item() for line in given]
            by_ffnn = [peer.feed_forward_scores(ffnn, peer.windows([line])).double().sum().item() for line in given]
        outcomes = [
            attempt(check_translator, lugha, "marian", marian, precisions),
            attempt(check_translator, lugha, "t5", t5, precisions),
            attempt(check_lm, lugha, "gpt2", given, by_gpt2, precisions),
            attempt(check_lm, lugha, "ffnn", given, by_ffnn, precisions),
            *(attempt(check_speech, lugha, *named, precisions, arguments.precision) for named in speech.items()),
        ]
        versions = f"PyTorch {torch.__version__}, transformers {transformers.__version__}"
        print(f"\n{torch.cuda.get_device_name()}, {arguments.precision}, {versions}\n")
        models = {"marian": marian, "gpt2": gpt2, "ffnn": ffnn}
        outcomes.append(attempt(time_networks, lugha, models, arguments.precision))
        outcomes.append(attempt(time_fusion, lugha, corpus, marian.config.vocab_size, arguments.precision))
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()
