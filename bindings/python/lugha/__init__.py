"""Language models and decoders for speech recognition and translation.

    lm = lugha.estimate("corpus.txt")
    lugha.Decoder("vocab.json", lm).decode(emissions)
    lugha.Transcriber(lugha.SpeechModel("hf:openai/whisper-tiny"), lm).transcribe("talk.mp3").text

Scores are natural logarithms. Every call releases the GIL. `lugha.options` describes the keyword arguments, and
`lugha.kenlm`, `lugha.transformers` and `lugha.dask` join Lugha to those packages.
"""

import importlib
from types import ModuleType

from . import _abi, options
from .decoder import Decoder, Stream
from .errors import (
    BadInputError,
    DeviceError,
    Error,
    HostModelError,
    InputWarning,
    InvalidArgumentError,
    IoError,
    NotFoundError,
    OutOfMemoryError,
    UnsupportedError,
)
from .estimation import count, estimate, estimate_counts, estimate_text, induce_classes
from .host import HostModel
from .model import Model, Totals, combine, mix
from .rescorer import Rescorer
from .results import Hypothesis, Word
from .scorer import Scorer
from .session import Session
from .topics import Topics
from .transcriber import Live, Segment, SpeechModel, Transcriber, Transcript
from .translator import Translator

__version__: str = _abi.lugha_library_version().decode()
__all__ = [
    "BadInputError",
    "Decoder",
    "DeviceError",
    "Error",
    "HostModel",
    "HostModelError",
    "Hypothesis",
    "InputWarning",
    "InvalidArgumentError",
    "IoError",
    "Live",
    "Model",
    "NotFoundError",
    "OutOfMemoryError",
    "Rescorer",
    "Scorer",
    "Segment",
    "Session",
    "SpeechModel",
    "Stream",
    "Topics",
    "Totals",
    "Transcriber",
    "Transcript",
    "Translator",
    "UnsupportedError",
    "Word",
    "combine",
    "count",
    "estimate",
    "estimate_counts",
    "estimate_text",
    "induce_classes",
    "mix",
    "options",
    "request_amx",
]


def __getattr__(name: str) -> ModuleType:
    if name not in ("dask", "kenlm", "transformers"):
        raise AttributeError(f"module 'lugha' has no attribute {name!r}")
    return importlib.import_module(f"lugha.{name}")


def request_amx() -> bool:
    """Asks Linux to let this process use Intel's AMX, and says whether networks opened from now on will."""
    return bool(_abi.lugha_library_request_amx())
