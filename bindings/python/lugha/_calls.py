"""Calls into the library: failures become exceptions, messages become warnings, and Ctrl-C cancels."""

from __future__ import annotations

import logging
import re
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable
from ctypes import byref, c_void_p, sizeof
from typing import Any, ClassVar

from . import _abi as abi
from . import errors

_EXCEPTIONS: dict[int, type[errors.Error]] = {
    abi.LUGHA_INVALID_ARGUMENT: errors.InvalidArgumentError,
    abi.LUGHA_NOT_FOUND: errors.NotFoundError,
    abi.LUGHA_IO_ERROR: errors.IoError,
    abi.LUGHA_BAD_INPUT: errors.BadInputError,
    abi.LUGHA_UNSUPPORTED: errors.UnsupportedError,
    abi.LUGHA_OUT_OF_MEMORY: errors.OutOfMemoryError,
    abi.LUGHA_DEVICE_ERROR: errors.DeviceError,
    abi.LUGHA_CALLBACK_FAILED: errors.HostModelError,
}

# What host models have raised, by the code that their callback gave for it.
raised: dict[int, BaseException] = {}
# Stands among the arguments of `run` where the monitor goes.
MONITOR = object()


class Handle:
    """Owns one of the library's handles."""

    _free: ClassVar[Any]
    _pointer: c_void_p

    def __new__(cls, *arguments: Any, **keywords: Any) -> Any:
        self = super().__new__(cls)
        self._pointer = c_void_p()
        return self

    def _make(self, function: Any, *arguments: Any) -> Any:
        """Has `function` make the handle, and gives `self`."""
        (run if any(one is MONITOR for one in arguments) else call)(function, *arguments, byref(self._pointer))
        return self

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        # Freeing may call back into Python, which is by then being taken apart.
        if not is_finalizing():
            self._free(self._pointer)

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError(f"this {type(self).__name__} cannot be pickled or copied; make one in each process")


class Cancellation(Handle):
    _free = abi.lugha_cancellation_free

    def __init__(self) -> None:
        self._pointer.value = abi.lugha_cancellation_new()

    def cancel(self) -> None:
        abi.lugha_cancellation_raise(self._pointer)


def callback_type(struct: Any, name: str) -> Any:
    return dict(struct._fields_)[name]


def call(function: Any, *arguments: Any) -> None:
    """For work that is over at once."""
    error = c_void_p()
    status = function(*arguments, byref(error))
    if status:
        raise _exception(status, error)


def _exception(status: int, error: c_void_p) -> BaseException:
    message = abi.lugha_error_message(error).decode(errors="replace")
    abi.lugha_error_free(error)
    code = re.search(r"failed with the code (\d+)$", message)
    if status == abi.LUGHA_CALLBACK_FAILED and code and int(code[1]) in raised:
        return raised.pop(int(code[1]))
    return _EXCEPTIONS.get(status, errors.Error)(message)


def _caller_level() -> int:
    """The `stacklevel` of the first frame outside the package."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    return level


def run(function: Any, *arguments: Any, cancellation: Cancellation | None = None) -> None:
    """For work that may take long. Only the main thread hears Ctrl-C, and only between bytecodes: so it leaves the
    work to another thread, and waits."""
    flag, messages, monitor = cancellation or Cancellation(), deque[tuple[int, bytes]](), abi.lugha_monitor()
    abi.lugha_monitor_init(byref(monitor), sizeof(monitor))
    monitor.cancellation = flag._pointer
    monitor.log = callback_type(abi.lugha_monitor, "log")(lambda _, level, text: messages.append((level, text)))
    failures: list[BaseException] = []
    done = threading.Event()

    def work(_: Cancellation) -> None:
        try:
            call(function, *(byref(monitor) if one is MONITOR else one for one in arguments))
        except BaseException as failure:
            failures.append(failure)
        finally:
            done.set()

    if threading.current_thread() is not threading.main_thread():
        work(flag)
    else:
        thread = threading.Thread(target=work, args=[flag], name="lugha", daemon=True)
        try:
            thread.start()
            # On Windows a wait without a limit hears nothing.
            while not done.wait(0.1):
                pass
        except BaseException as interruption:
            flag.cancel()
            # A second Ctrl-C leaves at once. The traceback then keeps alive all that the call is still reading.
            failures.append(interruption)
            if thread.ident is not None:
                done.wait()
            raise
    for level, text in messages:
        if level == abi.LUGHA_LOG_WARNING:
            warnings.warn(text.decode(errors="replace"), errors.InputWarning, stacklevel=_caller_level())
        else:
            logging.getLogger("lugha").info("%s", text.decode(errors="replace"))
    if failures:
        raise failures.pop()
