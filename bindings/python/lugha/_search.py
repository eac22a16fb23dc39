"""What decoders, translators, transcribers and rescorers share: settings, pickling, and taking turns."""

from __future__ import annotations

import contextlib
import os
import tempfile
import threading
from collections.abc import Iterator
from ctypes import byref, c_double
from pathlib import Path
from typing import Any, ClassVar

from . import _abi as abi
from . import _convert as convert
from ._calls import MONITOR, Handle, call, run
from .errors import InvalidArgumentError
from .model import remake
from .options import Text


class Search(Handle):
    _prefix: ClassVar[str]
    # The arguments that made it, unless it has since been adapted.
    _origin: tuple[Any, ...] | None = None

    def _begin(self, arguments: list[Any], keywords: Any) -> None:
        self._origin, self._locks = (type(self), arguments, dict(keywords)), dict[int, Any]()

    @contextlib.contextmanager
    def _turn(self) -> Iterator[Any]:
        # A forked child has a lock of its own: the thread that held the parent's is not there to let it go.
        with self._locks.setdefault(os.getpid(), threading.RLock()):
            yield self._pointer

    def load_settings(self, path: Text) -> None:
        """Takes on the settings in a file that `save_settings` or `lugha tune` wrote."""
        with self._turn() as pointer:
            call(getattr(abi, f"{self._prefix}_load_settings"), pointer, convert.path(path))

    def save_settings(self, path: Text) -> None:
        """Writes the settings, for `load_settings` or the command line's --settings."""
        with self._turn() as pointer:
            call(getattr(abi, f"{self._prefix}_save_settings"), pointer, convert.path(path))

    def _tune(self, *arguments: Any) -> tuple[float, float]:
        before, after = c_double(), c_double()
        with self._turn() as pointer:
            run(getattr(abi, f"{self._prefix}_tune"), pointer, *arguments, MONITOR, byref(before), byref(after))
        return before.value, after.value

    def __reduce__(self) -> tuple[Any, ...]:
        if self._origin is None:
            return super().__reduce__()
        with tempfile.TemporaryDirectory() as folder:
            self.save_settings(Path(folder, "settings.toml"))
            return remake, self._origin, Path(folder, "settings.toml").read_bytes()

    def __setstate__(self, settings: bytes) -> None:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "settings.toml").write_bytes(settings)
            self.load_settings(Path(folder, "settings.toml"))


def beside(inputs: Any, others: Any, name: str) -> Any:
    """The strings `others`, of which there must be one for each input."""
    encoded = convert.texts(others)
    if len(encoded) != len(inputs):
        raise InvalidArgumentError(f"there are {len(inputs)} inputs but {len(encoded)} {name}")
    return encoded
