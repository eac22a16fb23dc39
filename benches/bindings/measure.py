"""What a binding costs, what rescoring gains, and how large the library is."""

import gzip
import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import kenlm
import lugha
import lugha.kenlm
import numpy as np

DATA, BUILT, WORK = (
    Path(os.environ["LUGHA_TEST_DATA"]),
    Path("target/bindings").resolve(),
    Path("target/bench/bindings"),
)
NOVELS, TOKENS = DATA / "text/en-novels", DATA / "ctc/wav2vec2/tokens.txt"
EMISSIONS = sorted((DATA / "ctc/wav2vec2/librispeech-test-other-b").glob("*.npy"))


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def run(*command: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, encoding="utf-8")


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def medians(turns: int, *measures: Callable[[], float]) -> list[float]:
    return list(map(statistics.median, zip(*([measure() for measure in measures] for _ in range(turns)), strict=True)))


def novels(part: str) -> list[str]:
    return gzip.decompress((NOVELS / f"{part}.txt.gz").read_bytes()).decode().upper().splitlines()


def models() -> tuple[Path, Path]:
    """A 4-gram of the novels in capitals, for Lugha and for KenLM."""
    ours, theirs = WORK / "novels.lugha", WORK / "novels.arpa"
    if not theirs.exists():
        lm = lugha.estimate_text(novels("train"), order=4, threads=0)
        lm.save(ours)
        lm.save(theirs)
    return ours, theirs


def python() -> None:
    sentences = [line for line in novels("test") if line]
    ours, stand_in, theirs = lugha.Model(models()[0]), lugha.kenlm.Model(models()[0]), kenlm.Model(str(models()[1]))
    assert np.allclose(ours.score_batch(sentences) / np.log(10), list(map(theirs.score, sentences)), rtol=1e-5)
    times = medians(
        9,
        lambda: seconds(lambda: [theirs.score(sentence) for sentence in sentences]),
        lambda: seconds(lambda: [ours.score(sentence) for sentence in sentences]),
        lambda: seconds(lambda: [stand_in.score(sentence) for sentence in sentences]),
        lambda: seconds(lambda: ours.score_batch(sentences)),
    )
    row(f"{len(sentences):,} sentences", "Microseconds each", "Times kenlm's speed")
    for name, spent in zip(["kenlm", "Model.score", "lugha.kenlm", "Model.score_batch"], times, strict=True):
        row(name, 1e6 * spent / len(sentences), times[0] / spent)


def decoding() -> None:
    program, library = WORK / "decode", BUILT / "prefix/lib"
    linking = [f"-I{BUILT}/prefix/include", f"-L{library}", f"-Wl,-rpath,{library}", "-llugha"]
    run("cc", "-O2", "benches/bindings/decode.c", "-o", program, *linking)
    decoder, arrays = lugha.Decoder(TOKENS, lugha.Model(models()[0])), [np.load(path) for path in EMISSIONS]

    def second_pass() -> float:
        return [seconds(lambda: [decoder.decode(array) for array in arrays]) for _ in range(2)][1]

    in_c, in_python = medians(7, lambda: float(run(program, TOKENS, models()[0], *EMISSIONS).stdout), second_pass)
    row("Seconds of decoding in C", in_c, "in Python", in_python, "ratio", in_python / in_c)


def flashlight() -> None:
    lm, words, texts = lugha.Model(models()[0]), WORK / "words.txt", set()
    words.write_text(
        "".join(f"{word}\n" for word in map(lm.word, range(lm.vocabulary_size)) if re.fullmatch("[A-Z']+", word))
    )

    def search(side: str, path: Path) -> float:
        done = run(BUILT / "with_flashlight", side, path, TOKENS, words, *EMISSIONS)
        texts.add(done.stdout)
        return float(done.stderr.split()[-1])

    ours, theirs = medians(3, lambda: search("lugha", models()[0]), lambda: search("kenlm", models()[1]))
    row(
        "Seconds of flashlight on Lugha",
        ours,
        "on KenLM",
        theirs,
        "ratio",
        theirs / ours,
        "same words",
        len(texts) == 1,
    )


def lattices() -> None:
    program, folder, lm = BUILT / "python/bin/lugha", DATA / "lattices/kaldi-swahili", WORK / "swahili.lugha"
    texts = [DATA / "text/sw-alffa/train.txt", *sorted((DATA / "text/sw-news").iterdir()), DATA / "mt/en-sw/train.sw"]
    # The lattices' words are in lower case, without punctuation.
    lines = (line for path in texts for line in path.read_text(encoding="utf-8").splitlines())
    lugha.estimate_text(" ".join(re.findall(r"<\w+>|\w+(?:'\w+)*", line.lower())) for line in lines).save(lm)
    words, settings, references = ["--words", folder / "words.txt"], WORK / "rescore.toml", folder / "reference.txt"

    def wer(*options: object) -> float:
        (WORK / "found.txt").write_text(run(program, "rescore", *words, folder / "lat.2.gz", *options).stdout)
        scored = run(program, "eval", "wer", references, WORK / "found.txt", "--exact", "--present", "--json")
        return float(json.loads(scored.stdout)["score"])

    row("WER on lat.2, without rescoring", wer())
    row("With the 4-gram, by default", wer("--lm", lm))
    for name, fused in [("Old weights tuned", []), ("With the 4-gram, tuned", ["--lm", lm])]:
        tuned = run(
            program, "tune", "rescore", *fused, *words, folder / "lat.1.gz", "--references", references, "-o", settings
        )
        row(name, wer(*fused, "--settings", settings), tuned.stdout.strip(), settings.read_text().split("\n"))


def small(features: str) -> Path:
    build, cache = WORK / ("small" if features else "smallest"), Path("target").resolve()
    settings = [f"-DLUGHA_FEATURES={features}", "-DLUGHA_CARGO_PROFILE=small", f"-DLUGHA_CARGO_TARGET_DIR={cache}"]
    run("cmake", "-B", build, *settings)
    run("cmake", "--build", build)
    return build / "liblugha.so"


def size() -> None:
    libraries = {"Smallest": small(""), "Full": BUILT / "prefix/lib/liblugha.so"}
    libraries["Full, optimised for size"] = small("audio;cuda;hub;neural;subwords;xz-zstd")
    for name, library in libraries.items():
        run("strip", library, "-o", WORK / "stripped")
        needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", library).stdout)
        row(name, f"{(WORK / 'stripped').stat().st_size:,} bytes", ", ".join(needed))


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    parts = {part.__name__: part for part in [python, decoding, flashlight, lattices, size]}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
