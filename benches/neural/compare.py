"""Measures translation and scoring on the CPU, in turns with CTranslate2, and prints figures, ratios and targets."""

import argparse
import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import median
from typing import Any

import sacrebleu
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

LUGHA = Path("target/release/lugha")
WORK = Path("target/bench/neural")
THREADS = 2
PREFIX = "translate English to German: "
T5, FLAN = "google-t5/t5-small", "google/flan-t5-small"
GPT2, SMOL = "distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"

Figures = dict[str, Any]


def data(path: str) -> list[str]:
    return (Path(os.environ["LUGHA_TEST_DATA"]) / path).read_text(encoding="utf-8").split("\n")


def news(language: str, lines: int) -> list[str]:
    return data(f"mt/en-de-wmt/newstest2013.{language}")[:lines]


def text_file(name: str, lines: Iterable[str]) -> Path:
    (WORK / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return WORK / name


def lugha(*arguments: object) -> Figures:
    """Runs the program under GNU time, for a direct child would start with this process's peak memory."""
    command = ["/usr/bin/time", "-f", "%M", "-o", WORK / "peak", LUGHA, *arguments]
    start = time.perf_counter()
    output = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout
    seconds = time.perf_counter() - start
    return {"output": output, "seconds": seconds, "memory": int((WORK / "peak").read_text()) / 1024}


def converted(name: str, precision: str) -> Path:
    path = WORK / f"{Path(name).name}.{precision}.lugha"
    if not path.exists() or path.stat().st_mtime < LUGHA.stat().st_mtime:
        lugha("convert", f"hf:{name}", "--precision", precision, "-o", path)
    return path


def peer(task: str, name: str, batch: int, lines: list[list[str]]) -> Figures:
    model = WORK / f"{Path(name).name}.ct2"
    if not (model / "model.bin").exists():
        converter = str(Path(sys.executable).with_name("ct2-transformers-converter"))
        options = ["--model", name, "--quantization", "int8", "--force", "--output_dir", str(model)]
        subprocess.run([converter, *options], check=True)
    job = json.dumps({"task": task, "model": str(model), "batch": batch, "threads": THREADS, "lines": lines})
    command = [sys.executable, str(Path(__file__).with_name("peer.py"))]
    figures: Figures = json.loads(
        subprocess.run(command, input=job, check=True, stdout=subprocess.PIPE, text=True).stdout
    )
    return figures


def in_turns(rounds: int, *runs: Callable[[], Figures]) -> list[Figures]:
    """The figures of each run, with the medians of its time and memory."""
    results = zip(*([run() for run in runs] for _ in range(rounds)), strict=True)
    return [{**same[0], **{key: median(one[key] for one in same) for key in ("seconds", "memory")}} for same in results]


def row(what: str, ours: float, other: float, least: float | None = None, most: float | None = None) -> None:
    ratio = ours / other
    met = (least is None or ratio >= least) and (most is None or ratio <= most)
    target = f"at least {least}" if least else f"at most {most}" if most else ""
    verdict = f"{target}: {'met' if met else 'MISSED'}" if target else ""
    print(f"| {what} | {ours:.2f} | {other:.2f} | {ratio:.3f} | {verdict} |", flush=True)


def rate(figures: Figures) -> float:
    return float(figures["tokens"] / figures["seconds"])


def bleu(translations: list[str]) -> float:
    return float(sacrebleu.corpus_bleu(translations, [news("de", len(translations))]).score)


def translate(name: str, precision: str, batch: int, lines: int) -> Figures:
    report, source = WORK / "report.json", text_file("source.txt", news("en", lines))
    search = ["--prefix", PREFIX, "--beam", 4, "--stopping", "full", "--batch-size", batch, "--threads", THREADS]
    # The peer translates long lines whole, so Lugha must too.
    search += ["--long-input", "refuse"]
    figures = lugha("translate", "--model", converted(name, precision), *search, "--report", report, source)
    counts = json.loads(report.read_text())
    translations = figures["output"].split("\n")[:-1]
    return {**figures, "seconds": counts["seconds"], "tokens": counts["target_tokens"], "lines": translations}


def score(name: str, precision: str, *files: Path) -> Figures:
    figures = lugha("score", "--lm", converted(name, precision), "--json", "--threads", THREADS, *files)
    return {**figures, **json.loads(figures["output"])}


def translation(rounds: int, lines: int) -> None:
    tokenizer = Tokenizer.from_file(hf_hub_download(T5, "tokenizer.json"))
    numbers = tokenizer.get_vocab()
    sources = [tokenizer.encode(PREFIX + line).tokens for line in news("en", lines)]

    def compare(batch: int, rounds: int) -> list[str]:
        ours, other = in_turns(
            rounds, lambda: translate(T5, "int8", batch, lines), lambda: peer("translate", T5, batch, sources)
        )
        theirs = [tokenizer.decode([numbers[piece] for piece in line]) for line in other["pieces"]]
        row(f"t5-small, batch {batch}: tokens/s, against CTranslate2", rate(ours), rate(other), least=2)
        row(f"t5-small, batch {batch}: MiB, against CTranslate2", ours["memory"], other["memory"], most=1)
        row(f"t5-small, batch {batch}: BLEU, against CTranslate2", bleu(ours["lines"]), bleu(theirs))
        return list(ours["lines"])

    # A round at batch 1 takes the peer over a minute, which is long enough to even out noise.
    alone, together = compare(1, 1), compare(32, rounds)
    row("t5-small: lines equal at batch 1 and 32, against all", sum(map(str.__eq__, alone, together)), lines, least=1)
    if lines == 300:
        row("t5-small: BLEU, against the floor", bleu(together), 27.4, least=1)


def scoring(rounds: int, lines: int) -> None:
    tokenizer, texts = Tokenizer.from_file(hf_hub_download(GPT2, "tokenizer.json")), news("en", min(lines, 200))
    marked = [["<|endoftext|>", *tokenizer.encode(line).tokens, "<|endoftext|>"] for line in texts]
    text = text_file("text.txt", texts)
    batch = min((8, 32), key=lambda batch: peer("score", GPT2, batch, marked)["seconds"])
    ours, other = in_turns(rounds, lambda: score(GPT2, "int8", text), lambda: peer("score", GPT2, batch, marked))
    exact = score(GPT2, "f32", text)["perplexity"]
    row("distilgpt2: tokens/s with loading, against CTranslate2 without", rate(ours), rate(other), least=1)
    row(
        "distilgpt2: perplexity, against CTranslate2",
        ours["perplexity"],
        math.exp(-other["log_probability"] / other["tokens"]),
    )
    row("distilgpt2: perplexity, against f32", ours["perplexity"], exact, most=1.02)


def quality(_rounds: int, lines: int) -> None:
    text = text_file("text.txt", news("en", min(lines, 200)))
    rounded, exact = (score(SMOL, precision, text)["perplexity"] for precision in ("int8", "f32"))
    row("SmolLM2-135M: perplexity, against f32", rounded, exact, most=1.02)
    rounded, exact = (bleu(translate(FLAN, precision, 32, lines)["lines"]) for precision in ("int8", "f32"))
    row("flan-t5-small: BLEU, against f32", rounded, exact, least=0.98)


def n_best(rounds: int, _lines: int) -> None:
    fields = [line.split("|||") for line in data("nbest/moses-scorer/nbest.out")[:500]]
    hypotheses = [text.strip() for _, text, *_ in fields]
    # A number before each hypothesis keeps the batches, but leaves no prefix to share.
    numbered = text_file("numbered.txt", (f"{index} {text}" for index, text in enumerate(hypotheses)))
    singles = [text_file(f"hypothesis-{index}.txt", [text]) for index, text in enumerate(hypotheses)]
    lists = text_file("lists.txt", hypotheses)
    shared, alone, unshared = in_turns(
        rounds,
        lambda: score(GPT2, "int8", lists),
        lambda: score(GPT2, "int8", *singles),
        lambda: score(GPT2, "int8", numbered),
    )
    row("distilgpt2, five 100-best lists: tokens/s, against each alone", rate(shared), rate(alone), least=2)
    row("distilgpt2, five 100-best lists: tokens/s, against batches that share nothing", rate(shared), rate(unshared))


def main() -> None:
    parts = {part.__name__: part for part in (translation, scoring, quality, n_best)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append", help="run only this part; may be repeated")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--lines", type=int, default=300, help="lines of newstest2013")
    arguments = parser.parse_args()
    if "LUGHA_TEST_DATA" not in os.environ:
        parser.error("set LUGHA_TEST_DATA to the folder of test data")
    WORK.mkdir(parents=True, exist_ok=True)
    print(f"| int8, {THREADS} threads | Lugha | Other | Ratio | Target |\n|---|---|---|---|---|")
    for name in arguments.only or parts:
        parts[name](arguments.rounds, arguments.lines)


if __name__ == "__main__":
    main()
