"""Rajab (2022): translators from English over each kind of BPE, and the best of them with an n-gram fused in."""

import argparse
import json
from pathlib import Path

from common import Bench, lines, parallel, row, spent, write

# The size that the paper found best for each kind, and its BLEU after 30 epochs.
PUBLISHED = {
    "zu": {"subword-nmt": (4000, 1.71), "sentencepiece-bpe": (4000, 7.59)},
    "nso": {"subword-nmt": (4000, 14.53), "sentencepiece-bpe": (8000, 18.42)},
    "tn": {"subword-nmt": (40000, 26.79), "sentencepiece-bpe": (4000, 29.89)},
    "ts": {"subword-nmt": (20000, 34.58), "sentencepiece-bpe": (16000, 35.82)},
}
PUBLISHED_PAIRS = {"zu": 17292, "nso": 20672, "tn": 75070, "ts": 134823}


def distinct(bench: Bench, test: list[Path], hypotheses: Path) -> float:
    """BLEU with each source counted once."""
    sources, references = map(lines, test)
    first = {source.strip(): index for index, source in reversed(list(enumerate(sources)))}.values()
    sides = [("references", references), ("hypotheses", lines(hypotheses))]
    kept = [write(bench.work / f"distinct.{name}", (side[index] for index in first)) for name, side in sides]
    return float(bench.score("bleu", *kept)["score"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--language", choices=PUBLISHED, default="zu")
    parser.add_argument("--kinds", nargs="+", choices=PUBLISHED["zu"], default=list(PUBLISHED["zu"]))
    parser.add_argument("--minutes", type=float, default=20, help="for each kind; a later run may give more")
    parser.add_argument("--fuse", action="store_true", help="also fuse an n-gram into the SentencePiece model")
    bench = Bench("tokenisers", parser)
    language = bench.options.language
    train, dev, test = (parallel(language, part) for part in ("train", "dev", "test"))
    print(
        f"English to {language}: {len(lines(train[0])):,} training pairs, where the paper has "
        f"{PUBLISHED_PAIRS[language]:,}. Of the {len(lines(test[0])):,} test sources, "
        f"{len({line.strip() for line in lines(test[0])}):,} are distinct."
    )
    row("Model", "Trained", "Dev BLEU", "Test BLEU", "On distinct sources", "chrF", "Published, 30 epochs")
    for kind in bench.options.kinds:
        (size, published), name = PUBLISHED[language][kind], f"{language}.{kind}"
        model = bench.work / f"{name}.lugha"
        options = ["--kind", kind, "--size", size, "--minutes", bench.options.minutes]
        report = bench.train("translator", model, "--train", *train, "--dev", *dev, *options)
        scores, once = bench.translated(name, model, test), distinct(bench, test, bench.work / f"{name}.txt")
        on_dev = report["best"]["score"]["percent"]
        row(f"{kind} {size:,}", spent(report), on_dev, scores["BLEU"], once, scores["chrF"], published)
        if kind != "sentencepiece-bpe" or not bench.options.fuse:
            continue
        # The length penalty is tuned without the n-gram too, so that its gain is not put down to that.
        lm, settings = bench.work / f"{language}.ngram.lugha", bench.work / f"{language}.toml"
        bench.lugha("ngram", "build", train[1], "--tokenizer", model, "--order", 5, "-o", lm)
        for what, fused in [("its length penalty tuned", []), ("a 5-gram of the training targets", ["--lm", lm])]:
            tuning = ["--model", model, *fused, dev[0], "--references", dev[1], "-o", settings, "--json"]
            tuned = json.loads(bench.search("tune", "translate", *tuning))
            scores = bench.translated("tuned", model, test, *fused, "--settings", settings)
            once, chosen = distinct(bench, test, bench.work / "tuned.txt"), ", ".join(lines(settings))
            row(f"with {what}", chosen, tuned["bleu"], scores["BLEU"], once, scores["chrF"], "")


if __name__ == "__main__":
    main()
