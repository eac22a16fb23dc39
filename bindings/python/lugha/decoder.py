"""CTC prefix beam search."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from ctypes import byref, c_size_t, c_void_p
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _abi as abi
from . import _convert as convert
from ._calls import MONITOR, Handle, call
from ._search import Search, beside
from .errors import InvalidArgumentError
from .model import Model, models_in, pointers, where
from .options import AlphabetOptions, DecoderOptions, Text
from .results import Hypothesis, Result, Word
from .session import Session

if TYPE_CHECKING:
    from typing_extensions import Unpack

# So many frames under n-grams are decoded before anyone could press Ctrl-C, and need no thread to wait on.
_BRIEF = 3000


class _Alphabet(Handle):
    _free = abi.lugha_alphabet_free


class _Lexicon(Handle):
    _free = abi.lugha_lexicon_free


def _matrix(emissions: ArrayLike) -> NDArray[np.float32]:
    values = np.ascontiguousarray(emissions, np.float32)
    if values.ndim == 3 and len(values) == 1:
        return values[0]
    if values.ndim != 2:
        raise InvalidArgumentError(f"emissions must be [frames, tokens], not of shape {values.shape}")
    return values


class _Batch:
    """Utterances as the library takes them."""

    def __init__(self, utterances: Iterable[ArrayLike]) -> None:
        self.arrays = [_matrix(one) for one in utterances]
        self.count, widths = len(self.arrays), {array.shape[1] for array in self.arrays}
        if len(widths) > 1:
            raise InvalidArgumentError(f"the emissions differ in their numbers of tokens: {sorted(widths)}")
        self.columns = max(widths, default=0)
        self.values = (c_void_p * self.count)(*(array.ctypes.data for array in self.arrays))
        self.frames = (c_size_t * self.count)(*map(len, self.arrays))


class Decoder(Search):
    """Turns a CTC model's output into words. Threads may decode with it at once.

    Emissions are [frames, tokens] logits, log-probabilities or probabilities. Contiguous float32 is read in place.
    """

    _free, _prefix = abi.lugha_decoder_free, "lugha_decoder"

    def __init__(
        self,
        tokens: Text | Sequence[str] | Mapping[str, int],
        lm: Model | Sequence[Model] | None = None,
        *,
        lexicon: Text | Sequence[str] | None = None,
        alphabet: AlphabetOptions | None = None,
        **options: Unpack[DecoderOptions],
    ) -> None:
        """`tokens` names the columns: a file, a list, or a tokenizer's `get_vocab()`. With a `lexicon`, which is a file
        or a list, only its words are written. `alphabet` overrides what the names suggest, such as the blank.
        """
        chosen, lms = convert.options(abi.lugha_alphabet_options, alphabet or {}), models_in(lm)
        if isinstance(tokens, Mapping):
            if sorted(tokens.values()) != list(range(len(tokens))):
                raise InvalidArgumentError("the tokens' numbers must run from 0, each once")
            tokens = sorted(tokens, key=tokens.__getitem__)
        if isinstance(tokens, (str, os.PathLike)):
            letters, tokens = _Alphabet()._make(abi.lugha_alphabet_open, convert.path(tokens), chosen), where(tokens)
        else:
            letters = _Alphabet()._make(abi.lugha_alphabet_new, convert.texts(tokens), len(tokens), chosen)
        words = _Lexicon()
        if isinstance(lexicon, (str, os.PathLike)):
            words._make(abi.lugha_lexicon_open, convert.path(lexicon), letters._pointer)
            lexicon = where(lexicon)
        elif lexicon is not None:
            data = convert.lines(lexicon)
            words._make(abi.lugha_lexicon_open_text, data, len(data), letters._pointer)
        chosen = convert.options(abi.lugha_decoder_options, options)
        self._make(abi.lugha_decoder_new, letters._pointer, *pointers(lms), words._pointer, chosen, MONITOR)
        self._begin([tokens, lms], {"lexicon": lexicon, "alphabet": alphabet, **options})
        self._brief = _BRIEF if all(one.kind in ("ngram", "classes") for one in lms) else 0

    def _decode(self, emissions: ArrayLike) -> Any:
        values, result = _matrix(emissions), Result()
        frames, columns = values.shape
        if frames >= self._brief:
            return result._make(abi.lugha_decoder_decode, self._pointer, values.ctypes.data, frames, columns, MONITOR)
        call(abi.lugha_decoder_decode, self._pointer, values.ctypes.data, frames, columns, None, byref(result._pointer))
        return result

    def decode(self, emissions: ArrayLike) -> str:
        """The best text of one utterance."""
        result = self._decode(emissions)
        return abi.lugha_result_text(result._pointer, 0).decode()

    def hypotheses(self, emissions: ArrayLike) -> list[Hypothesis]:
        """The `n_best` texts of one utterance, with their scores and their words' frames."""
        return self._decode(emissions).hypotheses(0)

    def decode_batch(self, utterances: Iterable[ArrayLike], threads: int = 0) -> list[str]:
        """The best text of each utterance. Zero `threads` means one for each core."""
        batch = _Batch(utterances)
        arguments = (batch.values, batch.frames, batch.count, batch.columns, threads, MONITOR)
        return Result()._make(abi.lugha_decoder_decode_batch, self._pointer, *arguments).texts() if batch.count else []

    def adapt(self, session: Session) -> Decoder:
        """A decoder like this one, adapted as `session` now stands. It costs little, so do it before each utterance."""
        adapted: Decoder = Decoder.__new__(Decoder)._make(
            abi.lugha_decoder_with_session, self._pointer, session._pointer, MONITOR
        )
        adapted._begin([], {})
        adapted._origin, adapted._brief = None, self._brief
        return adapted

    def tune(self, utterances: Iterable[ArrayLike], references: Sequence[str], threads: int = 0) -> tuple[float, float]:
        """Takes on the weights with the fewest word errors, and gives the WER before and after, in percent."""
        batch = _Batch(utterances)
        texts = beside(batch.arrays, references, "references")
        return self._tune(batch.values, batch.frames, texts, batch.count, batch.columns, threads)

    def stream(self) -> Stream:
        """A decoder of frames as they arrive, with the present settings."""
        return Stream()._make(abi.lugha_stream_new, self._pointer, None)


class Stream(Handle):
    """One utterance after another, decoded as frames arrive. How they are cut into chunks changes no word."""

    _free = abi.lugha_stream_free

    def push(self, emissions: ArrayLike) -> None:
        """Takes the next frames."""
        values = _matrix(emissions)
        call(abi.lugha_stream_push, self._pointer, values.ctypes.data, *values.shape)

    def partial(self) -> Hypothesis:
        """The best words so far, without scores. The first `stable_count` are final."""
        return Result()._make(abi.lugha_stream_partial, self._pointer).hypotheses(0)[0]

    def take_stable(self) -> list[Word]:
        """The final words, which later results leave out. This keeps memory flat however long the stream."""
        return Result()._make(abi.lugha_stream_take_stable, self._pointer).hypotheses(0)[0].words

    def finish(self) -> list[Hypothesis]:
        """Ends the utterance, and gives its hypotheses. The stream is then ready for the next."""
        return Result()._make(abi.lugha_stream_finish, self._pointer).hypotheses(0)
