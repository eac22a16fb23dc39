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
from .errors import InvalidArgumentError, UnsupportedError
from .model import remake
from .options import Text


class Search(Handle):
    _prefix: ClassVar[str]
    # The arguments that made it, unless it has since been adapted.
    _origin: tuple[Any, ...] | None = None
    # The process that has its threads, if it has any.
    _owner: int | None = None

    def _begin(self, arguments: list[Any], keywords: Any, keeps_threads: bool = False) -> None:
        self._origin, self._lock = (type(self), arguments, dict(keywords)), threading.RLock()
        self._owner = os.getpid() if keeps_threads else None

    @contextlib.contextmanager
    def _turn(self) -> Iterator[Any]:
        if self._owner not in (None, os.getpid()):
            raise UnsupportedError(f"threads do not survive a fork; make the {type(self).__name__} in the child")
        with self._lock:
            yield self._pointer

    def __del__(self, getpid: Any = os.getpid, free: Any = Handle.__del__) -> None:  # type: ignore[override]
        if self._owner in (None, getpid()):
            free(self)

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
