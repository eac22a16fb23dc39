"""Measures what a 4-gram adds to t5-small's BLEU and time, and compares beam output with that of `transformers`."""

import argparse
import json
import statistics
import subprocess
from pathlib import Path
from typing import Any

import sacrebleu
import torch
import transformers

MODEL = "google-t5/t5-small"
PREFIX = "translate English to German: "
THREADS = 2


def read(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").removesuffix("\n").split("\n")


def first_lines(path: Path, count: int, work: Path) -> Path:
    shorter = work / path.name
    shorter.write_text("".join(f"{line}\n" for line in read(path)[:count]), encoding="utf-8")
    return shorter


def run(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def row(what: str, figure: str, target: str = "", met: bool = True) -> None:
    print(f"{what:<58}{figure:>12}  {target:<14}{'' if met else 'MISSED'}".rstrip(), flush=True)


def fusion(options: argparse.Namespace) -> None:
    lugha, data, work = options.lugha, options.data, options.work
    model, lm, settings, report = (work / name for name in ["t5.lugha", "de.lugha", "settings.toml", "report.json"])
    run(lugha, "convert", f"hf:{MODEL}", "-o", model, "--precision", "int8")
    run(lugha, "ngram", "build", data / "train.de", "--order", 4, "-o", lm)
    common = ["--model", model, "--prefix", PREFIX, "--beam", 4, "--threads", THREADS]
    sources, references = (first_lines(data / f"dev.{side}", options.dev_lines, work) for side in ["en", "de"])
    run(lugha, "tune", "translate", sources, "--references", references, *common, "--lm", lm, "-o", settings)

    systems: dict[str, list[object]] = {"no LM": [], "4-gram": ["--lm", lm, "--settings", settings]}
    seconds: dict[str, list[float]] = {name: [] for name in systems}
    bleu = {}
    for _ in range(options.turns):
        for name, extra in systems.items():
            run(lugha, "translate", data / "test2016.en", *common, *extra, "--report", report, "-o", work / "out.de")
            seconds[name].append(json.loads(report.read_text())["seconds"])
            bleu[name] = sacrebleu.corpus_bleu(read(work / "out.de"), [read(data / "test2016.de")]).score
    time = {name: statistics.median(turns) for name, turns in seconds.items()}
    for name in systems:
        row(f"Multi30k test2016, t5-small int8, {name}: BLEU, seconds", f"{bleu[name]:.2f} {time[name]:5.1f}")
    gain, cost = bleu["4-gram"] - bleu["no LM"], 100 * (time["4-gram"] / time["no LM"] - 1)
    row("BLEU gained by the 4-gram", f"{gain:+.2f}", "at least +1", gain >= 1)
    row("Time added by the 4-gram", f"{cost:+.1f}%", "under +15%", cost < 15)


def agreement(options: argparse.Namespace, name: str) -> None:
    sources = first_lines(options.data / "test2016.en", options.compared_lines, options.work)
    command = ["translate", sources, "--model", f"hf:{name}", "--prefix", PREFIX, "--precision", "f32", "--json"]
    lines = run(options.lugha, *command, "--beam", 4, "--max-length", 64, "--threads", THREADS).split("\n")[:-1]
    ours = [json.loads(line)["translations"][0]["ids"] for line in lines]

    torch.set_num_threads(THREADS)
    model: Any = transformers.AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.float32)
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name)
    inputs = tokenizer([PREFIX + line for line in read(sources)], padding=True, return_tensors="pt")
    end = tokenizer.eos_token_id
    padded = [tokens[1:] + [end] for tokens in model.generate(**inputs, num_beams=4, max_new_tokens=64).tolist()]
    same = sum(found == theirs[: theirs.index(end)] for found, theirs in zip(ours, padded, strict=True))
    row(f"{name} f32, beam 4: as transformers", f"{same} of {len(ours)}", "all", same == len(ours))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for path in ["lugha", "data", "work"]:
        parser.add_argument(path, type=Path)
    parser.add_argument("--dev-lines", type=int, default=300, help="lines of the development set to tune on")
    parser.add_argument("--compared-lines", type=int, default=40, help="lines to compare with transformers")
    parser.add_argument("--turns", type=int, default=3, help="timed runs of each system")
    options = parser.parse_args()
    fusion(options)
    for name in [MODEL, "google/flan-t5-small"]:
        agreement(options, name)


if __name__ == "__main__":
    main()
