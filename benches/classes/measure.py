"""Measures word classes as De Pauw, Wagacha and Abade do, then as language models, and against parts of speech."""

import argparse
import json
import subprocess
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

# With the paper's perplexities.
METHODS = {
    "random": "204",
    "edit-distance": "180",
    "morphological": "173",
    "contextual": "167",
    "exchange --spelling-weight 0": "",
    "exchange": "",
}
# The class models that are mixed with the word model, chosen on the held-out tenth of `train`.
MIXED = [("exchange", 100), ("exchange", 230), ("exchange", 500)]
TAGGED_CLASSES = 100


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def verdict(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else 'MISSED'}"


def read(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").splitlines()


@dataclass
class Bench:
    lugha: Path
    data: Path
    work: Path
    seconds: dict[Path, float] = field(default_factory=dict)

    def run(self, *arguments: object) -> str:
        command = [str(part) for part in [self.lugha, "--quiet", *arguments]]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout

    def write(self, name: str, lines: Iterable[str]) -> Path:
        (self.work / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return self.work / name

    def luo(self, part: str) -> Path:
        return self.data / f"text/luo-news/{part}.txt"

    def induce(self, text: Path, method: str, count: int | None) -> tuple[Path, float]:
        """The file of classes, and the seconds that it took. Each is made once."""
        path, start = self.work / f"{text.stem}.{method}.{count}.tsv", time.perf_counter()
        if path not in self.seconds:
            size = ["--classes", count] if count else []
            self.run("classes", "induce", text, "--method", *method.split(), *size, "-o", path)
            self.seconds[path] = time.perf_counter() - start
        return path, self.seconds[path]

    def trigram(self, text: Path, classes: Path | None = None) -> Path:
        path = self.work / f"{(classes or text).stem}.lugha"
        self.run("ngram", "build", text, "--order", 3, *(["--classes", classes] if classes else []), "-o", path)
        return path

    def perplexity(self, lm: Path, text: Path) -> float:
        return float(json.loads(self.run("score", "--lm", lm, text, "--json"))["perplexity_without_oov"])

    def table(self) -> None:
        """As in the paper, classes of the whole corpus stand in for its words. Word models have classes of `train`."""
        row("5,000 classes", "Class sequence", "The paper's", "Words", "Largest class, % of text", "Seconds", "Target")
        parts = {part: read(self.luo(part)) for part in ("train", "test")}
        whole, found = self.write("whole.txt", parts["train"] + parts["test"]), {}
        for method, published in METHODS.items():
            path, seconds = self.induce(whole, method, 5000)
            classes = dict(line.split("\t") for line in read(path))
            lines = {part: [[classes[word] for word in line.split()] for line in parts[part]] for part in parts}
            train, test = (self.write(f"sequence-{part}.txt", map(" ".join, lines[part])) for part in lines)
            found[method] = self.perplexity(self.trigram(train), test)
            lm = self.trigram(self.luo("train"), self.induce(self.luo("train"), method, 5000)[0])
            sizes = Counter(name for line in lines["train"] for name in line)
            words, largest = self.perplexity(lm, self.luo("test")), 100 * max(sizes.values()) / sizes.total()
            is_maxent = method in ("morphological", "contextual")
            target = verdict("below random", found[method] < found["random"]) if is_maxent else ""
            row(method, found[method], published, words, largest, seconds, target)

    def models(self, text: Path, kinds: list[tuple[str, int | None]]) -> list[Path]:
        return [self.trigram(text), *(self.trigram(text, self.induce(text, *kind)[0]) for kind in kinds)]

    def recipe(self, models: list[Path], setting: str) -> Path:
        return self.write("mixed.toml", [f"lm = {[model.name for model in models]}", setting])

    def mixture(self) -> None:
        """Weights are fitted on a tenth of `train` with models of the rest, and then used with models of all of it."""
        lines = read(self.luo("train"))
        held_out = self.write("held-out.txt", lines[9::10])
        rest = self.write("rest.txt", (line for number, line in enumerate(lines) if number % 10 != 9))
        kinds: list[tuple[str, int | None]] = [*((method, None) for method in METHODS), *MIXED]
        (words, *parts), (all_words, *all_parts) = (self.models(text, kinds) for text in (rest, self.luo("train")))
        plain = self.perplexity(all_words, self.luo("test"))
        row("The word 3-gram, mixed with", "Held-out tenth", "Test", "Change, %", "Weights", "Target")
        row("nothing", self.perplexity(words, held_out), plain, "", "", "")
        choices = {f"{method}, at its default size": [index] for index, method in enumerate(METHODS)}
        choices[", ".join(f"{method} {count}" for method, count in MIXED)] = list(range(len(METHODS), len(kinds)))
        for name, chosen in choices.items():
            fitted = self.recipe([words, *(parts[index] for index in chosen)], f"dev = '{held_out.name}'")
            weights = json.loads(self.run("info", fitted, "--json"))["metadata"]["weights"]
            dev = self.perplexity(fitted, held_out)
            final = self.recipe([all_words, *(all_parts[index] for index in chosen)], f"weights = {weights}")
            test = self.perplexity(final, self.luo("test"))
            target = verdict("-10%", test <= 0.9 * plain) if len(chosen) > 1 or name.startswith("exchange,") else ""
            row(name, dev, test, 100 * (test / plain - 1), " ".join(f"{weight:.2f}" for weight in weights), target)

    def tagged(self, part: str) -> list[tuple[str, str]]:
        fields = (line.split() for line in read(self.data / f"pos/luo/{part}.conll"))
        return [(pair[0].lower(), pair[1]) for pair in fields if len(pair) == 2]

    def tags(self) -> None:
        """Each class takes its commonest tag in `pos/luo/train`; words with none take the commonest of all."""
        train, test = self.tagged("train"), self.tagged("test")
        usual = Counter(tag for _, tag in train).most_common(1)[0][0]
        row("Many-to-one accuracy, %", f"{TAGGED_CLASSES} classes", "5,000 classes")
        for method in METHODS:
            scores = []
            for count in (TAGGED_CLASSES, 5000):
                classes = dict(line.split("\t") for line in read(self.induce(self.luo("train"), method, count)[0]))
                counts: dict[str | None, Counter[str]] = defaultdict(Counter)
                for word, tag in train:
                    counts[classes.get(word)][tag] += 1
                best = {name: tags.most_common(1)[0][0] for name, tags in counts.items()}
                scores.append(100 * sum(best.get(classes.get(word), usual) == tag for word, tag in test) / len(test))
            row(method, *scores)
        row("always the commonest tag", 100 * sum(tag == usual for _, tag in test) / len(test), "")

    def novels(self) -> None:
        text, test = (self.data / f"text/en-novels/{part}.txt.gz" for part in ("train", "test"))
        path, seconds = self.induce(text, "exchange", 800)
        row("Exchange, 800 classes of the novels: seconds", seconds, verdict("180", seconds < 180))
        row("Their 3-gram's perplexity", self.perplexity(self.trigram(text, path), test))


def main() -> None:
    parts = ["table", "mixture", "tags", "novels"]
    parser = argparse.ArgumentParser(description=__doc__)
    for path in ["lugha", "data", "work"]:
        parser.add_argument(path, type=Path)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(parts)}; by default all")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(options.lugha, options.data, options.work)
    for part in options.parts or parts:
        getattr(bench, part)()
        print()


if __name__ == "__main__":
    main()
