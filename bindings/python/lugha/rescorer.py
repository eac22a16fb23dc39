"""Rescoring n-best lists and lattices."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from ctypes import addressof, byref, c_double
from typing import TYPE_CHECKING, Any

from . import _abi as abi
from . import _convert as convert
from ._calls import MONITOR
from ._search import Search
from .errors import InvalidArgumentError
from .model import Model, pointer_of
from .options import RescorerOptions, Text
from .results import Hypothesis, Result

if TYPE_CHECKING:
    from typing_extensions import TypedDict, Unpack

    class FileOptions(TypedDict, total=False):
        words: Text
        acoustic_costs: Text
        lm_costs: Text
        silent: Sequence[str]


def _first_pass(paths: Text | Iterable[Text], others: Any) -> Any:
    files = convert.defaults(abi.lugha_first_pass)
    files.kept = convert.paths(paths)
    files.paths, files.path_count = addressof(files.kept), len(files.kept)
    for name, path in others.items():
        if name == "silent":
            files.kept_silent = convert.texts(path)
            files.silent, files.silent_count = addressof(files.kept_silent), len(files.kept_silent)
        elif name in ("words", "acoustic_costs", "lm_costs"):
            setattr(files, name, None if path is None else convert.path(path))
        else:
            raise TypeError(f"there is no option {name!r}; there are words, acoustic_costs, lm_costs and silent")
    return byref(files)


class Rescorer(Search):
    """Ranks the hypotheses of another system's first pass anew, as `lugha rescore` does."""

    _free, _prefix = abi.lugha_rescorer_free, "lugha_rescorer"

    def __init__(self, lm: Model | None, old_lm: Model | None = None, **options: Unpack[RescorerOptions]) -> None:
        """`old_lm` is the first pass's n-gram: with it, just its part of the old scores is replaced."""
        chosen = convert.options(abi.lugha_rescorer_options, options)
        self._make(abi.lugha_rescorer_new, pointer_of(lm), pointer_of(old_lm), chosen, MONITOR)
        self._begin([lm, old_lm], options)

    def rescore(
        self, texts: Sequence[str], acoustic: Sequence[float], language: Sequence[float] | None = None
    ) -> list[Hypothesis]:
        """The `n_best` of one list, given the first pass's acoustic scores and perhaps its language scores."""
        sentences = convert.texts(texts)
        scores = [None if own is None else (c_double * len(own))(*own) for own in (acoustic, language)]
        if any(own is not None and len(own) != len(sentences) for own in scores):
            raise InvalidArgumentError(f"each of the {len(sentences)} texts needs one score of each kind")
        with self._turn() as pointer:
            return (
                Result()
                ._make(abi.lugha_rescorer_rescore_list, pointer, sentences, *scores, len(sentences), MONITOR)
                .hypotheses(0)
            )

    def rescore_files(
        self, paths: Text | Iterable[Text], output: Text | None = None, **others: Unpack[FileOptions]
    ) -> list[tuple[str, list[Hypothesis]]]:
        """The id and the `n_best` of each utterance in Moses, SLF or Kaldi files. Lattices are written to `output`.

        Kaldi's files may need its `words` table and, for a list, the files of `acoustic_costs` and `lm_costs`.
        `silent` words, such as "sil", are neither scored nor given.
        """
        place = None if output is None else convert.path(output)
        with self._turn() as pointer:
            result = Result()._make(abi.lugha_rescorer_rescore, pointer, _first_pass(paths, others), place, MONITOR)
        return [(abi.lugha_result_id(result._pointer, index).decode(), own) for index, own in enumerate(result.lists())]

    def tune(
        self, paths: Text | Iterable[Text], references: Text, **others: Unpack[FileOptions]
    ) -> tuple[float, float]:
        """Takes on the best weights for a file of `references`, and gives the WER or BLEU before and after."""
        return self._tune(_first_pass(paths, others), convert.path(references))
