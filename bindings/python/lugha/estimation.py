"""Estimating n-gram models, by interpolated modified Kneser-Ney smoothing."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from . import _abi as abi
from . import _convert as convert
from ._calls import MONITOR, run
from .model import Model
from .options import ClassesOptions, EstimateOptions, Text

if TYPE_CHECKING:
    from typing_extensions import Unpack


def estimate(paths: Text | Iterable[Text], **options: Unpack[EstimateOptions]) -> Model:
    """The model of one or more files with a sentence a line, which may be compressed."""
    files, chosen = convert.paths(paths), convert.options(abi.lugha_estimate_options, options)
    return Model._of(None, abi.lugha_model_estimate, files, len(files), chosen, MONITOR)


def estimate_text(sentences: str | Iterable[str], **options: Unpack[EstimateOptions]) -> Model:
    """The model of sentences in memory: a list, or one string with a sentence a line."""
    data, chosen = convert.lines(sentences), convert.options(abi.lugha_estimate_options, options)
    return Model._of(None, abi.lugha_model_estimate_text, data, len(data), chosen, MONITOR)


def count(paths: Text | Iterable[Text], shard: Text, **options: Unpack[EstimateOptions]) -> None:
    """Writes the n-gram counts of text files to the file `shard`. Pruning and capping are left to `estimate_counts`."""
    files, chosen = convert.paths(paths), convert.options(abi.lugha_estimate_options, options)
    run(abi.lugha_counts_write, files, len(files), convert.path(shard), chosen, MONITOR)


def estimate_counts(shards: Iterable[Text], **options: Unpack[EstimateOptions]) -> Model:
    """From files of counts, in any order, the very model that `estimate` gives from their texts."""
    files, chosen = convert.paths(shards), convert.options(abi.lugha_estimate_options, options)
    return Model._of(None, abi.lugha_model_estimate_counts, files, len(files), chosen, MONITOR)


def induce_classes(paths: Text | Iterable[Text], output: Text, **options: Unpack[ClassesOptions]) -> None:
    """Puts each word of text files in a class, and writes the file that the option `classes` of `estimate` takes."""
    files, chosen = convert.paths(paths), convert.options(abi.lugha_classes_options, options)
    run(abi.lugha_classes_induce, files, len(files), convert.path(output), chosen, MONITOR)
