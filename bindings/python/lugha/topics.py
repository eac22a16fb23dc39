"""Topic models, by latent Dirichlet allocation."""

from __future__ import annotations

from collections.abc import Iterable
from ctypes import byref, c_size_t
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _abi as abi
from . import _convert as convert
from ._calls import MONITOR, Handle, call, run
from .model import where
from .options import Text, TopicsOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Topics(Handle):
    """A topic model, for a `Session` to adapt by. The largest topic is number 0. It pickles as its path."""

    _free = abi.lugha_topics_free
    _path: str | None = None

    def __init__(self, path: Text) -> None:
        """Opens a .lugha file."""
        self._make(abi.lugha_topics_open, convert.path(path), None, None)
        self._path = where(path)

    @staticmethod
    def train(paths: Text | Iterable[Text], **options: Unpack[TopicsOptions]) -> Topics:
        """The model of files in which a blank line ends a document, or of folders with a document in each file."""
        files, chosen = convert.paths(paths), convert.options(abi.lugha_topics_options, options)
        return Topics.__new__(Topics)._make(abi.lugha_topics_train, files, len(files), chosen, MONITOR)

    def __len__(self) -> int:
        return int(abi.lugha_topics_count(self._pointer))

    def __reduce__(self) -> tuple[Any, ...]:
        if self._path is None:
            raise TypeError("a topic model pickles as its path, and this one has none; save it first")
        return Topics, (self._path,)

    def save(self, path: Text) -> None:
        """Writes a .lugha file."""
        run(abi.lugha_topics_save, self._pointer, convert.path(path), MONITOR)
        self._path = self._path or where(path)

    def top_words(self, topic: int, count: int = 10) -> list[tuple[str, float]]:
        """A topic's likeliest words, each with its probability."""
        words, shares, found = np.empty(count, np.uint32), np.empty(count, np.float32), c_size_t()
        places = (count, words.ctypes.data, shares.ctypes.data, byref(found))
        call(abi.lugha_topics_top_words, self._pointer, topic, *places)
        names = [convert.word(abi.lugha_topics_word, self._pointer, int(word)) for word in words[: found.value]]
        return list(zip(names, shares.tolist()))

    def infer(self, document: str) -> NDArray[np.float32] | None:
        """Each topic's share of a document; None if the model knows none of its words."""
        data, shares, found = convert.text(document), np.empty(len(self), np.float32), c_size_t()
        call(abi.lugha_topics_infer, self._pointer, data, len(data), shares.ctypes.data, len(shares), byref(found))
        return shares if found.value else None
