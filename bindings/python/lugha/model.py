"""Language models and translation models of every kind."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Sequence
from ctypes import byref, c_double, c_size_t, c_uint64, c_void_p, sizeof
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _abi as abi
from . import _convert as convert
from ._calls import MONITOR, Handle, call, run
from .errors import InvalidArgumentError
from .options import BridgeOptions, OpenOptions, PruneOptions, Text
from .results import Result, items
from .scorer import Scorer

if TYPE_CHECKING:
    from typing_extensions import Unpack

_score_ngram = abi.lugha_ngram_score


def where(path: Text) -> str:
    """A path that means the same from another working folder."""
    return path if isinstance(path, str) and path.startswith("hf:") else os.path.abspath(path)


def remake(function: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
    return function(*arguments, **keywords)


def pointer_of(model: Model | None) -> Any:
    if model is not None and not isinstance(model, Model):
        raise TypeError(f"expected a lugha.Model, not {type(model).__name__}")
    return None if model is None else model._pointer


def models_in(models: Model | Sequence[Model] | None) -> list[Model]:
    return [] if models is None else list(models) if isinstance(models, (list, tuple)) else [models]  # type: ignore[list-item]


def pointers(models: Sequence[Model]) -> tuple[Any, int]:
    return (c_void_p * len(models))(*map(pointer_of, models)), len(models)


@dataclass(frozen=True)
class Totals:
    """Sums over the sentences of a file. The end of each counts as one token and one character."""

    sentences: int
    tokens: int
    unknown: int
    characters: int
    score: float
    known_score: float

    @property
    def perplexity(self) -> float:
        """Of all tokens, unknown ones included."""
        return math.exp(-self.score / self.tokens) if self.tokens else math.nan


class _Ngram(Handle):
    _free = abi.lugha_ngram_free


class Model(Handle):
    """A source of scores, which are natural logarithms. It never changes, and threads and forked children may share it.

    It pickles as its path, or as those of the models that it was made from.
    """

    _free = abi.lugha_model_free
    _origin: tuple[Any, ...] | None = None

    kind: str
    """One of "ngram", "classes", "network", "host" and "combination"."""
    vocabulary_size: int
    order: int
    """An n-gram's order; otherwise 0."""
    counts: list[int]
    """The number of n-grams of each order."""
    end: int
    """The token that ends a sentence."""
    unknown: int | None
    """The token for anything outside the vocabulary."""
    whole_words: bool
    """Whether tokens are words, and not characters or subwords."""

    def __init__(self, path: Text, **options: Unpack[OpenOptions]) -> None:
        """Opens a .lugha, ARPA or KenLM file, a recipe, a Hugging Face folder or, by download, "hf:NAME"."""
        self._make(abi.lugha_model_open, convert.path(path), convert.options(abi.lugha_open_options, options), MONITOR)
        self._origin = (Model, [where(path)], options)

    @staticmethod
    def _of(origin: tuple[Any, ...] | None, function: Any, *arguments: Any) -> Model:
        model: Model = Model.__new__(Model)._make(function, *arguments)
        model._origin = origin
        return model

    def _make(self, function: Any, *arguments: Any) -> Any:
        super()._make(function, *arguments)
        info = abi.lugha_info.from_address(abi.lugha_model_info(self._pointer))
        self.kind, self.vocabulary_size, self.whole_words = info.kind.decode(), info.vocabulary_size, info.whole_words
        self.order, self.counts = info.order, items(c_uint64, info.counts, info.order)
        self.end, self.unknown = info.end, None if info.unknown == abi.LUGHA_NO_TOKEN else info.unknown
        self._ngram = _Ngram()._make(abi.lugha_ngram_new, self._pointer) if self.kind == "ngram" else None
        return self

    @staticmethod
    def from_bytes(data: bytes, **options: Unpack[OpenOptions]) -> Model:
        """Opens a copy of a .lugha, ARPA or KenLM file that lies in memory."""
        view, chosen = np.frombuffer(data, np.uint8), convert.options(abi.lugha_open_options, options)
        release = abi.lugha_model_open_buffer.argtypes[2]()
        return Model._of(None, abi.lugha_model_open_buffer, view.ctypes.data, view.size, release, None, chosen, MONITOR)

    def __reduce__(self) -> tuple[Any, ...]:
        if self._origin is None:
            raise TypeError("a model pickles as its path, and this one has none; save it first")
        return remake, self._origin

    def __repr__(self) -> str:
        return f"<lugha.Model: {self.kind} over {self.vocabulary_size} tokens>"

    def save(self, path: Text) -> None:
        """Writes an n-gram or a class model: as ARPA if the name ends in .arpa or .arpa.gz, and otherwise as .lugha."""
        run(abi.lugha_model_save, self._pointer, convert.path(path), MONITOR)
        self._origin = self._origin or (Model, [where(path)], {})

    def token(self, word: str) -> int | None:
        """The token of a word or piece, or `unknown` if there is none."""
        data = word.encode(errors="surrogateescape")
        token: int = abi.lugha_model_token(self._pointer, data, len(data))
        return None if token == abi.LUGHA_NO_TOKEN else token

    def word(self, token: int) -> str:
        """The name of a token."""
        return convert.word(abi.lugha_model_word, self._pointer, token)

    def __contains__(self, word: str) -> bool:
        return self.token(word) != self.unknown

    def _sized(self, function: Any, kind: Any, *arguments: Any) -> Any:
        """The array of `kind` that `function` fills."""
        count = c_size_t()
        function(self._pointer, *arguments, None, 0, byref(count), None)
        array = np.empty(count.value, kind)
        call(function, self._pointer, *arguments, array.ctypes.data, count.value, byref(count))
        return array

    def encode(self, sentence: str) -> NDArray[np.uint32]:
        """The tokens of a sentence, without start or end markers."""
        tokens: NDArray[np.uint32] = self._sized(abi.lugha_model_encode, np.uint32, convert.text(sentence))
        return tokens

    def decode(self, tokens: ArrayLike) -> str:
        """The sentence that tokens spell."""
        array = convert.numbers(tokens)
        return bytes(self._sized(abi.lugha_model_decode, np.uint8, array.ctypes.data, len(array))[:-1]).decode()

    def score(self, sentence: str, start: bool = True, end: bool = True) -> float:
        """The score of a sentence or, without its `start` or its `end`, of a part of one."""
        if self._ngram is not None:
            data = sentence.encode()
            total: float = _score_ngram(self._ngram._pointer, data, len(data), start, end)
            return total
        if start and end:
            return float(self.score_batch([sentence])[0])
        scorer, tokens = Scorer(self), [*self.encode(sentence.strip()), *[self.end] * end]
        states = [scorer.start(sentence_start=start)]
        for token in tokens[:-1]:
            states.append(scorer.advance(states[-1:], [token])[0])
        return float(scorer.score(states[: len(tokens)], tokens).sum(dtype=np.float64))

    def score_batch(self, sentences: Iterable[str], threads: int = 1) -> NDArray[np.float64]:
        """The score of each sentence: the quickest way to score many. Zero `threads` means one for each core."""
        sentences = convert.listed(sentences)
        data, totals = "\0".join(sentences).encode(), np.empty(len(sentences))
        chosen = convert.options(abi.lugha_scorer_options, {"threads": threads})
        run(
            abi.lugha_model_score_packed,
            self._pointer,
            data,
            len(data),
            len(totals),
            chosen,
            MONITOR,
            totals.ctypes.data,
        )
        return totals

    def token_scores(self, sentence: str) -> list[tuple[str, float]]:
        """Each token of a sentence, and then its end, with its score."""
        given = convert.texts([sentence.strip()])
        found = Result()._make(abi.lugha_model_score, self._pointer, given, 1, None, MONITOR).hypotheses(0)[0]
        return list(zip(map(self.word, [*found.tokens, self.end]), found.token_scores))

    def score_file(self, path: Text, threads: int = 1) -> Totals:
        """The sums behind the perplexity of a file with one sentence a line."""
        sums, chosen = abi.lugha_totals(), convert.options(abi.lugha_scorer_options, {"threads": threads})
        run(abi.lugha_model_score_file, self._pointer, convert.path(path), chosen, MONITOR, byref(sums), sizeof(sums))
        return Totals(sums.sentences, sums.tokens, sums.unknown, sums.characters, sums.score, sums.known_score)

    def prune(self, **options: Unpack[PruneOptions]) -> Model:
        """A smaller copy of an n-gram model. Give one of `threshold`, `file_size` and `ngrams`."""
        chosen = convert.options(abi.lugha_prune_options, options)
        return Model._of(None, abi.lugha_model_prune, self._pointer, chosen, MONITOR)

    def compact(self, bits: int = 8, threads: int = 1) -> Model:
        """A copy of an n-gram model in the compact layout, with so many `bits` in a value."""
        chosen = convert.options(abi.lugha_layout_options, {"layout": "compact", "bits": bits, "threads": threads})
        return Model._of(None, abi.lugha_model_with_layout, self._pointer, chosen, MONITOR)

    def with_members(self, name: str, members: Iterable[str]) -> Model:
        """A model like this one in which the class or word `name` stands for `members`, such as a user's contacts."""
        members = convert.listed(members)
        data, origin = convert.lines(members), (Model.with_members, [self, name, members], {})  # type: ignore[var-annotated]
        return Model._of(
            origin, abi.lugha_model_with_members, self._pointer, convert.text(name), data, len(data), MONITOR
        )

    def bridge(self, target: Model | None = None, **options: Unpack[BridgeOptions]) -> Model:
        """This model on the tokens of `target`, or on the `tokens` given, for a search of your own."""
        chosen, origin = convert.options(abi.lugha_bridge_options, options), (Model.bridge, [self, target], options)
        return Model._of(origin, abi.lugha_model_bridge, self._pointer, pointer_of(target), chosen, MONITOR)


def _weights(models: Sequence[Model], weights: Sequence[float] | None) -> Any:
    if weights is not None and len(weights) != len(models):
        raise InvalidArgumentError(f"there are {len(models)} models but {len(weights)} weights")
    return None if weights is None else (c_double * len(weights))(*weights)


def mix(models: Sequence[Model], weights: Sequence[float] | None = None, *, dev: Sequence[str] | None = None) -> Model:
    """The linear mixture of models: in equal parts, by `weights`, or by those that best fit the `dev` sentences."""
    (handles, count), data = pointers(models), None if dev is None else convert.lines(dev)
    given, origin = _weights(models, weights), (mix, [list(models), weights], {"dev": dev})
    return Model._of(origin, abi.lugha_model_mix, handles, given, count, data, len(data or b""), MONITOR)


def combine(models: Sequence[Model], weights: Sequence[float]) -> Model:
    """The model whose scores are the weighted sum of those of `models`, which share a vocabulary."""
    (handles, count), given = pointers(models), _weights(models, weights)
    return Model._of((combine, [list(models), weights], {}), abi.lugha_model_combine, handles, given, count)
