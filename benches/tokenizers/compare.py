"""Compares Lugha's tokenisers with subword-nmt and SentencePiece, and its n-grams over pieces with KenLM's figures."""

import argparse
import io
import json
import os
import subprocess
import time
from collections.abc import Callable
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any, TypeVar

import sentencepiece
from subword_nmt.apply_bpe import BPE
from subword_nmt.learn_bpe import learn_bpe

LUGHA = "target/release/lugha"
WORK = Path("target/bench/tokenizers")
DATA = Path(os.environ["LUGHA_TEST_DATA"])
KINDS = {"subword-nmt": "codes", "sentencepiece-bpe": "model", "unigram": "model"}
# Test bits per character of lmplz over the `tokenizers` package's byte-level BPE, by size and order.
KENLM = {
    "zu": {(500, 5): 1.687, (1000, 5): 1.703, (2000, 5): 1.724, (4000, 5): 1.749, (6000, 5): 1.765, (500, 6): 1.684},
    "nso": {(500, 5): 1.443, (1000, 5): 1.423, (2000, 5): 1.419, (4000, 5): 1.423, (6000, 5): 1.426, (2000, 6): 1.413},
}
T = TypeVar("T")


def lugha(*arguments: object, lines: list[str] | None = None) -> list[str]:
    text = "".join(f"{line}\n" for line in lines or [])
    return subprocess.check_output([LUGHA, "-q", *map(str, arguments)], input=text.encode()).decode().split("\n")[:-1]


def read(path: Path) -> list[str]:
    """Lugha drops byte-order marks from the starts of lines, where joining files has left them."""
    return [line.removeprefix("\ufeff") for line in path.read_text(encoding="utf-8").split("\n")[:-1]]


def timed(work: Callable[..., T], *arguments: object) -> tuple[float, T]:
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def peer_train(kind: str, text: Path, size: int, path: Path) -> None:
    if kind == "subword-nmt":
        with text.open(encoding="utf-8") as source, path.open("w", encoding="utf-8") as codes:
            with redirect_stderr(io.StringIO()):
                learn_bpe(source, codes, size)
        return
    options: dict[str, Any] = {"model_type": kind.removeprefix("sentencepiece-"), "num_threads": 1, "minloglevel": 2}
    with path.open("wb") as model:
        sentencepiece.SentencePieceTrainer.train(input=str(text), model_writer=model, vocab_size=size, **options)


def peer_encode(path: Path, lines: list[str]) -> list[str]:
    if path.suffix == ".codes":
        with path.open(encoding="utf-8") as codes:
            return [*map(BPE(codes).segment, lines)]
    pieces = sentencepiece.SentencePieceProcessor(model_file=str(path)).encode(lines, out_type=str, num_threads=1)
    return [" ".join(line) for line in pieces]


def apply(verb: str, path: Path, lines: list[str]) -> list[str]:
    return lugha("tokenizer", verb, path, "--threads", 1, lines=lines)


def differing(ours: list[str], theirs: list[str]) -> int:
    return sum(a != b for a, b in zip(ours, theirs, strict=True))


def tidy(lines: list[str]) -> list[str]:
    return [" ".join(filter(None, line.split(" "))) for line in lines]


def training(texts: list[str], size: int) -> None:
    print(f"Training with size {size}, on one thread. Target: pieces of the test text within 2% of the peer's.")
    for name in texts:
        text = DATA / "mt" / name
        test = read(next(text.parent.glob(f"test*{text.suffix}")))
        for kind, ending in KINDS.items():
            ours, theirs = WORK / f"lugha-{kind}.{ending}", WORK / f"peer-{kind}.{ending}"
            peer_seconds, _ = timed(peer_train, kind, text, size, theirs)
            seconds, _ = timed(lugha, "tokenizer", "train", text, "--kind", kind, "--size", size, "-o", ours)
            count, peer_count = (len(" ".join(peer_encode(path, test)).split()) for path in (ours, theirs))
            print(
                f"  {name:24} {kind:18} {count} pieces against {peer_count}: {count / peer_count - 1:+.2%}; "
                f"{seconds:.2f} s against {peer_seconds:.2f} s"
                + ("; the same file" if ours.read_bytes() == theirs.read_bytes() else ""),
                flush=True,
            )


def parity(pattern: str) -> None:
    """Uses the tokenisers that `training` made last."""
    lines = [line for path in sorted(DATA.glob(f"mt/*/{pattern}")) for line in read(path)]
    print(f"Applying tokenisers to {len(lines)} lines of mt/, on one thread. Target: no line differs.")
    for kind, ending in KINDS.items():
        ours, theirs = WORK / f"lugha-{kind}.{ending}", WORK / f"peer-{kind}.{ending}"
        (seconds, pieces), (peer_seconds, expected) = (
            timed(apply, "encode", theirs, lines),
            timed(peer_encode, theirs, lines),
        )
        # SentencePiece's own models normalise the text, so that is what they can give back.
        normalised = tidy(lines) if ending == "codes" else [p.replace(" ", "").replace("▁", " ")[1:] for p in expected]
        lost = differing(apply("decode", theirs, pieces), normalised)
        lost_by_ours = differing(apply("decode", ours, apply("encode", ours, lines)), tidy(lines))
        print(
            f"  {kind:18} {differing(pieces, expected)} lines cut otherwise, in {seconds:.2f} s against "
            f"{peer_seconds:.2f} s; {lost} not decoded back, and {lost_by_ours} with Lugha's own tokeniser",
            flush=True,
        )


def bits() -> None:
    print("Test bits per character over byte-level BPE. Target: within 0.005 of KenLM's.")
    tokenizer, model = WORK / "bytes.json", WORK / "model.lugha"
    for language, figures in KENLM.items():
        train, test = (DATA / f"text/{language}-autshumato/{part}.txt" for part in ("train", "test"))
        for (size, order), expected in figures.items():
            lugha("tokenizer", "train", train, "--size", size, "-o", tokenizer)
            lugha("ngram", "build", train, "--tokenizer", tokenizer, "--order", order, "-o", model)
            found = json.loads(lugha("score", "--lm", model, test, "--json")[0])["bits_per_character"]
            print(
                f"  {language:3} size {size:4}, order {order}: {found:.4f} against {expected}: {found - expected:+.4f}"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=["training", "parity", "bits"], default=["training", "parity", "bits"]
    )
    parser.add_argument("--texts", nargs="+", default=["en-zu/train.zu", "en-nso/train.nso", "en-de-multi30k/train.de"])
    parser.add_argument("--size", type=int, default=4000)
    parser.add_argument("--files", default="?e*", help="the files of mt/ to cut; by default all but training text")
    arguments = parser.parse_args()
    WORK.mkdir(parents=True, exist_ok=True)
    if "training" in arguments.only:
        training(arguments.texts, arguments.size)
    if "parity" in arguments.only:
        parity(arguments.files)
    if "bits" in arguments.only:
        bits()


if __name__ == "__main__":
    main()
