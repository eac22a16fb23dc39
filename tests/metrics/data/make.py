"""Writes expected.json: what sacreBLEU and jiwer make of each pair of lines, and of them all."""

import json
from pathlib import Path

import jiwer
import sacrebleu

HERE = Path(__file__).parent


def measure(references: list[str], hypotheses: list[str]) -> dict[str, float]:
    # jiwer also splits at no-break spaces, which Lugha takes as parts of words.
    wanted, found = ([line.replace("\N{NO-BREAK SPACE}", "~") for line in side] for side in (references, hypotheses))
    words, characters = jiwer.process_words(wanted, found), jiwer.process_characters(wanted, found)
    return {
        "bleu": sacrebleu.corpus_bleu(hypotheses, [references]).score,
        "chrf": sacrebleu.corpus_chrf(hypotheses, [references]).score,
        "word_errors": words.substitutions + words.deletions + words.insertions,
        "character_errors": characters.substitutions + characters.deletions + characters.insertions,
    }


def main() -> None:
    references = (HERE / "reference.txt").read_text("utf-8").splitlines()
    hypotheses = (HERE / "hypothesis.txt").read_text("utf-8").splitlines()
    lines = [measure([wanted], [found]) for wanted, found in zip(references, hypotheses, strict=True)]
    expected = {"lines": lines, "corpus": measure(references, hypotheses)}
    (HERE / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()
