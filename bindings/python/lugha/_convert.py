"""Python's values as the library's arguments."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from ctypes import addressof, byref, c_char_p, c_size_t, c_uint64, sizeof, string_at
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _abi as abi
from .errors import InvalidArgumentError
from .options import Text


def text(value: str) -> bytes:
    if not isinstance(value, str):
        raise TypeError(f"expected a string, not {type(value).__name__}")
    if "\0" in value:
        raise InvalidArgumentError(f"{value[:40]!r} holds a NUL")
    return value.encode()


def path(value: Text) -> bytes:
    encoded = os.fsencode(value)
    if b"\0" in encoded:
        raise InvalidArgumentError(f"the path {value!r} holds a NUL")
    return encoded


def listed(values: Iterable[Any]) -> list[Any]:
    if isinstance(values, (str, bytes)):
        raise TypeError("expected a list of strings, not one string")
    return list(values)


def texts(values: Iterable[str]) -> Any:
    encoded = [text(value) for value in listed(values)]
    return (c_char_p * len(encoded))(*encoded)


def paths(values: Text | Iterable[Text]) -> Any:
    encoded = [path(values)] if isinstance(values, (str, os.PathLike)) else [path(value) for value in values]
    return (c_char_p * len(encoded))(*encoded)


def lines(value: str | Iterable[str]) -> bytes:
    """A text, or its lines with or without their ends."""
    return text(value if isinstance(value, str) else "".join(line.rstrip("\r\n") + "\n" for line in value))


def numbers(values: ArrayLike, kind: Any = np.uint32) -> NDArray[Any]:
    """Tokens or, as int64, states."""
    given = np.asarray(values)
    array = np.ascontiguousarray(given, kind)
    if array.ndim != 1 or (array is not given and (array != given).any()):
        raise InvalidArgumentError("tokens and states must be one row of whole numbers, none of them negative")
    return array


def word(function: Any, handle: Any, token: int) -> str:
    """A name that the library gives with its length."""
    length = c_size_t()
    address = function(handle, token, byref(length)) if 0 <= token < abi.LUGHA_NO_TOKEN else None
    if not address:
        raise IndexError(f"there is no token {token}")
    return string_at(address, length.value).decode(errors="surrogateescape")


def defaults(struct: Any) -> Any:
    filled = struct()
    getattr(abi, f"{struct.__name__}_init")(byref(filled), sizeof(filled))
    return filled


def options(struct: Any, given: Mapping[str, Any]) -> Any:
    """A pointer to a `struct` with these changes. It keeps alive all that the struct points to."""
    filled, known = defaults(struct), abi.OPTIONS[struct.__name__]
    filled.kept = []
    for name, value in given.items():
        if name not in known:
            raise TypeError(f"there is no option {name!r}; there are {', '.join(known)}")
        kind, detail = known[name]
        if value is None:
            continue
        if kind == "choice":
            if value not in detail:
                raise InvalidArgumentError(f"{name} is {value!r}; use one of {', '.join(detail)}")
            value = detail[value]
        elif kind == "text":
            value = text(value) if isinstance(value, str) else path(value)
        elif kind == "handle":
            if type(value).__name__ != "Topics":
                raise TypeError(f"{name} must be a lugha.Topics, not {type(value).__name__}")
            value = value._pointer
        elif kind == "floats":
            room = len(getattr(filled, name))
            if len(value) > room:
                raise InvalidArgumentError(f"{name} has {len(value)} numbers; the limit is {room}")
            value = (*value, *getattr(filled, name)[len(value) :])
        elif kind in ("texts", "counts"):
            filled.kept.append(texts(value) if kind == "texts" else (c_uint64 * len(value))(*value))
            setattr(filled, detail, len(filled.kept[-1]))
            value = addressof(filled.kept[-1])
        setattr(filled, name, value)
        if kind == "int" and getattr(filled, name) != value:
            raise InvalidArgumentError(f"{name} is {value}, which is out of range")
    return byref(filled)
