"""Naira et al. (2024): does a related language help, and does choosing its sentences? Sepedi stands in for Comorian,
and Setswana for Swahili."""

import argparse
import random

from common import Bench, lines, parallel, row, spent, write

PAIRS = 3000
MIXES = ["alone", "selected", "random"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mixes", nargs="+", choices=MIXES, default=MIXES)
    parser.add_argument("--minutes", type=float, default=15, help="for each mix")
    bench = Bench("transfer", parser)
    files = {mix: [bench.work / f"{mix}.{side}" for side in ("source", "target")] for mix in MIXES}
    for path, whole in zip(files["alone"], parallel("nso", "train"), strict=True):
        write(path, lines(whole)[:PAIRS])

    # The paper's rule for text: four in five of a sentence's words are the target's very words.
    related, (source, target) = parallel("tn", "train"), files["selected"]
    rule = ["--lexicon", files["alone"][1], "--share", 0.8, "--similarity", 1]
    bench.lugha("corpus", "select", "--parallel", *reversed(related), *rule, "-o", target, "-o", source)
    pool = list(zip(*map(lines, related), strict=True))
    drawn = random.Random(1).sample(pool, len(lines(source)))
    for side, path in enumerate(files["random"]):
        write(path, (pair[side] for pair in drawn))

    row("Sepedi", "Setswana pairs", "Their words", "Trained", "BLEU", "chrF", "ROUGE-1", "ROUGE-2", "ROUGE-L")
    for mix in bench.options.mixes:
        model, added = bench.work / f"{mix}.lugha", [] if mix == "alone" else lines(files[mix][1])
        train = ["--train", *files["alone"], *(["--train", *files[mix]] if added else [])]
        # The epochs differ in length, and searching the dev set after each short one would take most of the time.
        budget = ["--minutes", bench.options.minutes, "--validate-every", 100, "--dev-size", 300]
        report = bench.train("translator", model, *train, "--dev", *parallel("nso", "dev"), *budget)
        scores = bench.translated(mix, model, parallel("nso", "test"))
        row(mix, len(added), sum(len(line.split()) for line in added), spent(report), *scores.values())


if __name__ == "__main__":
    main()
