"""Models that are written in Python."""

from __future__ import annotations

import itertools
import threading
from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Callable, Hashable, Sequence
from ctypes import addressof, byref, c_float, c_uint64
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from . import _abi as abi
from . import _convert as convert
from ._calls import callback_type, raised
from .errors import InvalidArgumentError
from .model import Model
from .results import items

State = TypeVar("State", bound=Hashable)


class HostModel(ABC, Generic[State]):
    """A model of your own, such as a PyTorch network. `as_model` makes it serve wherever a `Model` does.

    Define `start`, `advance`, and `score` or `rows`. A state is any hashable value, such as a tuple of tokens; search
    merges on equal ones. Scores are natural logarithms, and minus infinity forbids a token. The methods take turns, but
    may run on any thread, so set up what is local to a thread, such as `torch.no_grad`, inside them.
    """

    @abstractmethod
    def start(self, sentence_start: bool, source: list[int]) -> State:
        """The state of an empty history. A language model ignores `source`."""

    @abstractmethod
    def advance(self, state: State, token: int) -> State:
        """The state after `token`. Some states are never scored, so a network should put its work off."""

    def score(self, states: list[State], tokens: list[int]) -> ArrayLike:
        """The score of each token after its state: what CTC search and rescoring ask for."""
        raise NotImplementedError

    def rows(self, states: list[State]) -> ArrayLike:
        """The score of every token after each state, as [states, tokens]: what translation and Whisper ask for."""
        raise NotImplementedError

    def as_model(self, tokens: Sequence[str] | Model, end: str = "</s>", unknown: str | None = None) -> Model:
        """The model over these `tokens`, or over those of another model.

        With an `unknown` token they are words. Otherwise they are characters or subwords, marked as an alphabet's are.
        """
        table = convert.defaults(abi.lugha_host_model)
        if isinstance(tokens, Model):
            table.tokens_of, width = tokens._pointer, tokens.vocabulary_size
        else:
            names = convert.texts(tokens)
            table.tokens, table.token_count, width = addressof(names), len(names), len(names)
            for field, name in [("end", end), ("unknown", unknown)]:
                if name is not None and name not in tokens:
                    raise InvalidArgumentError(f"the {field} token {name!r} is not among the tokens")
                setattr(table, field, abi.LUGHA_NO_TOKEN if name is None else list(tokens).index(name))
            table.whole_words = unknown is not None
        for name, callback in _CALLBACKS.items():
            if name not in ("score", "rows") or getattr(type(self), name) is not getattr(HostModel, name):
                setattr(table, name, callback)
        table.concurrent = True
        key = table.user_data = next(_numbers)
        _hosts[key] = _Host(self, width)
        try:
            return Model._of(
                (HostModel.as_model, [self, tokens, end, unknown], {}), abi.lugha_model_from_host, byref(table)
            )
        except Exception:
            del _hosts[key]
            raise


def _array(kind: Any, address: int, count: int) -> Any:
    return (kind * count).from_address(address)


class _Host:
    """The callbacks of one model, and the numbers by which the library knows its states."""

    def __init__(self, model: HostModel[Any], width: int) -> None:
        self.model, self.width = model, width
        self.numbers: dict[Hashable, int] = {}
        self.states: dict[int, Hashable] = {}
        self.uses: Counter[int] = Counter()
        # The garbage collector may free a scorer, and so give states back, in the middle of another callback.
        self.turn, self.released = threading.Lock(), deque[int]()

    def give(self, states: list[Hashable], address: int) -> None:
        numbers = [self.numbers.setdefault(state, next(_numbers)) for state in states]
        self.states.update(zip(numbers, states))
        self.uses.update(numbers)
        _array(c_uint64, address, len(numbers))[:] = numbers

    def named(self, address: int, count: int) -> list[Hashable]:
        return [self.states[number] for number in items(c_uint64, address, count)]

    def store(self, scores: ArrayLike, address: int, *shape: int) -> None:
        if np.shape(scores) != shape:
            raise InvalidArgumentError(f"the model gave scores of shape {np.shape(scores)}, not {shape}")
        np.frombuffer(_array(c_float, address, np.size(scores)), np.float32)[:] = np.ravel(scores)

    def start(self, sentence_start: bool, source: int, count: int, state: int) -> None:
        self.give([self.model.start(sentence_start, items(abi.lugha_token, source, count))], state)

    def advance(self, states: int, tokens: int, count: int, following: int) -> None:
        self.give(
            list(map(self.model.advance, self.named(states, count), items(abi.lugha_token, tokens, count))), following
        )

    def score(self, states: int, tokens: int, count: int, scores: int) -> None:
        self.store(self.model.score(self.named(states, count), items(abi.lugha_token, tokens, count)), scores, count)

    def rows(self, states: int, count: int, rows: int) -> None:
        self.store(self.model.rows(self.named(states, count)), rows, count, self.width)

    def release(self, states: int, count: int) -> None:
        self.released.extend(items(c_uint64, states, count))
        if self.turn.acquire(blocking=False):
            try:
                self.forget()
            finally:
                self.turn.release()

    def forget(self) -> None:
        while self.released:
            number = self.released.popleft()
            self.uses[number] -= 1
            if not self.uses[number]:
                del self.uses[number], self.numbers[self.states.pop(number)]


def _guarded(method: Callable[..., None]) -> Callable[..., int]:
    """An exception cannot cross the library, so it waits for the call to end."""

    def callback(key: int, *arguments: Any) -> int:
        try:
            with _hosts[key].turn:
                _hosts[key].forget()
                method(_hosts[key], *arguments)
        except BaseException as exception:
            code = next(_codes)
            raised[code] = exception
            return code
        return 0

    return callback


_numbers, _codes = itertools.count(1), itertools.count(1)
_hosts: dict[int, _Host] = {}
_FUNCTIONS: dict[str, Any] = {name: _guarded(getattr(_Host, name)) for name in ["start", "advance", "score", "rows"]}
_FUNCTIONS |= {"release": lambda key, states, count: _hosts[key].release(states, count), "destroy": _hosts.pop}
_CALLBACKS = {name: callback_type(abi.lugha_host_model, name)(own) for name, own in _FUNCTIONS.items()}
