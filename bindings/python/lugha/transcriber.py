"""Speech to text, with Whisper or wav2vec2."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from ctypes import byref, c_size_t, c_void_p, create_string_buffer
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Union

import numpy as np
from numpy.typing import ArrayLike

from . import _abi as abi
from . import _convert as convert
from ._calls import MONITOR, Cancellation, Handle, call, run
from ._search import Search, beside
from .errors import Error, InvalidArgumentError
from .model import Model, models_in, pointers, remake, where
from .options import OpenOptions, Text, TranscriberOptions
from .results import Word, items, words_of
from .session import Session

if TYPE_CHECKING:
    from typing_extensions import Unpack

Audio = Union[Text, bytes, ArrayLike]
"""The path of an audio or video file, its bytes, or samples as [frames] or [frames, channels]: floats or int16."""


@dataclass(frozen=True)
class Segment:
    """A sentence, or the words between two pauses. Times are in seconds."""

    text: str
    start: float
    end: float
    confidence: float
    words: list[Word]


@dataclass(frozen=True)
class Transcript:
    """What was heard in one recording."""

    text: str
    words: list[Word]
    segments: list[Segment]
    seconds: float
    language: str
    """The code of the language that was given or detected, or ""."""
    srt: str = field(repr=False)
    """The segments as SubRip subtitles."""
    vtt: str = field(repr=False)
    """The segments as WebVTT subtitles."""


def _segment(one: Any) -> Segment:
    return Segment(one.text.decode(), one.start, one.end, one.confidence, words_of(one))


class _Transcript(Handle):
    _free = abi.lugha_transcript_free

    def _subtitles(self, form: int) -> str:
        size = c_size_t()
        abi.lugha_transcript_subtitles(self._pointer, form, None, 0, byref(size), None)
        buffer = create_string_buffer(size.value)
        call(abi.lugha_transcript_subtitles, self._pointer, form, buffer, size.value, byref(size))
        return buffer.value.decode()

    def read(self) -> Transcript:
        one = abi.lugha_transcript.from_address(self._pointer.value or 0)
        segments = list(map(_segment, items(abi.lugha_segment, one.segments, one.segment_count)))
        subtitles = map(self._subtitles, [abi.LUGHA_SUBTITLES_SRT, abi.LUGHA_SUBTITLES_VTT])
        words = words_of(one)
        return Transcript(one.text.decode(), words, segments, one.seconds, one.language.decode(), *subtitles)


def _samples(given: Any) -> Any:
    array = np.asarray(given)
    if array.ndim not in (1, 2) or not (array.dtype == np.int16 or array.dtype.kind == "f"):
        raise InvalidArgumentError("samples must be floats or int16, as [frames] or [frames, channels]")
    if array.ndim == 2 and array.shape[1] > max(len(array), 8):
        raise InvalidArgumentError(f"samples of shape {array.shape} look like [channels, frames]; transpose them")
    return np.ascontiguousarray(array, np.int16 if array.dtype == np.int16 else np.float32)


def _audio(given: Audio, rate: int | None) -> tuple[Any, abi.lugha_audio]:
    """An array that must be kept, and its description."""
    if isinstance(given, (str, os.PathLike, bytes)):
        is_file = isinstance(given, bytes)
        data = np.frombuffer(given if isinstance(given, bytes) else convert.path(given) + b"\0", np.uint8)
        return data, abi.lugha_audio(
            abi.LUGHA_AUDIO_BYTES if is_file else abi.LUGHA_AUDIO_PATH, data.ctypes.data, len(data)
        )
    if rate is None:
        raise InvalidArgumentError("samples need their `rate`, such as 16000")
    array = _samples(given)
    encoding = abi.LUGHA_AUDIO_I16 if array.dtype == np.int16 else abi.LUGHA_AUDIO_F32
    return array, abi.lugha_audio(
        encoding, array.ctypes.data, len(array), rate, array.shape[1] if array.ndim == 2 else 1
    )


class SpeechModel(Handle):
    """Whisper or wav2vec2. It never changes, any number of transcribers may share it, and it pickles as its path."""

    _free = abi.lugha_speech_model_free

    def __init__(self, path: Text, **options: Unpack[OpenOptions]) -> None:
        """Opens a .lugha file, a Hugging Face folder or, by download, "hf:NAME"."""
        chosen = convert.options(abi.lugha_open_options, options)
        self._make(abi.lugha_speech_model_open, convert.path(path), chosen, MONITOR)
        self._origin = (SpeechModel, [where(path)], options)

    def __reduce__(self) -> tuple[Any, ...]:
        return remake, self._origin


class Transcriber(Search):
    """Turns speech into text, with any language models fused in. Calls from several threads take turns."""

    _free, _prefix = abi.lugha_transcriber_free, "lugha_transcriber"

    def __init__(
        self, model: SpeechModel, lm: Model | Sequence[Model] | None = None, **options: Unpack[TranscriberOptions]
    ) -> None:
        if not isinstance(model, SpeechModel):
            raise TypeError(f"expected a lugha.SpeechModel, not {type(model).__name__}")
        lms, chosen = models_in(lm), convert.options(abi.lugha_transcriber_options, options)
        self._make(abi.lugha_transcriber_new, model._pointer, *pointers(lms), chosen, MONITOR)
        self._begin([model, lms], options)

    def transcribe(
        self, audio: Audio, rate: int | None = None, on_segment: Callable[[Segment], object] | None = None
    ) -> Transcript:
        """One recording of any length. `on_segment` hears each segment once it is final, perhaps on another thread; it
        must not call this transcriber."""
        (_kept, described), found, cancellation = _audio(audio, rate), _Transcript(), Cancellation()
        failures: list[BaseException] = []

        def hear(_data: int, _input: int, address: int) -> None:
            try:
                if on_segment and not failures:
                    on_segment(_segment(abi.lugha_segment.from_address(address)))
            except BaseException as failure:
                failures.append(failure)
                cancellation.cancel()

        arguments = (byref(described), abi.lugha_segment_callback(hear), None, MONITOR, byref(found._pointer))
        try:
            with self._turn() as pointer:
                run(abi.lugha_transcriber_transcribe, pointer, *arguments, cancellation=cancellation)
        except Error:
            if not failures:
                raise
        if failures:
            raise failures.pop()
        return found.read()

    def transcribe_batch(self, recordings: Iterable[Audio], rate: int | None = None) -> list[Transcript]:
        """Several recordings, with their windows batched. It fails if one cannot be read."""
        given = [_audio(one, rate) for one in convert.listed(recordings)]
        described, made = (abi.lugha_audio * len(given))(*(one for _, one in given)), (c_void_p * len(given))()
        arguments = (described, len(given), abi.lugha_segment_callback(), None, MONITOR, made, None)
        found = [_Transcript() for _ in given]
        try:
            with self._turn() as pointer:
                run(abi.lugha_transcriber_transcribe_batch, pointer, *arguments)
        finally:
            for owner, address in zip(found, made):
                owner._pointer.value = address
        return [one.read() for one in found]

    def adapt(self, session: Session) -> None:
        """Goes on from a copy of `session`, hot words included, which learns from what is transcribed."""
        with self._turn() as pointer:
            run(abi.lugha_transcriber_set_session, pointer, session._pointer, MONITOR)
        self._origin = None

    def tune(self, paths: Iterable[Text], references: Iterable[str]) -> tuple[float, float]:
        """Takes on the weights with the fewest word errors, and gives the WER without the LM and with it."""
        files = convert.paths(paths)
        return self._tune(files, beside(files, references, "references"), len(files))

    def live(self, rate: int) -> Live:
        """A transcriber of one channel of sound as it is spoken. It needs wav2vec2."""
        with self._turn() as pointer:
            return Live()._make(abi.lugha_live_new, pointer, rate, 1)


class Live(Handle):
    """One utterance after another, transcribed one to two seconds behind the sound."""

    _free = abi.lugha_live_free

    def push(self, samples: ArrayLike) -> None:
        """Takes the next samples. The network runs once for each second, so do not call it from a device's callback."""
        array = _samples(samples)
        if array.size != len(array):
            raise InvalidArgumentError("live sound must have one channel")
        push = abi.lugha_live_push_i16 if array.dtype == np.int16 else abi.lugha_live_push_f32
        run(push, self._pointer, array.ctypes.data, len(array), MONITOR)

    def partial(self) -> Transcript:
        """The best words so far."""
        return _Transcript()._make(abi.lugha_live_partial, self._pointer).read()

    def take_stable(self) -> Transcript:
        """The final words, which later results leave out. This keeps memory flat however long the sound."""
        return _Transcript()._make(abi.lugha_live_take_stable, self._pointer).read()

    def finish(self) -> Transcript:
        """Ends the utterance, and gives the words that were not taken."""
        return _Transcript()._make(abi.lugha_live_finish, self._pointer).read()
