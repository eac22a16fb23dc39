"""Stepping any model from a search of your own."""

from __future__ import annotations

from ctypes import byref, c_uint64
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _abi as abi
from . import _convert as convert
from ._calls import Handle, call
from .errors import InvalidArgumentError

if TYPE_CHECKING:
    from .model import Model


class Scorer(Handle):
    """Scores tokens after histories, in batches, for one thread at a time.

    A state is a number that names a history. It never changes, and equal states have equal futures.
    """

    _free = abi.lugha_scorer_free

    def __init__(self, model: Model, threads: int = 1) -> None:
        self._make(
            abi.lugha_scorer_new, model._pointer, convert.options(abi.lugha_scorer_options, {"threads": threads})
        )
        self._width = model.vocabulary_size

    def start(self, prompt: ArrayLike = (), sentence_start: bool = True) -> int:
        """The state after the tokens of `prompt`, which are not scored."""
        context, tokens, state = convert.defaults(abi.lugha_context), convert.numbers(prompt), c_uint64()
        context.sentence_start, context.prompt, context.prompt_count = sentence_start, tokens.ctypes.data, len(tokens)
        call(abi.lugha_scorer_start, self._pointer, byref(context), byref(state))
        return state.value

    def _step(self, states: ArrayLike, tokens: ArrayLike, *kinds: Any) -> list[Any]:
        before, after = convert.numbers(states, np.int64), convert.numbers(tokens)
        if len(before) != len(after):
            raise InvalidArgumentError(f"there are {len(before)} states but {len(after)} tokens")
        results = [None if kind is None else np.empty(len(before), kind) for kind in kinds]
        places = [None if result is None else result.ctypes.data for result in results]
        call(abi.lugha_scorer_step, self._pointer, before.ctypes.data, after.ctypes.data, len(before), *places)
        return results

    def step(self, states: ArrayLike, tokens: ArrayLike) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        """The score of each token after its state, and the state that follows."""
        scores, following = self._step(states, tokens, np.float32, np.int64)
        return scores, following

    def score(self, states: ArrayLike, tokens: ArrayLike) -> NDArray[np.float32]:
        """The scores of `step` alone."""
        return self._step(states, tokens, np.float32, None)[0]

    def advance(self, states: ArrayLike, tokens: ArrayLike) -> NDArray[np.int64]:
        """The states of `step` alone. A network puts the work off, and later does all that is needed in one batch."""
        return self._step(states, tokens, None, np.int64)[1]

    def finish(self, states: ArrayLike) -> NDArray[np.float32]:
        """The score of ending the sentence after each state."""
        before = convert.numbers(states, np.int64)
        scores = np.empty(len(before), np.float32)
        call(abi.lugha_scorer_finish, self._pointer, before.ctypes.data, len(before), scores.ctypes.data)
        return scores

    def rows(self, states: ArrayLike, weight: float = 1.0) -> NDArray[np.float32]:
        """`weight` times the score of every token after each state, as [states, tokens]."""
        before = convert.numbers(states, np.int64)
        rows = np.zeros((len(before), self._width), np.float32)
        call(abi.lugha_scorer_add_rows, self._pointer, before.ctypes.data, len(before), weight, rows.ctypes.data)
        return rows

    def retain(self, states: ArrayLike) -> None:
        """Lets go of all other states. Call it now and then: until then, states take memory."""
        live = convert.numbers(states, np.int64)
        call(abi.lugha_scorer_retain, self._pointer, live.ctypes.data, len(live))
