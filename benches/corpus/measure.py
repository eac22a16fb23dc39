"""Measures what the corpus tools find in real text, and how long they take."""

import argparse
import gzip
import json
import random
import subprocess
import time
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

# Table 1 of Naira and others, for the original Swadesh list.
PUBLISHED = {
    ("Swahili", "Ngazija"): 41.1,
    ("Swahili", "Ndzwani"): 48.0,
    ("Swahili", "Maore"): 46.2,
    ("Ngazija", "Ndzwani"): 13.0,
    ("Ngazija", "Maore"): 17.6,
    ("Ndzwani", "Maore"): 4.3,
}
SWAHILI = ["text/sw-news/*.txt", "text/sw-alffa/train.txt", "mt/en-sw/*.sw"]


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def verdict(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else 'MISSED'}"


def read(path: Path) -> list[str]:
    return [line.strip() for line in path.read_text(encoding="utf-8").split("\n") if line.strip()]


@dataclass
class Bench:
    lugha: Path
    data: Path
    work: Path

    def corpus(self, *arguments: object) -> tuple[str, float]:
        command, start = [str(part) for part in [self.lugha, "--quiet", "corpus", *arguments]], time.perf_counter()
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout
        return output, time.perf_counter() - start

    def write(self, name: str, lines: Iterable[str]) -> Path:
        (self.work / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return self.work / name

    def distance(self) -> None:
        names, table = ["Swahili", "Ngazija", "Ndzwani", "Maore"], self.data / "lexicon/bantu-grollemund/wordlists.tsv"
        command = ["distance", table, "--languages", ",".join(names), "--json"]
        plain, bare = (json.loads(self.corpus(*command, *more)[0]) for more in ([], ["--ignore-accents"]))
        row("Languages", "As written", "Without accents", "The paper's", "Concepts")
        for (a, first), (b, second) in combinations(enumerate(names), 2):
            figures = plain["distances"][a][b], bare["distances"][a][b], PUBLISHED[first, second], plain["shared"][a][b]
            row(f"{first}, {second}", *figures)
        row("All 424 varieties: seconds", self.corpus("distance", table)[1])

    def select(self) -> None:
        """`tests/corpus` compares the lines with those of brute force."""
        texts = [path for pattern in SWAHILI for path in sorted(self.data.glob(pattern))]
        tables = sorted((self.data / "lexicon/comorian-french").glob("*.tsv"))
        lexicon = [part for table in tables for part in ("--lexicon", table)]
        row("Similarity", "Lines", "Kept", "Seconds", "Target")
        for similarity in (0.8, 1.0):
            options = ["--lexicon-column", "comorian", "--similarity", similarity, "-o", self.work / "kept.txt"]
            output, seconds = self.corpus("select", *texts, *lexicon, *options, "--json")
            counts = json.loads(output)
            row(similarity, counts["read"], counts["kept"], seconds, verdict("10 s", seconds < 10))

    def entropy(self) -> None:
        """Lines of one language are hidden among those of its relatives, and as many are asked for."""
        wanted = read(self.data / "mt/en-nso/dev.nso")
        others = [line for name in ("tn", "zu", "ts") for line in read(self.data / f"mt/en-{name}/train.{name}")[:5000]]
        pool = self.write("pool.txt", random.Random(1).sample(wanted + others, len(wanted) + len(others)))
        target = self.write("target.txt", read(self.data / "mt/en-nso/train.nso")[:1000])
        output, seconds = self.corpus("select", pool, "--lm-text", target, "--top", len(wanted))
        found = sum(line in set(wanted) for line in output.split("\n"))
        row(f"Of {len(wanted)} Sepedi lines among {len(others)} others, % found", 100 * found / len(wanted), seconds)

    def clean(self) -> None:
        folder, outputs = self.data / "mt/en-nso", ["-o", self.work / "clean.en", "-o", self.work / "clean.nso"]
        tests = ["--test", folder / "test.en", "--test", folder / "test.nso"]
        sides = ["--parallel", folder / "train.en", folder / "train.nso"]
        output, seconds = self.corpus("clean", *sides, *tests, *outputs, "--json")
        report = json.loads(output)
        leak = report["tests"][1]
        found = leak["copied"], leak["distinct"]
        train = set(read(folder / "train.nso"))
        leaks = [line for line in read(folder / "test.nso") if line in train]
        is_met = not set(leaks) & set(read(self.work / "clean.nso")) and len(leaks) <= leak["copied"]
        target = verdict(f"the {len(leaks)} and {len(set(leaks))} that match byte for byte", is_met)
        row("en-nso: test targets in train, and distinct ones", *found, target)
        row("More with a near copy: sources, targets", *(leak["nearly_copied"] for leak in report["tests"]))
        row("Pairs read and written, and seconds", report["read"], report["written"], seconds, report["rules"])
        novels = self.work / "novels.txt"
        novels.write_bytes(gzip.decompress((self.data / "text/en-novels/train.txt.gz").read_bytes()))
        row("The novels: MB/s", novels.stat().st_size / 1e6 / self.corpus("clean", novels, "-o", "/dev/null")[1])

    def foreign(self) -> None:
        """The samples are 500 lines of `train`, and the judged lines are of `dev`."""
        row("% of lines dropped", "Its own", "The other's", "Its own, with a sample of the other", "The other's")
        for own, other in [("luo", "en"), ("sw", "en"), ("zu", "en"), ("luo", "sw"), ("zu", "nso"), ("nso", "tn")]:
            paths = [self.data / f"mt/en-{own if name == 'en' else name}/dev.{name}" for name in (own, other)]
            ours, theirs = (self.write(path.name, read(path.with_stem("train"))[:500]) for path in paths)
            figures = []
            for more in ([], ["--foreign-sample", theirs]):
                for path in paths:
                    options = ["--skip", "sentences,repeats", "--language-sample", ours, *more, "-o", "/dev/null"]
                    report = json.loads(self.corpus("clean", path, *options, "--json")[0])
                    figures.append(100 * report["rules"].get("foreign", 0) / report["read"])
            row(f"{own}, against {other}", *figures)


def main() -> None:
    parts = ["distance", "select", "entropy", "clean", "foreign"]
    parser = argparse.ArgumentParser(description=__doc__)
    for path in ["lugha", "data", "work"]:
        parser.add_argument(path, type=Path)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(parts)}; by default all")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    for part in options.parts or parts:
        getattr(Bench(options.lugha, options.data, options.work), part)()
        print()


if __name__ == "__main__":
    main()
