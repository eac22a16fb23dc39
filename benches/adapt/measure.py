"""Measures what each kind of adaptation gains, with the default settings, and what it costs."""

import argparse
import gzip
import json
import random
import re
import statistics
import subprocess
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby
from pathlib import Path

# A word is rare if the novels' ten million words hold it less often than this.
RARE = 10
DISTRACTORS = 1000
TURNS = 5
PAPER = "../papers/hidayatullah-adaptive-lm-with-lda.txt"

Texts = dict[str, list[str]]


def row(what: str, figure: str, target: str = "", met: bool = True) -> None:
    print(f"{what:<66}{figure:>22}  {target:<16}{'' if met else 'MISSED'}".rstrip(), flush=True)


def write(path: Path, lines: Iterable[str]) -> Path:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def by_id(text: str) -> Texts:
    return {line.split()[0]: line.upper().split()[1:] for line in text.splitlines()}


@cache
def word_counts(path: Path) -> Counter[str]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return Counter(word for line in lines for word in line.split())


def wrong_words(reference: list[str], hypothesis: list[str]) -> list[str]:
    """The words that a cheapest alignment substitutes or deletes in the reference, and those that it inserts."""
    above = [hypothesis[:count] for count in range(len(hypothesis) + 1)]
    for said in reference:
        cells = [[*above[0], said]]
        for column, heard in enumerate(hypothesis):
            diagonal = above[column] if said == heard else [*above[column], said]
            cells.append(min(diagonal, [*above[column + 1], said], [*cells[-1], heard], key=len))
        above = cells
    return above[-1]


def errors(references: Texts, found: Texts) -> list[str]:
    return [word for name, reference in references.items() for word in wrong_words(reference, found[name])]


def wer(references: Texts, found: Texts) -> float:
    return 100 * len(errors(references, found)) / sum(map(len, references.values()))


@dataclass
class Bench:
    lugha: Path
    speed: Path
    data: Path
    work: Path

    def run(self, *arguments: object) -> str:
        command = [str(part) for part in [self.lugha, "--quiet", *arguments]]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout

    def made(self, name: str, *arguments: object) -> Path:
        """The output of a command, which is kept from one run to the next."""
        path = self.work / name
        if not path.exists():
            self.run(*arguments, "-o", path)
        return path

    def novels(self) -> Path:
        return self.made("novels.lugha", "ngram", "build", self.data / "text/en-novels/train.txt.gz", "--order", 4)

    def novel_topics(self) -> Path:
        text = self.data / "text/en-novels/train.txt.gz"
        options = ["--lines", 100, "--topics", 50, "--iterations", 80, "--drop-commonest", 200, "--min-count", 5]
        return self.made("novels.topics", "topics", "train", text, *options)

    def news(self) -> tuple[Path, Path]:
        text, stop_words = self.data / "topics/id-news/train.txt.gz", self.data / "topics/id-stopwords/tala.txt"
        options = [
            "--topics",
            90,
            "--iterations",
            300,
            "--stop-words",
            stop_words,
            "--dev",
            text.with_name("dev.txt.gz"),
        ]
        lm = self.made("news.lugha", "ngram", "build", text, "--order", 3)
        return lm, self.made("news.topics", "topics", "train", text, *options)

    def references(self, name: str) -> Texts:
        return by_id((self.data / "speech" / name / "transcripts.txt").read_text(encoding="utf-8"))

    def decode(self, name: str, ids: Iterable[str], *options: object) -> Texts:
        folder = self.data / "ctc/wav2vec2"
        files = [folder / name / f"{utterance}.npy" for utterance in sorted(ids)]
        return by_id(self.run("decode", "--tokens", folder / "tokens.txt", *options, *files))

    def perplexity(self) -> None:
        lm, topics = self.news()
        command = ["score", self.data / "topics/id-news/test.txt.gz", "--lm", lm, "--json"]
        plain = json.loads(self.run(*command))["perplexity_without_oov"]
        row("id-news test, 3-gram: perplexity without unknown words", f"{plain:.1f}")
        systems: list[tuple[str, list[object], int]] = [
            ("topics", ["--topics", topics], 20),
            ("the cache", ["--cache"], 0),
            ("topics and the cache", ["--topics", topics, "--cache"], 30),
        ]
        for name, options, target in systems:
            adapted = json.loads(self.run(*command, *options))["perplexity_without_oov"]
            fall = 100 * (1 - adapted / plain)
            row(f"  with {name}", f"{adapted:.1f}, -{fall:.1f}%", f"-{target}%" if target else "", fall >= target)

    def pairs(self) -> None:
        """The ten pairs of Table V in Hidayatullah and Suyanto (2019), read from the paper's text."""
        if not (self.data / PAPER).exists():
            row("The paper's sentence pairs", "skipped: no paper")
            return
        table = (self.data / PAPER).read_text(encoding="utf-8").split("TABLE V.")[1].split("TABLE VI.")[0]
        lm, topics = self.news()
        for number, *pair in re.findall(r"^(\d+)\t(.*?) \(.*\t(.*?) \(", re.sub("</?i>", "", table).lower(), re.M):
            shared = write(self.work / "shared.txt", [" ".join(w for w in pair[0].split() if w in pair[1].split())])
            command = ["score", write(self.work / "pair.txt", pair), "--lm", lm, "--per", "sentence"]
            outputs = [self.run(*command), self.run(*command, "--topics", topics, "--topic-text", shared)]
            plain, adapted = ([line.split() for line in output.splitlines()] for output in outputs)
            margins = [float(right[0]) - float(wrong[0]) for right, wrong in [plain, adapted]]
            what = f"Pair {number} ({plain[0][2]} and {plain[1][2]} unknown words): log10 margin, plain and adapted"
            row(what, f"{margins[0]:+.2f} {margins[1]:+.2f}")

    def cost(self) -> None:
        folder, name = self.data / "ctc/wav2vec2", "librispeech-test-other-b"
        command = [self.speed, folder / "tokens.txt", self.novels(), self.novel_topics(), self.hot_list(name)[0]]
        turns = [json.loads(subprocess.check_output([*command, folder / name])) for _ in range(TURNS)]
        audio, (sums, sweep) = turns[0]["audio"], turns[0]["normalisation"]
        row("Adapted rows: furthest sum from one", f"{sums:.1e}", "1e-4", sums < 1e-4)
        row("  furthest probability from a sweep's, relative", f"{sweep:.1e}", "1e-4", sweep < 1e-4)
        for key, what in [("fixed, first", "in a new process"), ("fixed, later", "once the model has been used")]:
            ratio = statistics.median(turn[key] / turn["plain"] for turn in turns)
            row(f"Set b, topics fixed, {what}: time against plain", f"{ratio:.2f}", "1.5", ratio <= 1.5)
        for key, what, target in [
            ("plain", "plain", 0),
            ("updated", "topics updated before every utterance", 1000),
            ("updated, cache", "topics and the cache updated", 1000),
            ("hot words", "hot words", 0),
        ]:
            speed = audio / statistics.median(turn[key] for turn in turns)
            row(f"Set b, {what}: times real time", f"{speed:,.0f}", f"{target or ''}", speed > target)
        change = 1000 * statistics.median(turn["hot words, change"] for turn in turns)
        row("Changing those hot words, ms", f"{change:.1f}", "10", change < 10)

    def mixture(self) -> None:
        lines = (self.data / "text/en-earnings22/train.txt").read_text(encoding="utf-8").splitlines()
        write(self.work / "calls-dev.txt", lines[9::10])
        rest = write(self.work / "calls.txt", (line for index, line in enumerate(lines) if index % 10 != 9))
        calls = self.made("calls.lugha", "ngram", "build", rest, "--order", 3)
        recipe = write(self.work / "mixed.toml", ["lm = ['novels.lugha', 'calls.lugha']", "dev = 'calls-dev.txt'"])
        references = self.references("earnings22")
        for what, lm, target in [("the novels", self.novels(), 0), ("the calls", calls, 0), ("both mixed", recipe, 37)]:
            rate = wer(references, self.decode("earnings22", references, "--lm", lm))
            row(f"earnings22, {what}: WER", f"{rate:.2f}", f"{target or ''}", not target or rate < target)
        weights = json.loads(self.run("info", recipe, "--json"))["metadata"]["weights"]
        row("  their weights", " ".join(f"{weight:.3f}" for weight in weights))

    def hot_list(self, name: str) -> tuple[Path, set[str]]:
        """The rare words of a set, among as rare words of other novels that it does not hold."""
        counts, others = (word_counts(self.data / f"text/en-novels/{part}.txt.gz") for part in ["train", "test"])
        said = {word for words in self.references(name).values() for word in words}
        candidates = sorted(word for word in others if counts[word] < RARE and word not in said)
        words = {word for word in said if counts[word] < RARE} | set(random.Random(1).sample(candidates, DISTRACTORS))
        return write(self.work / f"hot-{name}.txt", sorted(words)), words

    def hot_rows(self, name: str, system: str, hear: Callable[..., Texts], is_goal: bool = False) -> None:
        """Compares what `hear` finds in a set without its hot words and with them."""
        (path, hot), references = self.hot_list(name), self.references(name)
        said = Counter(word in hot for words in references.values() for word in words)
        found = (hear(), hear("--hot-words", path))
        before, after = (Counter(word in hot for word in errors(references, texts)) for texts in found)
        old, new = (100 * wrong[False] / said[False] for wrong in [before, after])
        fall = 100 * (1 - after[True] / before[True])
        what = f"Set {name[-1]}, {system}, {len(hot)} hot words: errors on the {said[True]} said"
        figure = f"{before[True]} to {after[True]}, {-fall:.0f}%"
        row(what, figure, "-33%" if is_goal else "", not is_goal or fall >= 100 / 3)
        met = not is_goal or new - old <= 0.1
        row("  WER on the other words", f"{old:.2f} to {new:.2f}", "+0.1" if is_goal else "", met)

    def hot_words(self) -> None:
        for name in ["librispeech-test-other-a", "librispeech-test-other-b"]:
            decode = partial(self.decode, name, self.references(name))
            self.hot_rows(name, "4-gram", partial(decode, "--lm", self.novels()), name.endswith("b"))
            self.hot_rows(name, "no LM", decode)

    def transcribe(self, name: str, *options: object) -> Texts:
        model = self.made("whisper-tiny.lugha", "convert", "hf:openai/whisper-tiny")
        output = self.run("transcribe", "--model", model, "--language", "en", *options, self.data / "speech" / name)
        texts = by_id(output).items()
        return {utterance: re.findall(r"\w+(?:'\w+)*", " ".join(words)) for utterance, words in texts}

    def whisper(self) -> None:
        name = "librispeech-test-other-b"
        self.hot_rows(name, "whisper-tiny", partial(self.transcribe, name))

    def chapters(self) -> None:
        topics: list[object] = ["--topics", self.novel_topics()]
        systems: dict[str, list[object]] = {
            "plain": [],
            "topics": topics,
            "topics with a first pass": [*topics, "--first-pass"],
            "the cache": ["--cache"],
            "topics and the cache": [*topics, "--cache"],
        }
        for name in ["librispeech-test-other-a", "librispeech-test-other-b"]:
            references = self.references(name)
            for what, options in systems.items():
                found: Texts = {}
                for _, chapter in groupby(sorted(references), lambda utterance: utterance.rsplit("-", 1)[0]):
                    found |= self.decode(name, chapter, "--lm", self.novels(), *options)
                row(f"Set {name[-1]} by chapters, {what}: WER", f"{wer(references, found):.2f}")


def main() -> None:
    parts = ["perplexity", "pairs", "cost", "mixture", "hot-words", "whisper", "chapters"]
    parser = argparse.ArgumentParser(description=__doc__)
    for path in ["lugha", "speed", "data", "work"]:
        parser.add_argument(path, type=Path)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(parts)}; by default all")
    options = parser.parse_args()
    bench = Bench(options.lugha, options.speed, options.data, options.work)
    for part in options.parts or parts:
        getattr(bench, part.replace("-", "_"))()


if __name__ == "__main__":
    main()
