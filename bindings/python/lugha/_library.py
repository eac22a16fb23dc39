"""Loads the shared library that comes with the package, or the one that LUGHA_LIBRARY names."""

import ctypes
import os
from pathlib import Path
from typing import Any

# CDLL releases the GIL for the length of every call.
_library = ctypes.CDLL(os.environ.get("LUGHA_LIBRARY") or str(Path(__file__).with_name("lugha.library")))


def declare(name: str, result: Any, *parameters: Any) -> Any:
    function = getattr(_library, name)
    function.restype, function.argtypes = result, parameters
    return function
