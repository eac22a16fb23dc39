"""One exception for each way in which a call can fail. Most are also one of Python's own."""


class Error(Exception):
    """Any failure in Lugha."""


class InvalidArgumentError(Error, ValueError):
    """The call does not accept one of its arguments."""


class NotFoundError(Error, FileNotFoundError):
    """A file or model does not exist."""


class IoError(Error, OSError):
    """The system refused to read or write."""


class BadInputError(Error, ValueError):
    """A file or array does not hold what it should."""


class UnsupportedError(Error, NotImplementedError):
    """This version, this build or this kind of model cannot do that."""


class OutOfMemoryError(Error, MemoryError):
    """Host or device memory ran out."""


class DeviceError(Error, RuntimeError):
    """An accelerator or its driver is missing or failed."""


class HostModelError(Error, ValueError):
    """A `HostModel` gave NaN or plus infinity. An exception that it raises comes through as it is."""


class InputWarning(UserWarning):
    """Something in the input is probably not what its author meant."""
