"""Times training beside JoeyNMT: one network, the same pieces, one pass over some pairs of English and isiZulu."""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

from common import Bench, lines, parallel, row, write

SIDES = ["en", "zu"]
BATCH_TOKENS, DROPOUT, SMOOTHING, TURNS = 4096, 0.1, 0.1, 3


def joeynmt(bench: Bench, model: Path) -> tuple[int, int, float]:
    """The parameters, target tokens and seconds of an epoch of JoeyNMT, with the network that `model` has."""
    config = json.loads(Path(f"{model}.hf/config.json").read_text(encoding="utf-8"))
    # JoeyNMT puts four markers before the pieces, where Lugha has three. The first byte, NUL, makes room.
    pieces = json.loads(Path(f"{model}.hf/tokenizer.json").read_text(encoding="utf-8"))["model"]["vocab"]
    vocabulary = write(bench.work / "vocabulary.txt", sorted(pieces, key=pieces.get)[4:])
    stack = {
        "type": "transformer",
        "num_layers": config["encoder_layers"],
        "num_heads": config["encoder_attention_heads"],
        "hidden_size": config["d_model"],
        "ff_size": config["encoder_ffn_dim"],
        "embeddings": {"embedding_dim": config["d_model"], "scale": True},
        "dropout": DROPOUT,
        "layer_norm": "pre",
    }
    # Its text is cut beforehand, so that none of its time goes on that.
    sides = {
        key: {"lang": side, "level": "word", "voc_file": str(vocabulary)}
        for key, side in zip(["src", "trg"], SIDES, strict=True)
    }
    training: dict[str, Any] = {"optimizer": "adam", "learning_rate": 0.002, "clip_grad_norm": 1.0, "epochs": 1}
    training |= {"batch_type": "token", "batch_size": BATCH_TOKENS, "label_smoothing": SMOOTHING, "overwrite": True}
    training["scheduling"] = "warmupinversesquareroot"
    settings = {
        "name": "race",
        "model_dir": str(bench.work / "joeynmt"),
        "use_cuda": False,
        "data": {"train": str(bench.work / "cut"), "dev": str(bench.work / "cut"), **sides},
        "training": training,
        "testing": {},
        "model": {"tied_embeddings": True, "tied_softmax": True, "encoder": stack, "decoder": stack},
    }
    path = write(bench.work / "joeynmt.yaml", [json.dumps(settings)])
    command = [sys.executable, "-m", "joeynmt", "train", str(path), "--skip-test"]
    environment = os.environ | {"OMP_NUM_THREADS": str(bench.options.threads)}
    log = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8").stderr
    found = re.search(r"Total params: (\d+).*num\. of tokens: (\d+), ([\d.]+)\[sec\]", log, re.DOTALL)
    assert found, log
    return int(found[1]), int(found[2]), float(found[3])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=2000)
    parser.add_argument("--widths", type=int, nargs="+", default=[128, 256])
    bench = Bench("speed", parser)
    tokenizer, model, whole = bench.work / "pieces.model", bench.work / "race.lugha", parallel("zu", "train")
    bench.lugha("tokenizer", "train", *whole, "--kind", "sentencepiece-bpe", "--size", 4000, "-o", tokenizer)
    train, dev = [], []
    for side, path in zip(SIDES, whole, strict=True):
        train.append(write(bench.work / f"train.{side}", lines(path)[: bench.options.pairs]))
        dev.append(write(bench.work / f"dev.{side}", lines(path)[-1:]))
        write(bench.work / f"cut.{side}", bench.lugha("tokenizer", "encode", tokenizer, train[-1]).splitlines())
    row("Target tokens/s", "Lugha, as it is by default", "JoeyNMT with Adam", "Ratio")
    for width in bench.options.widths:
        options = ["--quiet", "--restart", "--epochs", 1, "--tokenizer", tokenizer, "--width", width, "--copies", 0]
        options += ["--batch-tokens", BATCH_TOKENS, "--dropout", DROPOUT, "--label-smoothing", SMOOTHING]
        turns = []
        for _ in range(TURNS):
            report = bench.train("translator", model, "--train", *train, "--dev", *dev, *options, "--max-length", 999)
            parameters, tokens, seconds = joeynmt(bench, model)
            assert parameters == report["parameters"], (parameters, report["parameters"])
            turns.append([report["tokens_per_second"], tokens / seconds])
        ours, theirs = (round(statistics.median(side)) for side in zip(*turns, strict=True))
        row(f"Width {width}, {parameters:,} parameters", ours, theirs, ours / theirs)


if __name__ == "__main__":
    main()
