"""Runs Lugha, flashlight and pyctcdecode in turns on the same emissions and 4-gram, and prints a table."""

import argparse
import json
import math
import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jiwer
import numpy as np
from flashlight.lib.text import decoder as flashlight
from flashlight.lib.text.decoder.kenlm import KenLM
from flashlight.lib.text.dictionary import Dictionary
from pyctcdecode import build_ctcdecoder

FRAMES_PER_SECOND = 50
BLANK = 0
NETWORK = "hf:distilbert/distilgpt2"

Decode = Callable[[np.ndarray], str]


def flashlight_decoders(tokens: list[str], words: list[str], lm_path: Path) -> list[Decode]:
    """The lexicon decoder at its tight setting (beam 100, 8 tokens, threshold 12, weight 1), at three word scores."""
    dictionary = Dictionary([*words, "<unk>"])
    lm = KenLM(str(lm_path), dictionary)
    separator = tokens.index("|")
    trie = flashlight.Trie(len(tokens), separator)
    start = lm.start(False)
    for index, word in enumerate(words):
        trie.insert([*map(tokens.index, word), separator], index, lm.score(start, index)[1])
    trie.smear(flashlight.SmearingMode.MAX)

    def decode(decoder: flashlight.LexiconDecoder, emissions: np.ndarray) -> str:
        # Only the best result crosses into Python.
        decoder.decode_begin()
        decoder.decode_step(emissions.ctypes.data, *emissions.shape)
        decoder.decode_end()
        return " ".join(words[word] for word in decoder.get_best_hypothesis(0).words if word >= 0)

    def at(word_score: float) -> Decode:
        options = flashlight.LexiconDecoderOptions(
            100, 8, 12.0, 1.0, word_score, -math.inf, 0.0, False, flashlight.CriterionType.CTC
        )
        return partial(decode, flashlight.LexiconDecoder(options, trie, lm, separator, BLANK, len(words), [], False))

    return [at(-1.0), at(0.0), at(1.0)]


def pyctcdecode_decoder(tokens: list[str], words: list[str], lm_path: Path) -> Decode:
    labels = ["" if token == "<pad>" else " " if token == "|" else token for token in tokens]
    decoder = build_ctcdecoder(labels, str(lm_path), words, alpha=0.5, beta=0.0)
    return lambda emissions: decoder.decode(emissions, beam_width=100)


def greedy_decoder(tokens: list[str]) -> Decode:
    def decode(emissions: np.ndarray) -> str:
        path = emissions.argmax(axis=1)
        labels = path[np.diff(path, prepend=-1) != 0]
        return "".join(tokens[label] for label in labels if label != BLANK).replace("|", " ")

    return decode


class Set:
    """One set of utterances."""

    def __init__(self, data: Path, name: str) -> None:
        self.folder = data / f"ctc/wav2vec2/librispeech-test-other-{name}"
        self.transcripts = data / f"speech/librispeech-test-other-{name}/transcripts.txt"
        files = sorted(self.folder.glob("*.npy"))
        texts = dict(line.split(" ", 1) for line in self.transcripts.read_text().splitlines())
        self.emissions = [np.ascontiguousarray(np.load(file), np.float32) for file in files]
        self.references = [texts[file.stem] for file in files]
        self.seconds = sum(map(len, self.emissions)) / FRAMES_PER_SECOND

    def wer(self, texts: list[str]) -> float:
        return 100 * float(jiwer.wer(self.references, texts))

    def run(self, decode: Decode) -> tuple[float, list[str]]:
        start = time.perf_counter()
        texts = [decode(emissions) for emissions in self.emissions]
        return time.perf_counter() - start, texts


def output(*command: object) -> str:
    return subprocess.run([str(part) for part in command], check=True, stdout=subprocess.PIPE, text=True).stdout


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def compare_speed(arguments: argparse.Namespace, lugha: Callable[[str], Any], dev: Set, test: Set) -> None:
    tokens = arguments.tokens.read_text().split()
    words = (arguments.work / "words.txt").read_text().split()
    lm = arguments.work / "novels.kenlm"
    # Like Lugha's defaults, flashlight's word score is chosen on set a.
    candidates = flashlight_decoders(tokens, words, lm)
    rival = min(candidates, key=lambda decode: dev.wer(dev.run(decode)[1]))
    runs: dict[str, list[tuple[float, list[str]]]] = {}
    setups = []
    for _ in range(arguments.rounds):
        runs.setdefault("flashlight, tight", []).append(test.run(rival))
        for mode, name in (("map", "map (default)"), ("copy", "copy")):
            result = lugha(mode)
            runs.setdefault(f"Lugha, {name}, first pass", []).append((result["first"], result["texts"]))
            runs.setdefault(f"Lugha, {name}, second pass", []).append((result["second"], result["texts"]))
            setups += [result["setup"]] * (mode == "map")
    runs["pyctcdecode"] = [test.run(pyctcdecode_decoder(tokens, words, lm))]
    seconds = {name: statistics.median(taken for taken, _ in results) for name, results in runs.items()}
    print(f"{'Set b, one thread':34} {'WER':>5} {'x real time':>12} {'x flashlight':>13}  WER <= 6.0, 10 x flashlight")
    print(f"{'greedy':34} {test.wer(test.run(greedy_decoder(tokens))[1]):5.2f}")
    for name, results in runs.items():
        wer, ratio = test.wer(results[0][1]), seconds["flashlight, tight"] / seconds[name]
        targets = f"{verdict(wer <= 6.0)}, {verdict(ratio >= 10)}" if name.startswith("Lugha") else ""
        print(f"{name:34} {wer:5.2f} {test.seconds / seconds[name]:12,.0f} {ratio:13.2f}  {targets}")
    print(f"Opening the model and setting up for {len(words):,} words: {1000 * statistics.median(setups):.0f} ms")


def check_stream(runs: list[dict[str, Any]]) -> None:
    same = len({(run["words"], run["hash"]) for run in runs}) == 1
    chunks = ", ".join(str(run["chunk"]) for run in runs)
    print(f"An hour in chunks of {chunks} frames: the same {runs[0]['words']:,} words and times: {verdict(same)}")
    memory = runs[0]["memory"]
    if None not in memory:
        flat = memory[-1] - memory[2] < 256
        print(f"Private KiB after each ten minutes: {', '.join(map(str, memory))}: flat: {verdict(flat)}")


def compare_network(arguments: argparse.Namespace, dev: Set, test: Set) -> None:
    wers: list[float] = []
    for name, extra in (
        ("4-gram", []),
        ("4-gram and distilgpt2", ["--lm", NETWORK, "--beam", 32]),
    ):
        models = ["--tokens", arguments.tokens, "--lm", arguments.work / "novels.lugha", *extra]
        settings = arguments.work / f"tuned-{len(wers)}.toml"
        output(arguments.lugha, "tune", "decode", *models, dev.folder, "--references", dev.transcripts, "-o", settings)
        start = time.perf_counter()
        lines = output(arguments.lugha, "decode", *models, "--settings", settings, test.folder).splitlines()
        speed = test.seconds / (time.perf_counter() - start)
        wers.append(test.wer([line.partition(" ")[2] for line in lines]))
        print(f"{name}, tuned on set a: WER {wers[-1]:.2f} on set b, {speed:,.0f} x real time with loading")
    print(f"The network lowers WER: {verdict(wers[1] < wers[0])}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "work", "speed", "lugha"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--neural", action="store_true")
    arguments = parser.parse_args()
    arguments.tokens = arguments.data / "ctc/wav2vec2/tokens.txt"
    dev, test = Set(arguments.data, "a"), Set(arguments.data, "b")

    def lugha(mode: str) -> Any:
        return json.loads(output(arguments.speed, mode, arguments.tokens, arguments.work / "novels.lugha", test.folder))

    compare_speed(arguments, lugha, dev, test)
    check_stream(lugha("stream"))
    if arguments.neural:
        compare_network(arguments, dev, test)


if __name__ == "__main__":
    main()
