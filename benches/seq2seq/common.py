"""What the experiments share: the programs, the data, and the scores of a model on a test set."""

import argparse
import json
import os
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

DATA = Path(os.environ["LUGHA_TEST_DATA"])


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8-sig").removesuffix("\n").split("\n")


def write(path: Path, text: Iterable[str]) -> Path:
    path.write_text("".join(f"{line}\n" for line in text), encoding="utf-8")
    return path


def parallel(language: str, part: str) -> list[Path]:
    return [DATA / f"mt/en-{language}/{part}.{side}" for side in ("en", language)]


def spent(report: dict[str, Any]) -> str:
    return f"{report['seconds'] / 60:.1f} minutes, {report['epochs']:.1f} epochs"


class Bench:
    """An experiment's folder and options. Training is resumed from the checkpoints in that folder."""

    def __init__(self, name: str, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--programs", type=Path, default=Path("target/release"), help="the folder of both programs")
        parser.add_argument("--work", type=Path, default=Path("target/bench/seq2seq"), help="where models are kept")
        parser.add_argument("--threads", type=int, default=2)
        self.options = parser.parse_args()
        self.work: Path = self.options.work / name
        self.work.mkdir(parents=True, exist_ok=True)

    def run(self, program: str, *arguments: object) -> str:
        return subprocess.check_output([self.options.programs / program, *map(str, arguments)], encoding="utf-8")

    def lugha(self, *arguments: object) -> str:
        return self.run("lugha", "--quiet", *arguments)

    def search(self, *arguments: object) -> str:
        return self.lugha(*arguments, "--threads", self.options.threads)

    def train(self, command: str, model: Path, *options: object) -> dict[str, Any]:
        fixed = ["-o", model, "--threads", self.options.threads, "--json"]
        return dict(json.loads(self.run("lugha-train", command, *options, *fixed)))

    def score(self, metric: str, references: Path, hypotheses: Path) -> dict[str, Any]:
        return dict(json.loads(self.lugha("eval", metric, references, hypotheses, "--json")))

    def translated(self, name: str, model: object, test: list[Path], *options: object) -> dict[str, float]:
        """The scores of `model` on `test`. Its translations are kept under `name`."""
        output = self.work / f"{name}.txt"
        output.write_text(self.search("translate", "--model", model, test[0], *options), encoding="utf-8")
        rouge = self.score("rouge", test[1], output)
        return {
            "BLEU": self.score("bleu", test[1], output)["score"],
            "chrF": self.score("chrf", test[1], output)["score"],
            **{f"ROUGE-{kind}": rouge[f"rouge{kind}"]["f"] for kind in "12L"},
        }
