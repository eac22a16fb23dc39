"""A stand-in for KenLM's Python module, over any n-gram file that Lugha opens. As in KenLM, scores are log10.

Call `install` before importing a package, such as pyctcdecode, that imports `kenlm`.
"""

from __future__ import annotations

import enum
import math
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from . import _abi as abi
from . import model
from .errors import Error
from .options import Text

_LOG10_E = math.log10(math.e)
_UNKNOWN, _START = 0, 1


def install() -> None:
    """Makes `import kenlm` give this module from now on."""
    sys.modules["kenlm"] = sys.modules[__name__]


class LoadMethod(enum.IntEnum):
    """How a binary file comes into memory."""

    LAZY = 0
    POPULATE_OR_LAZY = 1
    POPULATE_OR_READ = 2
    READ = 3
    PARALLEL_READ = 4


class ARPALoadComplain(enum.IntEnum):
    """Accepted, and without effect."""

    ALL = 0
    EXPENSIVE = 1
    NONE = 2


@dataclass
class Config:
    """How to open a model. Only `load_method` has an effect."""

    load_method: int = LoadMethod.POPULATE_OR_READ
    show_progress: bool = True
    arpa_complain: int = ARPALoadComplain.ALL


@dataclass(frozen=True)
class FullScoreReturn:
    """A word's score, the length of the n-gram that gave it, and whether the model lacks the word."""

    log_prob: float
    ngram_length: int
    oov: bool


class State:
    """As much of a history as can still matter. States compare and hash by that."""

    __slots__ = ["_bytes", "_tokens"]

    def __init__(self) -> None:
        self._bytes = bytes(abi.c.sizeof(abi.lugha_ngram_state))
        self._tokens: tuple[int, ...] = ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, State) and self._bytes == other._bytes

    def __lt__(self, other: State) -> bool:
        return self._bytes < other._bytes

    def __hash__(self) -> int:
        return hash(self._bytes)


def _encoded(text: str | bytes) -> bytes:
    return text.encode() if isinstance(text, str) else text


class Model:
    """An n-gram model over words, or over pieces that spaces part."""

    def __init__(self, path: Text | bytes, config: Config | None = None) -> None:
        self.path = os.path.abspath(os.fsencode(path))
        self._config = config = config or Config()
        mode: Any = ["map", "populate", "populate", "copy", "copy"][config.load_method]
        try:
            self._model = model.Model(os.fsdecode(self.path), load_mode=mode)
        except Error as error:
            raise OSError(f"Cannot read model: {error}") from error
        if self._model._ngram is None:
            raise OSError(f"Cannot read model: {os.fsdecode(path)} is a {self._model.kind}, not an n-gram")
        self._ngram, self.order = self._model._ngram._pointer, self._model.order

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.path, self._config)

    def __repr__(self) -> str:
        return f"<Model from {os.path.basename(self.path)!r}>"

    def _token(self, word: str | bytes) -> int:
        data = _encoded(word)
        return abi.lugha_model_token(self._model._pointer, data, len(data))

    def __contains__(self, word: str | bytes) -> bool:
        return self._token(word) != _UNKNOWN

    def _start(self, state: State, is_sentence: bool) -> State:
        raw = abi.lugha_ngram_state()
        abi.lugha_ngram_start(self._ngram, is_sentence, abi.c.byref(raw))
        state._bytes, state._tokens = bytes(raw), (_START,) if is_sentence else ()
        return state

    def BeginSentenceWrite(self, state: State) -> None:
        """Sets `state` to the start of a sentence."""
        self._start(state, True)

    def NullContextWrite(self, state: State) -> None:
        """Sets `state` to no context."""
        self._start(state, False)

    def BaseScore(self, in_state: State, word: str | bytes, out_state: State) -> float:
        """The score of `word` after `in_state`. `out_state` is set to what follows."""
        token, raw = self._token(word), abi.lugha_ngram_state()
        score: float = abi.lugha_ngram_step(self._ngram, in_state._bytes, token, abi.c.byref(raw))
        out_state._bytes, out_state._tokens = bytes(raw), (*in_state._tokens, token)[-self.order :]
        return score * _LOG10_E

    def BaseFullScore(self, in_state: State, word: str | bytes, out_state: State) -> FullScoreReturn:
        """As `BaseScore`, with how the score came about."""
        score, tokens = self.BaseScore(in_state, word, out_state), out_state._tokens
        length = abi.lugha_ngram_match(self._ngram, (abi.lugha_token * len(tokens))(*tokens), len(tokens))
        return FullScoreReturn(score, length, tokens[-1] == _UNKNOWN)

    def full_scores(
        self, sentence: str | bytes, bos: bool = True, eos: bool = True
    ) -> Iterator[tuple[float, int, bool]]:
        """For each word, and then the end if `eos`, the fields of `BaseFullScore`."""
        state = self._start(State(), bos)
        for word in [*_encoded(sentence).split(), *[b"</s>"] * eos]:
            found = self.BaseFullScore(state, word, state)
            yield found.log_prob, found.ngram_length, found.oov

    def score(self, sentence: str | bytes, bos: bool = True, eos: bool = True) -> float:
        """The score of a sentence, from its start if `bos`, and with its end if `eos`."""
        # The quick way drops markers, parts words only at spaces and tabs, and applies a model's own tokeniser.
        if isinstance(sentence, str) and self._model.whole_words and "<" not in sentence and sentence.isprintable():
            data = sentence.encode()
            return abi.lugha_ngram_score(self._ngram, data, len(data), bos, eos) * _LOG10_E
        words = _encoded(sentence).split()
        if isinstance(sentence, str) and sentence.endswith("\n"):
            return self.score(b" ".join(words).decode(), bos, eos)
        state = self._start(State(), bos)
        return sum((self.BaseScore(state, word, state) for word in [*words, *[b"</s>"] * eos]), 0.0)

    def perplexity(self, sentence: str | bytes) -> float:
        """That of a whole sentence, with its end counted as a word."""
        return 10.0 ** (-self.score(sentence) / (len(_encoded(sentence).split()) + 1))


LanguageModel = Model
