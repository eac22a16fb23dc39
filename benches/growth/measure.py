"""Runs each command on an input and on ten times as much, and compares CPU time and peak memory."""

import argparse
import multiprocessing
import os
import re
import resource
import subprocess
from dataclasses import dataclass
from pathlib import Path

import inputs

# Growth past this is more than sorting and cache misses explain.
STEEPEST = 20
# The least CPU time, in seconds, that a growth is reckoned from.
SHORTEST = 0.02

MODELS = [
    "ngram build {lines:20000} -o lm.lugha",
    "ngram build {other_lines:2000} -o other.arpa",
    "ngram build {lines:2000} --classes {classed_words:1000} -o classes.lugha",
    "topics train {lines:2000} --iterations 20 --topics 10 -o topics.lugha",
    *(f"tokenizer train {{lines:2000}} --size 1000 -o pieces.{ending}" for ending in ["json", "codes", "model"]),
]
DECODE = "decode --tokens tokens.txt --lm lm.lugha"
WHISPER = "transcribe --model networks/whisper --language en --beam 1"
TRANSLATE = "translate --max-length 8 --model networks/marian"

# `{NAME:SIZE}` is the file that the function NAME of `inputs` writes, and `{SIZE}` is a number. A `*` marks what grows.
# Commands before a `;` prepare for the last, which is measured.
CASES = [
    "ngram build {lines*10000} -o out.lugha",
    "ngram build {lines*10000} -o out.lugha --memory 8M --layout compact",
    "ngram build {words_in_a_line*100000} -o out.lugha",
    "ngram build {letters_in_a_word*2000000} -o out.lugha",
    "ngram build {accents_on_a_letter*200000} -o out.lugha",
    "ngram build {distinct_words*30000} -o out.arpa",
    "ngram build {lines:2000} --classes {classed_words*20000} -o out.lugha",
    "ngram build {words_in_a_line*10000} --tokenizer pieces.model -o out.lugha",
    "ngram count {lines*10000} -o out.counts",
    "ngram build {lines*5000} -o in.arpa; ngram convert in.arpa -o out.lugha",
    "ngram build {lines*5000} -o in.lugha; ngram mix in.lugha other.arpa --dev {lines:200} -o out.lugha",
    "ngram build {lines*5000} -o in.lugha; ngram prune in.lugha --threshold 1e-6 -o out.lugha",
    "ngram build {lines*5000} -o in.arpa; info in.arpa --verify",
    "ngram sweep {lines*2000} --dev {other_lines:200} --sizes 500 --orders 3",
    "score --lm lm.lugha {lines*20000}",
    "score --lm lm.lugha {words_in_a_line*100000}",
    "score --lm classes.lugha {words_in_a_line*50000}",
    "score --lm lm.lugha --cache --topics topics.lugha {lines*200}",
    "score --lm lm.lugha --cache {words_in_a_line*10000}",
    "score --lm lm.lugha --topics topics.lugha {words_in_a_line*10000}",
    "score --lm networks/gpt2 {lines*200}",
    "score --lm networks/ffnn {words_in_a_line*20000}",
    "next --lm classes.lugha --members class1={phrases*20000} ba",
    "next --lm lm.lugha --top {*3000} ba",
    f"{DECODE} {{frames*10000}}",
    f"{DECODE} {{frames*5000}} --n-best 10 --json",
    f"{DECODE} {{frames:500}} --beam {{*100}} --beam-threshold 1000",
    f"{DECODE} {{emission_files*200}}",
    f"{DECODE} {{emission_files*50}} --cache",
    f"{DECODE} {{frames:500}} --hot-words {{phrases*10000}}",
    f"{DECODE} {{frames:500}} --lexicon {{listed_words*30000}}",
    "decode --tokens tokens.txt --lm networks/ffnn {frames*10000}",
    "tune decode --tokens tokens.txt --lm lm.lugha {emission_files*10} --references {references:100} -o out.toml",
    "transcribe --model networks/wav2vec2 {seconds*10}",
    "transcribe --model networks/wav2vec2 {recordings*10}",
    f"{WHISPER} {{seconds*30}}",
    f"tune {WHISPER} --lm lm.lugha {{recordings*20}} --references {{references:200}} -o a.toml",
    f"tune {TRANSLATE} --lm lm.lugha {{lines*4}} --references {{other_lines*4}} -o b.toml",
    f"{TRANSLATE} {{lines*50}}",
    f"{TRANSLATE} {{sentences_in_a_line*50}} --n-best 4",
    f"{TRANSLATE} {{lines:5}} --beam {{*50}}",
    f"{TRANSLATE} {{lines:5}} --hot-words {{phrases*5000}}",
    "rescore --lm lm.lugha {links*10000}",
    "rescore --lm lm.lugha {links*2000} --n-best 100",
    "rescore --lm lm.lugha {links:200} --n-best {*10000}",
    "rescore --lm networks/ffnn {links*5000}",
    "rescore --lm lm.lugha {kaldi_lattices*1000}",
    "rescore --lm lm.lugha {hypotheses*5000} --n-best 100000",
    "tune rescore --lm lm.lugha {hypotheses*5000} --references {references:1} -o c.toml",
    "topics train {lines*3000} --iterations 20 -o out.lugha",
    "topics train {words_in_a_line*30000} {lines:200} --iterations 20 -o out.lugha",
    "topics train {lines:5000} --topics {*500} --iterations 20 -o out.lugha",
    "topics train {lines:5000} --topics {*200} --iterations 5 -o in.lugha; topics show in.lugha --html out.html",
    "topics infer topics.lugha {words_in_a_line*100000}",
    "topics infer topics.lugha {text_files*500}",
    "classes induce {lines*3000} --classes 50 -o out.tsv",
    "classes induce {words_in_a_line*30000} --classes 50 -o out.tsv",
    "classes induce {letters_in_a_word*1000000} -o out.tsv",
    "classes induce {distinct_words*2000} --method edit-distance -o out.tsv",
    "classes induce {letters_in_a_word*100000} --method morphological --iterations 1 -o out.tsv",
    "classes graph ba {lines*500} --method contextual --iterations 1",
    *(f"tokenizer train {{lines*5000}} --size 1000 -o out.{ending}" for ending in ["json", "codes", "model"]),
    *(f"tokenizer train {{letters_in_a_word*100000}} --size 300 -o out.{ending}" for ending in ["json", "model"]),
    "tokenizer train {distinct_words:30000} --size {*1000} -o out.codes",
    *(f"tokenizer encode pieces.{ending} {{words_in_a_line*30000}}" for ending in ["json", "codes", "model"]),
    *(f"tokenizer encode pieces.{ending} {{letters_in_a_word*100000}}" for ending in ["json", "codes", "model"]),
    "tokenizer decode pieces.codes {words_in_a_line*100000}",
    "corpus clean {lines*10000} --min-count 2",
    "corpus clean {sentences_in_a_line*10000}",
    "corpus clean {letters_in_a_word*200000} --drop-mistyped --strip-punctuation",
    "corpus clean {marks_in_a_line*3000}",
    "corpus clean {lines*2000} --test {other_lines*200}",
    "corpus clean {words_in_a_line*20000} --test {misheard_words_in_a_line*20000} --language-sample {lines:200}",
    "corpus split {lines*20000} --overwrite -o parts",
    "corpus select {lines*10000} --lexicon {listed_words:1000}",
    "corpus select {lines:2000} --lexicon {listed_words*10000}",
    "corpus select {lines*2000} --lm-text {other_lines:200} --top 10%",
    "corpus distance {concepts*500}",
    *(f"eval {metric} {{lines*3000}} {{other_lines*3000}}" for metric in ["wer", "cer", "bleu", "chrf", "rouge"]),
    *(
        f"eval {metric} {{words_in_a_line*{size}}} {{misheard_words_in_a_line*{size}}}"
        for metric, size in [("wer", 10000), ("cer", 2000), ("bleu", 30000), ("chrf", 10000), ("rouge", 2000)]
    ),
]
# Aligning two texts takes the product of their lengths, and the contextual model, up to its caps, that of a text's
# length and its distinct words.
QUADRATIC = re.compile(r"eval (wer|cer|rouge) \{words_in_a_line|contextual")
PLACE = re.compile(r"\{(\w*)([:*])(\d+)\}")


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


@dataclass
class Bench:
    lugha: Path
    work: Path

    def argument(self, name: str, size: int) -> str:
        if not name:
            return str(size)
        path = self.work / f"{name}-{size}"
        if not path.exists():
            # A child's peak memory starts from its parent's, so this process must stay small.
            writer = multiprocessing.Process(target=getattr(inputs, name), args=(path, size))
            writer.start()
            writer.join()
        return path.name

    def run(self, commands: str, scale: int) -> tuple[float, int]:
        """The CPU seconds and peak megabytes of the last command."""
        filled = PLACE.sub(lambda at: self.argument(at[1], int(at[3]) * (scale if at[2] == "*" else 1)), commands)
        for command in filled.split(";"):
            child = subprocess.Popen(
                [self.lugha, "--quiet", *command.split()], cwd=self.work, stdout=subprocess.DEVNULL, preexec_fn=confine
            )
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
            if child.returncode:
                raise subprocess.CalledProcessError(child.returncode, command)
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024

    def measure(self, case: str) -> bool:
        (seconds, memory), (more_seconds, more_memory) = (self.run(case, scale) for scale in (1, 10))
        growth = more_seconds / max(seconds, SHORTEST), more_memory / memory
        most = STEEPEST * (10 if QUADRATIC.search(case) else 1), STEEPEST
        is_met = all(found <= limit for found, limit in zip(growth, most, strict=True))
        row(f"`{case}`", seconds, more_seconds, memory, more_memory, *growth, "met" if is_met else "MISSED")
        return is_met


def confine() -> None:
    """One core, so that no thread spins in waiting, and a bound on a run that does grow too fast."""
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for path in ["lugha", "work"]:
        parser.add_argument(path, type=Path)
    parser.add_argument("words", nargs="*", help="run only the rows that have one of these")
    options = parser.parse_args()
    bench = Bench(options.lugha.resolve(), options.work)
    bench.work.mkdir(parents=True, exist_ok=True)
    (bench.work / "networks").unlink(missing_ok=True)
    (bench.work / "networks").symlink_to(Path("tests/neural/fixtures").resolve())
    inputs.write(bench.work / "tokens.txt", inputs.TOKENS)
    bench.run(";".join(MODELS), 1)
    row("Command", "Seconds", "At ten times", "MB", "At ten times", "Growth of time", "Of memory", "Target")
    verdicts = []
    for case in CASES:
        if not options.words or any(word in case for word in options.words):
            try:
                verdicts.append(bench.measure(case))
            except subprocess.CalledProcessError as failure:
                row(f"`{case}`", f"FAILED with status {failure.returncode}")
                verdicts.append(False)
    print(f"\n{sum(verdicts)} of {len(verdicts)} grew no faster than their jobs")


if __name__ == "__main__":
    main()
