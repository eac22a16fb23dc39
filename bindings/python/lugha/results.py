"""What decoding, translation and rescoring give back. Scores are natural logarithms."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from . import _abi as abi
from ._calls import Handle


@dataclass(frozen=True)
class Word:
    """A recognised word. Its times are frame numbers from a `Decoder`, and seconds from a `Transcriber`."""

    text: str
    start: float
    end: float
    confidence: float


@dataclass(frozen=True)
class Hypothesis:
    """A transcript or a translation."""

    text: str
    score: float
    """What hypotheses are ranked by. A translation's is normalised for length."""
    acoustic: float
    """The acoustic model's part of the score."""
    language: float
    """The language models' part of it."""
    words: list[Word]
    stable_count: int
    """How many of the first words can no longer change."""
    tokens: list[int]
    """A translation's tokens, without the end token."""
    token_scores: list[float]
    truncated: bool
    """Whether the length limit ended a translation."""


def items(kind: Any, address: int, count: int) -> list[Any]:
    return list((kind * count).from_address(address)) if count else []


def words_of(owner: Any) -> list[Word]:
    found = items(abi.lugha_word, owner.words, owner.word_count)
    return [Word(word.text.decode(), word.start, word.end, word.confidence) for word in found]


class Result(Handle):
    _free = abi.lugha_result_free

    def texts(self) -> list[str]:
        count = abi.lugha_result_count(self._pointer)
        return [abi.lugha_result_text(self._pointer, index).decode() for index in range(count)]

    def hypotheses(self, index: int) -> list[Hypothesis]:
        found: list[Hypothesis] = []
        while address := abi.lugha_result_hypothesis(self._pointer, index, len(found)):
            one = abi.lugha_hypothesis.from_address(address)
            words, tokens = words_of(one), items(abi.lugha_token, one.tokens, one.token_count)
            scores = items(abi.c.c_float, one.token_scores, one.token_score_count)
            parts = (one.score, one.acoustic, one.language, words, one.stable_count, tokens, scores, one.truncated)
            found.append(Hypothesis(one.text.decode(), *parts))
        return found

    def lists(self) -> list[list[Hypothesis]]:
        return [self.hypotheses(index) for index in range(abi.lugha_result_count(self._pointer))]
