"""Fine-tunes t5-small, which has never seen Swahili, to translate into it."""

import argparse

from common import Bench, lines, parallel, row, spent, write

START = "hf:google-t5/t5-small"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--every", type=int, default=1, help="test on one line in this many")
    bench = Bench("t5", parser)
    model = bench.work / "tuned.lugha"
    data = ["--train", *parallel("sw", "train"), "--dev", *parallel("sw", "dev")]
    report = bench.train("finetune", model, "--model", START, *data, "--minutes", bench.options.minutes)
    test = [write(bench.work / path.name, lines(path)[:: bench.options.every]) for path in parallel("sw", "test")]
    row(f"English to Swahili, {len(lines(test[0])):,} lines", "BLEU", "chrF", "ROUGE-1", "ROUGE-2", "ROUGE-L")
    row("t5-small", *bench.translated("before", START, test, "--prefix", "translate English to Swahili: ").values())
    row(f"Fine-tuned: {spent(report)}", *bench.translated("after", model, test).values())
    # Names and numbers are the same in both languages, so a copy earns something too.
    rouge = bench.score("rouge", test[1], test[0])
    copied = [bench.score(metric, test[1], test[0])["score"] for metric in ("bleu", "chrf")]
    row("The English itself", *copied, *(rouge[f"rouge{kind}"]["f"] for kind in "12L"))


if __name__ == "__main__":
    main()
