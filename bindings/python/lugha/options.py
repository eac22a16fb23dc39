"""The keyword arguments of each kind of call. One that is left out, or is None, has its default."""

# bindings/generate makes this file from include/lugha.h: do not edit it.
# ruff: noqa: E501
# fmt: off

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, TypedDict, Union

if TYPE_CHECKING:
    from .topics import Topics

Text = Union[str, "os.PathLike[str]"]


class OpenOptions(TypedDict, total=False):
    """How to open a model. Settings that do not apply to its kind are ignored.

    load_mode: How a `.lugha` file comes into memory. A mapped file must not be rewritten in place. One of map,
        populate, copy.
    precision: The number format of a network's weights. One of default, f32, f16, bf16, int8.
    device: Where a network runs: "cpu", "cuda" or "cuda:N". Default: None, the CPU.
    language: For MMS, the language whose adapter to use, such as "swh". Default: None, for the one that it comes
        with.
    """

    load_mode: Literal['map', 'populate', 'copy']
    precision: Literal['default', 'f32', 'f16', 'bf16', 'int8']
    device: Text
    language: Text


class EstimateOptions(TypedDict, total=False):
    """How to estimate an n-gram model.

    threads: Default: 1. The model does not depend on it.
    order: The length of the longest n-grams. Default: 4.
    prune: For each order from 1, the count at or below which n-grams are dropped. The last also serves for higher
        orders. Default: None, which keeps all.
    vocabulary: The model's words, whether or not they occur. Others count as `<unk>`. Default: None, for those of
        the text.
    vocabulary_size: Keep only this many of the commonest words. Others count as `<unk>`. Default: 0, which keeps
        all.
    tokenizer: The path of a tokeniser that cuts the text, or "characters". The model keeps it. Default: None, for
        words.
    classes: The path of a file of word classes, which makes the model one over those. Default: None.
    temporary_folder: The folder for what does not fit in memory. Default: None, for the system's temporary folder,
        or /var/tmp if that is held in memory.
    layout: How a `.lugha` file stores its n-grams. One of fast, compact.
    bits: The most bits in a value of the compact layout, from 4 to 16. Default: 0, which means 8.
    memory: The memory to keep to, in bytes. It changes no result. Default: 0, for three quarters of what is
        available.
    """

    threads: int
    order: int
    prune: Sequence[int]
    vocabulary: Sequence[str]
    vocabulary_size: int
    tokenizer: Text
    classes: Text
    temporary_folder: Text
    layout: Literal['fast', 'compact']
    bits: int
    memory: int


class LayoutOptions(TypedDict, total=False):
    """How to store a converted or merged model.

    threads: Default: 1.
    layout: How a `.lugha` file stores its n-grams. One of fast, compact.
    bits: The most bits in a value of the compact layout, from 4 to 16. Default: 0, which means 8.
    """

    threads: int
    layout: Literal['fast', 'compact']
    bits: int


class PruneOptions(TypedDict, total=False):
    """How to prune a model. Set exactly one of `threshold`, `file_size` and `ngrams`.

    threads: Default: 1.
    layout: How a `.lugha` file stores its n-grams. One of fast, compact.
    bits: The most bits in a value of the compact layout, from 4 to 16. Default: 0, which means 8.
    threshold: Drop each n-gram whose loss would raise perplexity by less than this fraction, such as 1e-8.
    file_size: The most bytes that the model may take, saved as a `.lugha` file.
    ngrams: The most n-grams to keep, of all orders.
    """

    threads: int
    layout: Literal['fast', 'compact']
    bits: int
    threshold: float
    file_size: int
    ngrams: int


class ClassesOptions(TypedDict, total=False):
    """How to find word classes.

    threads: Default: 1. The classes do not depend on it.
    classes: How many. Default: 0, for a number that suits the method and the text.
    iterations: The most passes of the exchange algorithm, or the rounds of iterative scaling. Default: 30.
    neighbours: The others that each word is linked to, in the methods that link words. Default: 5.
    depth: How many links a cluster reaches from its centre. Default: 2.
    method: What makes words belong to one class. One of exchange, morphological, contextual, edit-distance, random.
    spelling_weight: From 0 to 10: how much the exchange algorithm also heeds how words start and end. Default: 1.
    seed: Decides random classes. Default: 1.
    """

    threads: int
    classes: int
    iterations: int
    neighbours: int
    depth: int
    method: Literal['exchange', 'morphological', 'contextual', 'edit-distance', 'random']
    spelling_weight: float
    seed: int


class BridgeOptions(TypedDict, total=False):
    """The tokens that a bridge scores, and what words cost.

    tokens: The name of each token, if there is no `target`.
    end: Which of them ends a sentence. Required with `tokens`.
    whole_words: True if they are words. Otherwise they are characters or subwords, marked as an alphabet's are.
    partner: What a bridge is fused with. It decides what a model over words adds for each word, and charges for
        unknown ones. One of acoustic, translation, whisper.
    word_bonus: What a model over words adds for each. Default: NaN, which leaves it to the partner.
    unknown_penalty: What it charges for one that it lacks, likewise.
    """

    tokens: Sequence[str]
    end: int
    whole_words: bool
    partner: Literal['acoustic', 'translation', 'whisper']
    word_bonus: float
    unknown_penalty: float


class ScorerOptions(TypedDict, total=False):
    """Settings of a scorer, a stream or one call that scores.

    threads: Threads that a network may use on the CPU. Default: 1.
    """

    threads: int


class TopicsOptions(TypedDict, total=False):
    """How to train a topic model. Set at most one of `documents`, `lines` and `column`.

    threads: Default: 1. The model does not depend on it.
    topics: How many. Default: 50.
    iterations: How often the topic of every word is redrawn. Default: 300.
    fit: The priors of a topic model that are fitted to the text. One of neither, alpha, both.
    documents: Where a document ends, besides at the end of a file. One of default, blocks, files.
    lines: Unless it is 0, a document is this many lines.
    column: If not None, the text is a table, and a document is a cell of the column with this heading.
    dev: The path of documents to measure perplexity on. Default: None, which holds out one in fifty.
    stop_words: Words to leave out. Default: None.
    drop_commonest: Leaves out this many of the commonest words. Default: 0.
    max_words: Keeps only this many words. Default: 0, which keeps all.
    samples: The states of the chain that are averaged. Default: 10.
    measure_every: The iterations between measurements of perplexity. With 0, nothing is held out. Default: 10.
    min_count: Leaves out words seen less often. Default: 2.
    max_share: Leaves out words found in a larger share of the documents. Default: 1.
    alpha: The prior count of each topic in a document. Default: 0.1.
    beta: The prior count of each word in a topic. Default: 0.01.
    seed: Equal seeds give equal models. Default: 1.
    """

    threads: int
    topics: int
    iterations: int
    fit: Literal['neither', 'alpha', 'both']
    documents: Literal['default', 'blocks', 'files']
    lines: int
    column: Text
    dev: Text
    stop_words: Sequence[str]
    drop_commonest: int
    max_words: int
    samples: int
    measure_every: int
    min_count: int
    max_share: float
    alpha: float
    beta: float
    seed: int


class SessionOptions(TypedDict, total=False):
    """What a session adapts. Each kind that is turned on replaces the same kind in a recipe.

    topics: The topics to reweight words by. Default: None, none.
    first_pass: True to search each utterance twice, the second time with the topics of the first result.
    online: True to let the weights of the language model, which must be a mixture, follow the text.
    cache: True to favour recent words.
    topic_power: How strongly the topics count, from 0 to 2. Default: 0.7.
    topic_half_life: A word counts half as much towards the topics after this many more. Default: 100.
    cache_weight: The cache's share of the probability, from 0 to 0.9. Default: 0.15.
    cache_half_life: A token counts half as much in the cache after this many more. Default: 200.
    """

    topics: "Topics"
    first_pass: bool
    online: bool
    cache: bool
    topic_power: float
    topic_half_life: float
    cache_weight: float
    cache_half_life: float


class AlphabetOptions(TypedDict, total=False):
    """Overrides what an alphabet works out from its tokens' names. Each default is 0 or NULL.

    blank: The blank, as `--blank` takes it: a name; a column such as "32", which may lie just past the listed
        tokens; or "insert:0" for an unlisted one before them.
    separator: The name of the token that separates words.
    convention: How an alphabet's tokens mark the bounds of words. One of default, characters, sentencepiece, byte-
        level, wordpiece, subword-nmt, end-of-word.
    control: Names of tokens that spell nothing, besides those in angle or square brackets.
    """

    blank: Text
    separator: Text
    convention: Literal['default', 'characters', 'sentencepiece', 'byte-level', 'wordpiece', 'subword-nmt', 'end-of-word']
    control: Sequence[str]


class DecoderOptions(TypedDict, total=False):
    """The settings of a decoder, as `lugha decode` has them.

    beam: The most hypotheses that live on after a frame.
    n_best: Hypotheses to give for each utterance.
    max_delay: The number of frames after which the best hypothesis's past is final.
    lm_weights: The weight of each language model, in the order in which they were given. Unset, each gets an equal
        share of the weight that one model alone would get.
    word_bonus: Added for each word, if there is a language model.
    unknown_penalty: Charged for a run of words that a word-level language model lacks.
    spelling_weight: How fast that charge grows with the word's spelling.
    beam_threshold: A hypothesis that falls this far below the best is dropped.
    token_threshold: A token that falls this far below its frame's best is not tried.
    """

    beam: int
    n_best: int
    max_delay: int
    lm_weights: Sequence[float]
    word_bonus: float
    unknown_penalty: float
    spelling_weight: float
    beam_threshold: float
    token_threshold: float


class TranslatorOptions(TypedDict, total=False):
    """The settings of a translator, as `lugha translate` has them.

    threads: Threads that networks may use on the CPU. Default: 1.
    beam: Live hypotheses for each sentence; 1 is greedy search.
    n_best: Hypotheses to give for each source.
    batch_size: Sentences in progress at one time.
    min_length: The fewest tokens in a translation.
    max_length: The most tokens in a translation, its end included.
    no_repeat_ngram: No run of this many tokens is written twice; 0 allows any.
    stopping: When the search of a sentence stops, once it has as many finished hypotheses as the beam is wide. One
        of full, heuristic, exact.
    long_input: What to do with a source that is longer than the model takes. One of split, refuse.
    prefix: Text to put before every source, such as "translate English to German: ".
    source_language: The sources' language, for a model with language tags or named tasks.
    target_language: The language to translate into, likewise.
    lm_weight: The weight of the language model, beside the translation model's 1.
    word_bonus: Added to a word-level language model's score of each word.
    unknown_penalty: Charged for each word that such a model lacks.
    length_penalty: The power of the length that divides a translation's total.
    repetition_penalty: Multiplies the score of a token that has already been written.
    """

    threads: int
    beam: int
    n_best: int
    batch_size: int
    min_length: int
    max_length: int
    no_repeat_ngram: int
    stopping: Literal['full', 'heuristic', 'exact']
    long_input: Literal['split', 'refuse']
    prefix: Text
    source_language: Text
    target_language: Text
    lm_weight: float
    word_bonus: float
    unknown_penalty: float
    length_penalty: float
    repetition_penalty: float


class TranscriberOptions(TypedDict, total=False):
    """The settings of a transcriber, as `lugha transcribe` has them.

    threads: Threads that networks may use on the CPU. Default: 1.
    beam: Live hypotheses; 1 is greedy search.
    batch_size: Windows of sound in progress at one time. On the CPU it never changes the results.
    task: What Whisper writes. One of transcribe, translate.
    salvage: True to take what is left of a cut-off or damaged file, with a warning. Default: 0, an error.
    language: Whisper: the language of the speech, such as "sw" or "Swahili". Unset, each recording's is detected.
    prompt: Whisper: text that it takes to have gone before.
    lm_weights: The weight of each language model, in the order in which they were given. Those that are set come
        first.
    word_bonus: Added for each word.
    unknown_penalty: What a word model charges for a word that it lacks, besides its spelling.
    spelling_weight: How much of the surprisal of such a word's letters it charges.
    unigram_discount: Whisper: how much of a word's rarity such a model forgives, from 0 to 1.
    letter_bonus: Whisper: what such a model adds for each letter.
    beam_threshold: How far below the best hypothesis another may fall.
    length_penalty: Whisper: the power of the length that divides a hypothesis's total.
    """

    threads: int
    beam: int
    batch_size: int
    task: Literal['transcribe', 'translate']
    salvage: bool
    language: Text
    prompt: Text
    lm_weights: Sequence[float]
    word_bonus: float
    unknown_penalty: float
    spelling_weight: float
    unigram_discount: float
    letter_bonus: float
    beam_threshold: float
    length_penalty: float


class RescorerOptions(TypedDict, total=False):
    """The settings of a rescorer, as `lugha rescore` has them.

    threads: Default: 1.
    n_best: Hypotheses to give for each utterance. Unset, one.
    histories: The most histories at a node of a lattice. Unset, an n-gram keeps all.
    lm_weight: The weight of the language score, beside the acoustic score's 1.
    lm_share: How much of the old model's score the new one's replaces, from 0 to 1.
    word_bonus: Added for each word.
    unknown_penalty: Taken from the new model's score for each word that it lacks.
    beam_threshold: Where histories are limited, how far behind in language score a link may fall.
    """

    threads: int
    n_best: int
    histories: int
    lm_weight: float
    lm_share: float
    word_bonus: float
    unknown_penalty: float
    beam_threshold: float
