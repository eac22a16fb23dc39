"""Beam search over translation models."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from . import _abi as abi
from . import _convert as convert
from ._calls import MONITOR, run
from ._search import Search, beside
from .model import Model, models_in, pointer_of, pointers
from .options import TranslatorOptions
from .results import Hypothesis, Result
from .session import Session

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Translator(Search):
    """Translates with one model or an ensemble, and perhaps any language model. Threads take turns at it."""

    _free, _prefix = abi.lugha_translator_free, "lugha_translator"

    def __init__(
        self, model: Model | Sequence[Model], lm: Model | None = None, **options: Unpack[TranslatorOptions]
    ) -> None:
        models, chosen = models_in(model), convert.options(abi.lugha_translator_options, options)
        self._make(abi.lugha_translator_new, *pointers(models), pointer_of(lm), chosen, MONITOR)
        self._begin([models, lm], options)

    def _translate(self, sources: Iterable[str], prefixes: Iterable[str] | None = None) -> Result:
        texts = convert.texts(source.rstrip("\r\n") for source in convert.listed(sources))
        starts = None if prefixes is None else beside(texts, prefixes, "prefixes")
        with self._turn() as pointer:
            return Result()._make(abi.lugha_translator_translate, pointer, texts, starts, len(texts), MONITOR)

    def translate(self, source: str) -> str:
        """The best translation of one line."""
        return self._translate([source]).texts()[0]

    def translate_batch(self, sources: Iterable[str]) -> list[str]:
        """The best translation of each line: far quicker than one at a time."""
        return self._translate(sources).texts()

    def hypotheses(
        self, sources: Iterable[str], target_prefixes: Iterable[str] | None = None
    ) -> list[list[Hypothesis]]:
        """The `n_best` translations of each line, with their scores. Each opens with its prefix, if those are given."""
        return self._translate(sources, target_prefixes).lists()

    def adapt(self, session: Session) -> None:
        """Goes on from a copy of `session`, which learns from each translation."""
        with self._turn() as pointer:
            run(abi.lugha_translator_set_session, pointer, session._pointer, MONITOR)
        self._origin = None

    def tune(self, sources: Iterable[str], references: Iterable[str]) -> tuple[float, float]:
        """Sets the weights that are unset to those with the best BLEU, and gives that without the LM and with it."""
        texts = convert.texts(sources)
        return self._tune(texts, beside(texts, references, "references"), len(texts))
