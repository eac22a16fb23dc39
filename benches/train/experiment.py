"""Trains neural LMs of isiZulu and Sepedi, and compares them with the best n-gram, and their speed with PyTorch."""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

THREADS = 2
LANGUAGES = ["zu", "nso"]
# The size of the byte-level BPE that networks and mixtures are over: the trainer's default.
SIZE = 2000
FAMILIES = ["ffnn", "transformer"]
# The trainer's defaults, which both sides of the race are given.
BATCH_TOKENS, DROPOUT = {"ffnn": 4096, "transformer": 2048}, 0.05
TOKENISERS = {"byte-bpe": 1000, "subword-nmt": 1000, "sentencepiece-bpe": 1000, "unigram": 1000, "characters": 500}


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.4f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def verdict(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else 'MISSED'}"


def lines(path: Path) -> list[str]:
    return [line.removeprefix("\ufeff") for line in path.read_text(encoding="utf-8").split("\n") if line.strip()]


@dataclass
class Experiment:
    programs: Path
    work: Path
    languages: list[str]
    minutes: dict[str, float]

    def command(self, program: str, *arguments: object) -> list[str]:
        return [str(part) for part in [self.programs / program, *arguments]]

    def lugha(self, *arguments: object) -> str:
        return subprocess.check_output(self.command("lugha", "--quiet", *arguments), encoding="utf-8")

    def text(self, language: str, part: str) -> Path:
        return Path(os.environ["LUGHA_TEST_DATA"]) / f"text/{language}-autshumato/{part}.txt"

    def tokenizer(self, language: str, kind: str = "byte-bpe", size: int = SIZE) -> Path:
        path = self.work / f"{language}.{kind}"
        path.unlink(missing_ok=True)
        self.lugha("tokenizer", "train", self.text(language, "train"), "--kind", kind, "--size", size, "-o", path)
        return path

    def training(self, family: str, language: str, tokenizer: Path, model: Path, *options: object) -> list[str]:
        texts = [self.text(language, "train"), "--dev", self.text(language, "valid"), "--tokenizer", tokenizer]
        return self.command("lugha-train", family, *texts, "-o", model, "--threads", THREADS, "--json", *options)

    def bits(self, model: Path, text: Path) -> float:
        return float(json.loads(self.lugha("score", "--lm", model, text, "--json"))["bits_per_character"])

    def sweep(self, language: str, model: Path, *options: object) -> str:
        texts = [self.text(language, "train"), "--dev", self.text(language, "valid")]
        best = json.loads(self.lugha("ngram", "sweep", *texts, "-o", model, "--json", *options))["best"]
        return f"{best['order']}-gram over {best['size']} pieces"

    def quality(self) -> None:
        """Every choice is made on `valid`. Networks are scored as they are written by default, in int8."""
        for language in self.languages:
            self.compare(language)

    def compare(self, language: str) -> None:
        models = {name: self.work / f"{language}.{name}.lugha" for name in ["yardstick", "ngram", *FAMILIES]}
        valid, test = self.text(language, "valid"), self.text(language, "test")
        name, yardstick = self.sweep(language, models["yardstick"]), self.bits(models["yardstick"], test)

        def show(what: str, model: Path, most: float | None = None) -> None:
            bits = self.bits(model, test)
            target = verdict(f"{most - 1:+.0%}", bits <= most * yardstick) if most else ""
            row(f"{language}: {what}", self.bits(model, valid), bits, f"{bits / yardstick - 1:+.1%}", target)

        row("Bits per character", "valid", "test", "Against the n-gram", "Target")
        show(f"the sweep's {name}", models["yardstick"])
        show(self.sweep(language, models["ngram"], "--sizes", SIZE), models["ngram"])
        for family in FAMILIES:
            budget = ["--minutes", self.minutes[family]]
            command = self.training(family, language, self.tokenizer(language), models[family], *budget)
            report = json.loads(subprocess.check_output(command))
            spent = f"{report['parameters']:,} parameters, {report['seconds'] / 60:.1f} minutes"
            show(
                f"{family}, {spent}, {report['epochs']:.1f} epochs", models[family], 1.05 if family == "ffnn" else None
            )
        for parts in (["ngram", "ffnn"], ["ngram", "transformer"], ["ngram", *FAMILIES]):
            recipe, names = self.work / f"{language}.toml", [models[part].name for part in parts]
            recipe.write_text(f"lm = {names}\ndev = {json.dumps(str(valid.resolve()))}", encoding="utf-8")
            weights = json.loads(self.lugha("info", recipe, "--json"))["metadata"]["weights"]
            recipe.write_text(f"lm = {names}\nweights = {weights}", encoding="utf-8")
            what = " + ".join(f"{weight:.2f} {part}" for weight, part in zip(weights, parts, strict=True))
            show(what, recipe, 0.95 if len(parts) == 3 else None)

    def speed(self) -> None:
        """The time of the steps alone, as the median of three turns."""
        tokenizer, model = self.tokenizer("zu"), self.work / "race.lugha"
        numbers = self.lugha("tokenizer", "encode", tokenizer, self.text("zu", "train"), "--ids").splitlines()
        sentences = [[*map(int, line.split())] for line in numbers if line]
        row("Tokens/s with AdamW", "Lugha", "PyTorch", "Ratio", "Target", "Lugha with Muon")
        for family in FAMILIES:
            race = {"batch_tokens": BATCH_TOKENS[family], "dropout": DROPOUT, "threads": THREADS}
            options = ["--restart", "--epochs", 0.25, "--batch-tokens", BATCH_TOKENS[family], "--dropout", DROPOUT]
            command = self.training(family, "zu", tokenizer, model, "--quiet", *options)
            turns = []
            for _ in range(3):
                ours = json.loads(subprocess.check_output([*command, "--optimizer", "adamw"]))
                job = {"config": self.config(model), "sentences": sentences, "steps": ours["steps"]}
                peer = [sys.executable, str(Path(__file__).with_name("peer.py"))]
                theirs = json.loads(subprocess.check_output(peer, input=json.dumps(job | race).encode()))
                assert ours["parameters"] == theirs["parameters"]
                muon = json.loads(subprocess.check_output([*command, "--optimizer", "muon"]))
                turns.append([report["tokens_per_second"] for report in (ours, theirs, muon)])
            ours, theirs, muon = (round(statistics.median(side)) for side in zip(*turns, strict=True))
            row(family, ours, theirs, f"{ours / theirs:.2f}", verdict("1", ours >= theirs), muon)

    def config(self, model: Path) -> dict[str, Any]:
        """The sizes of a network, under the names of `config.json`."""
        body = json.loads(self.lugha("info", model, "--json"))["metadata"]["shape"]["body"]
        if "feed_forward" not in body:
            return dict(json.loads(Path(f"{model}.hf/config.json").read_text(encoding="utf-8")))
        keys = {"vocab_size": "vocabulary", "context_length": "context", "embedding_size": "embedding_width"}
        sizes = {key: body["feed_forward"][own] for key, own in (keys | {"hidden_sizes": "hidden_widths"}).items()}
        return {"model_type": "ffnn", **sizes}

    def resume(self) -> None:
        tokenizer, (whole, killed) = self.tokenizer("zu"), (self.work / f"{name}.lugha" for name in ("whole", "killed"))
        options = ["--quiet", "--epochs", 0.4, "--validate-every", 50, "--precision", "f32", "--checkpoint-seconds", 1]
        for family in FAMILIES:
            subprocess.check_output(self.training(family, "zu", tokenizer, whole, *options, "--restart"))
            command, checkpoint = self.training(family, "zu", tokenizer, killed, *options), Path(f"{killed}.checkpoint")
            checkpoint.unlink(missing_ok=True)
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
                while not checkpoint.exists() and process.poll() is None:
                    time.sleep(0.1)
                time.sleep(1.5)
                assert process.poll() is None, "the run ended before it could be killed"
                process.kill()
            subprocess.check_output(command)
            row(f"{family}, killed and resumed", verdict("the same bytes", whole.read_bytes() == killed.read_bytes()))

    def folders(self) -> None:
        """`transformers` loads the folder, and cuts and scores `valid` as the library does the file."""
        model, path = self.work / "folder.lugha", self.work / "valid.txt"
        path.write_text("\n".join(lines(self.text("zu", "valid"))), encoding="utf-8")
        row("In transformers", "Lines", "Lines that score otherwise", "Median difference, log10", "Target")
        for kind, size in TOKENISERS.items():
            options = ["--quiet", "--restart", "--epochs", 0.03, "--precision", "f32", "--width", 64, "--layers", 2]
            subprocess.check_output(
                self.training("transformer", "zu", self.tokenizer("zu", kind, size), model, *options)
            )
            scored = self.lugha("score", "--lm", model, path, "--per", "sentence").splitlines()
            network, tokenizer = (auto.from_pretrained(f"{model}.hf") for auto in (AutoModelForCausalLM, AutoTokenizer))
            differences = []
            for line, ours in zip(lines(path), scored, strict=True):
                tokens = torch.tensor([[*tokenizer(line).input_ids, tokenizer.eos_token_id]])
                with torch.no_grad():
                    theirs = -network(tokens, labels=tokens).loss.item() * (tokens.numel() - 1) / math.log(10)
                differences.append(abs(theirs - float(ours.split()[0])))
            others = sum(difference > 0.01 for difference in differences)
            row(kind, len(differences), others, f"{statistics.median(differences):.0e}", verdict("none", not others))


def main() -> None:
    parts = ["quality", "speed", "resume", "folders"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(parts)}; by default all")
    parser.add_argument("--languages", nargs="+", choices=LANGUAGES, default=LANGUAGES)
    parser.add_argument("--minutes", type=float, nargs=2, default=[10, 10], metavar=("FFNN", "TRANSFORMER"))
    parser.add_argument("--programs", type=Path, default=Path("target/release"), help="the folder of both programs")
    parser.add_argument("--work", type=Path, default=Path("target/bench/train"), help="where the models are kept")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    minutes = dict(zip(FAMILIES, options.minutes, strict=True))
    for part in options.parts or parts:
        getattr(Experiment(options.programs, options.work, options.languages, minutes), part)()
        print()


if __name__ == "__main__":
    main()
