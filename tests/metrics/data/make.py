"""Writes expected.json: what sacreBLEU and jiwer make of each pair of lines, and of them all; and rouge.json."""

import json
import random
from pathlib import Path

import jiwer
import sacrebleu
from rouge_score.rouge_scorer import RougeScorer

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


def rouge(pairs: list[tuple[str, str]]) -> str:
    """The English pairs, and random summaries over so few words that their subsequences tie, one a line."""
    draw, scorer = random.Random(1), RougeScorer(["rouge1", "rouge2", "rougeL", "rougeLsum"])

    def summary() -> str:
        return "\n".join(" ".join(draw.choices("abcde", k=draw.randrange(7))) for _ in range(draw.randrange(1, 4)))

    pairs = [pair for pair in pairs if "".join(pair).isascii()] + [(summary(), summary()) for _ in range(40)]
    rows = ([*pair, [[round(x, 8) for x in score] for score in scorer.score(*pair).values()]] for pair in pairs)
    return "[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n"


def main() -> None:
    references = (HERE / "reference.txt").read_text("utf-8").splitlines()
    hypotheses = (HERE / "hypothesis.txt").read_text("utf-8").splitlines()
    lines = [measure([wanted], [found]) for wanted, found in zip(references, hypotheses, strict=True)]
    expected = {"lines": lines, "corpus": measure(references, hypotheses)}
    (HERE / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
    (HERE / "rouge.json").write_text(rouge(list(zip(references, hypotheses, strict=True))))


if __name__ == "__main__":
    main()
