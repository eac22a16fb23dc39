"""Adaptation to one user's text."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from ctypes import byref, c_size_t
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _abi as abi
from . import _convert as convert
from ._calls import MONITOR, Handle, call
from .model import Model, pointer_of
from .options import SessionOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Session(Handle):
    """What one user's text has shown so far: topics, recent words and a mixture's weights, and their hot words.

    Pass it to the `adapt` of a decoder, translator or transcriber that has the same language model.
    """

    _free = abi.lugha_session_free

    def __init__(self, lm: Model | None = None, **options: Unpack[SessionOptions]) -> None:
        self._make(abi.lugha_session_new, pointer_of(lm), convert.options(abi.lugha_session_options, options), MONITOR)

    def observe(self, sentences: str | Iterable[str]) -> None:
        """Takes in text that was said or written."""
        data = convert.lines(sentences)
        call(abi.lugha_session_observe, self._pointer, data, len(data))

    def set_hot_words(self, phrases: Iterable[str] | Mapping[str, float], weight: float = 1.0) -> None:
        """Replaces the words and phrases to favour, which may each have a weight. `weight` multiplies all."""
        listed = [f"{key}\t{own}" for key, own in phrases.items()] if isinstance(phrases, Mapping) else phrases
        data = convert.lines(listed)
        call(abi.lugha_session_set_hot_words, self._pointer, data, len(data), weight)

    def set_topics(self, topics: str | ArrayLike) -> None:
        """Fixes the topics: to those of a text, such as an agenda, or to each one's share. [] frees them."""
        if isinstance(topics, str):
            data = convert.text(topics)
            call(abi.lugha_session_set_topic_text, self._pointer, data, len(data))
        else:
            shares = np.ascontiguousarray(topics, np.float32)
            call(abi.lugha_session_set_topics, self._pointer, shares.ctypes.data, shares.size)

    def _get(self, function: Any, kind: Any) -> Any:
        count = c_size_t()
        function(self._pointer, None, 0, byref(count), None)
        values = np.empty(count.value, kind)
        call(function, self._pointer, values.ctypes.data, count.value, byref(count))
        return values

    @property
    def topics(self) -> NDArray[np.float32]:
        """Each topic's present share."""
        return self._get(abi.lugha_session_get_topics, np.float32)

    @property
    def weights(self) -> NDArray[np.float64]:
        """The present weight of each part of a mixture."""
        return self._get(abi.lugha_session_get_weights, np.float64)

    def reset(self) -> None:
        """Forgets all that was observed, and topics that were set. Hot words stay."""
        call(abi.lugha_session_reset, self._pointer)

    def model(self) -> Model:
        """The language model as the session now stands. Later changes do not reach it."""
        return Model._of(None, abi.lugha_session_model, self._pointer)
