// Lugha: language models and decoders for speech recognition and translation. MIT OR Apache-2.0.
//
//     lugha_model_open("novels.lugha", NULL, NULL, &lm, &error);
//     lugha_alphabet_open("tokens.txt", NULL, &alphabet, &error);
//     lugha_decoder_new(alphabet, &lm, 1, NULL, NULL, NULL, &decoder, &error);
//     lugha_decoder_decode(decoder, values, frames, columns, NULL, &result, &error);
//     puts(lugha_result_text(result, 0));
//
// The types come first, then the functions, grouped by prefix:
//
//     lugha_model_       open, estimate, save, combine, tokenise and score; lugha_model_from_host
//     lugha_ngram_       step an n-gram from your own decoder, with plain states
//     lugha_scorer_      step any model from your own search, in batches
//     lugha_topics_      train topic models, and find a document's topics
//     lugha_session_     adapt to one user's text and hot words
//     lugha_decoder_     turn a CTC model's output into words; lugha_stream_ as frames arrive
//     lugha_translator_  translate, with a language model fused in
//     lugha_transcriber_ turn speech into text with a lugha_speech_model; lugha_live_ as it is spoken
//     lugha_rescorer_    rescore the n-best lists and lattices of Kaldi, HTK and Moses
//     lugha_result_      what scoring, decoding, translation and rescoring give back
//
// Order     Arguments come as: the handle, inputs, options, the monitor, outputs, the error.
// Errors    A call that can fail returns a lugha_status. Its last argument may be NULL; if not, it is
//           set to NULL or to an error, which you free. A handle that was to be made is set to NULL.
//           Other calls take a NULL handle too, and return 0, NULL, NaN or LUGHA_NO_TOKEN.
// Handles   Free each with its _free, in any order, once no call is using it: a handle keeps alive
//           what it was made from. Freeing NULL does nothing. What a call returns as const, you
//           do not free. A _with_ makes a new handle, and a _set_ changes the one it is given.
// Options   Set a struct up with its _init(&options, sizeof options), then change fields. NULL in
//           place of options or of a monitor means the defaults. A search's settings start unset
//           (LUGHA_UNSET, NaN or NULL), which leaves each to Lugha.
// Threads   Calls that take a const handle may run at once; others need the handle to themselves.
//           Models in an array are only read. A thread count of 1 starts no thread, and 0 means one
//           for each core. A handle with other than 1 is refused in a forked child.
// Memory    Unless a call says so, it keeps no argument, and arrays that it writes must not overlap
//           others. An array may be NULL if it is empty. A call that takes a `capacity` stores the
//           count or size that it needs, and gives LUGHA_BUFFER_TOO_SMALL if that is more.
//           The place for a count, a size, a length or a figure from tuning may be NULL.
// Text      Strings are UTF-8 and end in NUL, unless a length goes with them. On Unix a path is any bytes.
// Scores    They are natural logarithms: divide by ln 10 to compare with ARPA files.
//
// The library never prints, exits or installs a signal handler. Callbacks must not throw or jump out.
// cbindgen makes this file from src/capi: do not edit it.
// clang-format off

#ifndef LUGHA_H
#define LUGHA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The number in the library's SONAME. Within it, the ABI only grows.
#define LUGHA_ABI_VERSION 1

// In place of a count or a choice, where that is left to Lugha.
#define LUGHA_UNSET -1

// The most language models that one decoder or transcriber takes.
#define LUGHA_MAX_LMS 8

// In place of a length, where there is no limit.
#define LUGHA_NO_LIMIT 4294967295

// How a call went. Later versions may add failures.
typedef enum {
    // Success.
    LUGHA_OK = 0,
    // The call does not accept one of its arguments.
    LUGHA_INVALID_ARGUMENT = 1,
    // A file or model does not exist.
    LUGHA_NOT_FOUND = 2,
    // The system refused to read or write.
    LUGHA_IO_ERROR = 3,
    // A file or buffer does not hold what it should.
    LUGHA_BAD_INPUT = 4,
    // This version, this build or this kind of model cannot do that.
    LUGHA_UNSUPPORTED = 5,
    // Host or device memory ran out.
    LUGHA_OUT_OF_MEMORY = 6,
    // The call's cancellation was raised.
    LUGHA_CANCELLED = 7,
    // An accelerator or its driver is missing or failed.
    LUGHA_DEVICE_ERROR = 8,
    // A callback of a host model failed, or gave NaN.
    LUGHA_CALLBACK_FAILED = 9,
    // The caller's buffer is too small. The size that is needed has been stored.
    LUGHA_BUFFER_TOO_SMALL = 10,
    // A fault in Lugha. If the call could change its handle, that handle is now poisoned.
    LUGHA_INTERNAL_ERROR = 11,
    // The handle was poisoned by an earlier fault, and can only be freed.
    LUGHA_POISONED = 12,
} lugha_status;

// How much a log message matters.
typedef enum {
    // A choice that the call made by itself.
    LUGHA_LOG_NOTE = 0,
    // Something in the input is probably not what its author meant.
    LUGHA_LOG_WARNING = 1,
} lugha_log_level;

// How a `.lugha` file comes into memory. A mapped file must not be rewritten in place.
typedef enum {
    // Map it: instant, shared between processes, and paged in on first use.
    LUGHA_LOAD_MAP = 0,
    // Map it and read it all now, so that no look-up waits for the disk.
    LUGHA_LOAD_POPULATE = 1,
    // Copy it into private memory, on huge pages where the system has them: the fastest look-ups.
    LUGHA_LOAD_COPY = 2,
} lugha_load_mode;

// The number format of a network's weights.
typedef enum {
    // Whatever suits the model and the device.
    LUGHA_PRECISION_DEFAULT = 0,
    // Single precision.
    LUGHA_PRECISION_F32 = 1,
    // IEEE half precision.
    LUGHA_PRECISION_F16 = 2,
    // Brain floating point.
    LUGHA_PRECISION_BF16 = 3,
    // Eight-bit integers with scales, on the CPU.
    LUGHA_PRECISION_INT8 = 4,
} lugha_precision;

// How a `.lugha` file stores its n-grams.
typedef enum {
    // Exact values in hash tables, for the quickest look-ups.
    LUGHA_LAYOUT_FAST = 0,
    // A succinct trie with quantised values, about a fifth of the size.
    LUGHA_LAYOUT_COMPACT = 1,
} lugha_layout;

// What makes words belong to one class.
typedef enum {
    // They make a bigram model of the classes likeliest.
    LUGHA_CLASSES_EXCHANGE = 0,
    // A maximum-entropy model confuses them, given their substrings.
    LUGHA_CLASSES_MORPHOLOGICAL = 1,
    // A maximum-entropy model confuses them, given the two words on either side.
    LUGHA_CLASSES_CONTEXTUAL = 2,
    // Few edits turn one into the other.
    LUGHA_CLASSES_EDIT_DISTANCE = 3,
    // Chance: a baseline.
    LUGHA_CLASSES_RANDOM = 4,
} lugha_classes_method;

// What a bridge is fused with. It decides what a model over words adds for each word, and charges for unknown ones.
typedef enum {
    // A model that knows no language, such as a CTC model: known words get their own scores.
    LUGHA_PARTNER_ACOUSTIC = 0,
    // A translation model, as in `lugha translate`, where the bridge's weight is 0.15.
    LUGHA_PARTNER_TRANSLATION = 1,
    // Whisper, as in `lugha transcribe` for a common language, where the bridge's weight is 0.13.
    LUGHA_PARTNER_WHISPER = 2,
} lugha_partner;

// Where a document ends, besides at the end of a file.
typedef enum {
    // At a blank line, but each file of a folder is one document.
    LUGHA_DOCUMENTS_DEFAULT = 0,
    // At a blank line, also in the files of a folder.
    LUGHA_DOCUMENTS_BLOCKS = 1,
    // Nowhere else.
    LUGHA_DOCUMENTS_FILES = 2,
} lugha_documents;

// The priors of a topic model that are fitted to the text.
typedef enum {
    // Both stay as they are given.
    LUGHA_FIT_NEITHER = 0,
    // Each topic gets its own alpha.
    LUGHA_FIT_ALPHA = 1,
    // Beta is fitted too.
    LUGHA_FIT_BOTH = 2,
} lugha_fit;

// How an alphabet's tokens mark the bounds of words.
typedef enum {
    // Whichever their names suggest.
    LUGHA_CONVENTION_DEFAULT = 0,
    // One token separates words: `t h e | e n d`.
    LUGHA_CONVENTION_CHARACTERS = 1,
    // U+2581 opens a word.
    LUGHA_CONVENTION_SENTENCEPIECE = 2,
    // Each character stands for a byte, as in GPT-2.
    LUGHA_CONVENTION_BYTE_LEVEL = 3,
    // `##` continues a word: `the en ##d`.
    LUGHA_CONVENTION_WORDPIECE = 4,
    // `@@` says that the word goes on: `the en@@ d`.
    LUGHA_CONVENTION_SUBWORD_NMT = 5,
    // `</w>` closes a word: `the</w> en d</w>`.
    LUGHA_CONVENTION_END_OF_WORD = 6,
} lugha_convention;

// When the search of a sentence stops, once it has as many finished hypotheses as the beam is wide.
typedef enum {
    // At once.
    LUGHA_STOPPING_FULL = 0,
    // When no live hypothesis would displace one by ending now.
    LUGHA_STOPPING_HEURISTIC = 1,
    // When no live hypothesis could displace one at any length.
    LUGHA_STOPPING_EXACT = 2,
} lugha_stopping;

// What to do with a source that is longer than the model takes.
typedef enum {
    // Translate its sentences one by one, and join the results. So too with any source of over 64 tokens.
    LUGHA_LONG_INPUT_SPLIT = 0,
    // Fail. Every other source goes to the model whole.
    LUGHA_LONG_INPUT_REFUSE = 1,
} lugha_long_input;

// What Whisper writes.
typedef enum {
    // What was said.
    LUGHA_TASK_TRANSCRIBE = 0,
    // Its translation into English.
    LUGHA_TASK_TRANSLATE = 1,
} lugha_task;

// What the `data` of a `lugha_audio` is.
typedef enum {
    // The path of an audio or video file.
    LUGHA_AUDIO_PATH = 0,
    // `length` bytes that hold such a file.
    LUGHA_AUDIO_BYTES = 1,
    // `length` frames of interleaved `float` samples from -1 to 1.
    LUGHA_AUDIO_F32 = 2,
    // `length` frames of interleaved `int16_t` samples.
    LUGHA_AUDIO_I16 = 3,
} lugha_audio_kind;

// A format of subtitles.
typedef enum {
    // SubRip.
    LUGHA_SUBTITLES_SRT = 0,
    // WebVTT.
    LUGHA_SUBTITLES_VTT = 1,
} lugha_subtitles;

// The tokens of a CTC model, one for each column of its output.
typedef struct lugha_alphabet lugha_alphabet;

// A flag that any thread may raise to stop the calls that watch it.
typedef struct lugha_cancellation lugha_cancellation;

// CTC prefix beam search, with any language models. Any number of threads may decode with it.
typedef struct lugha_decoder lugha_decoder;

// A CTC model's output for one utterance, read from a file.
typedef struct lugha_emissions lugha_emissions;

// A failure, with a message for people.
typedef struct lugha_error lugha_error;

// The words that a decoder may give, and their spellings in an alphabet's tokens.
typedef struct lugha_lexicon lugha_lexicon;

// One utterance after another, transcribed one to two seconds behind the sound. How that is cut into chunks changes
// no word.
typedef struct lugha_live lugha_live;

// A source of scores: an n-gram, a network, the host's callbacks or a combination. It never
// changes, and any number of threads may share it.
typedef struct lugha_model lugha_model;

// An n-gram model, ready for look-ups that allocate nothing. Any number of threads may share it.
typedef struct lugha_ngram lugha_ngram;

// Rescores another system's n-best lists and lattices with any language model.
typedef struct lugha_rescorer lugha_rescorer;

// For each input of a call, its hypotheses, best first. It owns all that they point to, and may
// outlive whatever made it.
typedef struct lugha_result lugha_result;

// Scores tokens after histories, with any kind of model. It holds the histories' states.
typedef struct lugha_scorer lugha_scorer;

// What one user's text has shown so far: topics, recent words and a mixture's weights, and their hot words.
// Sessions share the models that they are made from, and never affect each other.
typedef struct lugha_session lugha_session;

// Whisper or wav2vec2. It never changes, and any number of threads and transcribers may share it.
typedef struct lugha_speech_model lugha_speech_model;

// One utterance after another, decoded as frames arrive. How they are cut into chunks changes no word.
typedef struct lugha_stream lugha_stream;

// An LDA topic model. Topics are numbered from 0, the largest first. Any number of threads may share it.
typedef struct lugha_topics lugha_topics;

// A speech model and a search, with their working memory. Keep one for many calls.
typedef struct lugha_transcriber lugha_transcriber;

// Beam search over translation models, with its working memory. Keep one for many calls.
typedef struct lugha_translator lugha_translator;

// A processor that networks can run on.
typedef struct {
    // Set by the call that fills it.
    size_t size;
    // What to give as `device` when opening a model: "cpu" or "cuda:N".
    char id[24];
    // The product's name, or the CPU's architecture.
    char name[256];
    // Bytes of memory on a GPU; 0 for the CPU.
    uint64_t memory;
} lugha_device;

// Hears from a long call, and may stop it. The callbacks run on any of the call's threads, but one
// at a time and never after the call returns. Their strings live until they return.
typedef struct {
    // Set by `lugha_monitor_init`.
    size_t size;
    // Stops the call with `LUGHA_CANCELLED` once it is raised. May be NULL.
    const lugha_cancellation *cancellation;
    // Hears notes and warnings. May be NULL.
    void (*log)(void *user_data, lugha_log_level level, const char *message);
    // Hears how far a stage has come; `total` is 0 if it is unknown. May be NULL.
    void (*progress)(void *user_data, const char *stage, uint64_t done, uint64_t total);
    // Passed to the callbacks.
    void *user_data;
} lugha_monitor;

// How to open a model. Settings that do not apply to its kind are ignored.
typedef struct {
    // Set by `lugha_open_options_init`.
    size_t size;
    // A `lugha_load_mode`. Default: `LUGHA_LOAD_MAP`.
    uint32_t load_mode;
    // A `lugha_precision`. Default: `LUGHA_PRECISION_DEFAULT`.
    uint32_t precision;
    // Where a network runs: "cpu", "cuda" or "cuda:N". Default: NULL, the CPU.
    const char *device;
    // For MMS, the language whose adapter to use, such as "swh". Default: NULL, for the one that it comes with.
    const char *language;
} lugha_open_options;

// How to estimate an n-gram model.
typedef struct {
    // Set by `lugha_estimate_options_init`.
    size_t size;
    // Default: 1. The model does not depend on it.
    size_t threads;
    // The length of the longest n-grams. Default: 4.
    size_t order;
    // For each order from 1, the count at or below which n-grams are dropped. The last also serves
    // for higher orders. Default: NULL, which keeps all.
    const uint64_t *prune;
    // The number of those counts.
    size_t prune_count;
    // The model's words, whether or not they occur. Others count as `<unk>`. Default: NULL, for those of the text.
    const char *const *vocabulary;
    // The number of those words.
    size_t vocabulary_count;
    // Keep only this many of the commonest words. Others count as `<unk>`. Default: 0, which keeps all.
    size_t vocabulary_size;
    // The path of a tokeniser that cuts the text, or "characters". The model keeps it. Default: NULL, for words.
    const char *tokenizer;
    // The path of a file of word classes, which makes the model one over those. Default: NULL.
    const char *classes;
    // The folder for what does not fit in memory. Default: NULL, for the system's temporary folder, or /var/tmp
    // if that is held in memory.
    const char *temporary_folder;
    // A `lugha_layout`. Default: `LUGHA_LAYOUT_FAST`.
    uint32_t layout;
    // The most bits in a value of the compact layout, from 4 to 16. Default: 0, which means 8.
    uint32_t bits;
    // The memory to keep to, in bytes. It changes no result. Default: 0, for three quarters of what is available.
    uint64_t memory;
} lugha_estimate_options;

// How to store a converted or merged model.
typedef struct {
    // Set by `lugha_layout_options_init`.
    size_t size;
    // Default: 1.
    size_t threads;
    // A `lugha_layout`. Default: `LUGHA_LAYOUT_FAST`.
    uint32_t layout;
    // The most bits in a value of the compact layout, from 4 to 16. Default: 0, which means 8.
    uint32_t bits;
} lugha_layout_options;

// How to prune a model. Set exactly one of `threshold`, `file_size` and `ngrams`.
typedef struct {
    // Set by `lugha_prune_options_init`.
    size_t size;
    // Default: 1.
    size_t threads;
    // A `lugha_layout`. Default: `LUGHA_LAYOUT_FAST`.
    uint32_t layout;
    // The most bits in a value of the compact layout, from 4 to 16. Default: 0, which means 8.
    uint32_t bits;
    // Drop each n-gram whose loss would raise perplexity by less than this fraction, such as 1e-8.
    double threshold;
    // The most bytes that the model may take, saved as a `.lugha` file.
    uint64_t file_size;
    // The most n-grams to keep, of all orders.
    uint64_t ngrams;
} lugha_prune_options;

// How to find word classes.
typedef struct {
    // Set by `lugha_classes_options_init`.
    size_t size;
    // Default: 1. The classes do not depend on it.
    size_t threads;
    // How many. Default: 0, for a number that suits the method and the text.
    size_t classes;
    // The most passes of the exchange algorithm, or the rounds of iterative scaling. Default: 30.
    size_t iterations;
    // The others that each word is linked to, in the methods that link words. Default: 5.
    size_t neighbours;
    // How many links a cluster reaches from its centre. Default: 2.
    size_t depth;
    // A `lugha_classes_method`. Default: `LUGHA_CLASSES_EXCHANGE`.
    uint32_t method;
    // From 0 to 10: how much the exchange algorithm also heeds how words start and end. Default: 1.
    double spelling_weight;
    // Decides random classes. Default: 1.
    uint64_t seed;
} lugha_classes_options;

// The number of a word or piece in a model's vocabulary.
typedef uint32_t lugha_token;

// The tokens that a bridge scores, and what words cost.
typedef struct {
    // Set by `lugha_bridge_options_init`.
    size_t size;
    // The name of each token, if there is no `target`.
    const char *const *tokens;
    // Their number.
    size_t token_count;
    // Which of them ends a sentence. Required with `tokens`.
    lugha_token end;
    // Nonzero if they are words. Otherwise they are characters or subwords, marked as an alphabet's are.
    uint32_t whole_words;
    // A `lugha_partner`. Default: `LUGHA_PARTNER_ACOUSTIC`.
    uint32_t partner;
    // What a model over words adds for each. Default: NaN, which leaves it to the partner.
    double word_bonus;
    // What it charges for one that it lacks, likewise.
    double unknown_penalty;
} lugha_bridge_options;

// The host's own name for a history: an index, a pointer or the history itself. A state must never
// change, and equal states must have equal futures, since search merges on them.
typedef uint64_t lugha_host_state;

// A model that the host computes, such as its own network. Callbacks return 0, or a code of their
// own that fails the call with `LUGHA_CALLBACK_FAILED`. Scores are natural logarithms; minus
// infinity forbids a token. Callbacks may run on any thread.
typedef struct {
    // Set by `lugha_host_model_init`.
    size_t size;
    // Passed to every callback.
    void *user_data;
    // The name of each token. They are copied.
    const char *const *tokens;
    // Their number, which is the length of a row.
    size_t token_count;
    // Instead of `tokens`, `end`, `unknown` and `whole_words`: a model whose tokeniser to share.
    const lugha_model *tokens_of;
    // The token that ends a sentence. Required.
    lugha_token end;
    // The token for anything outside the vocabulary. Required with `whole_words`.
    lugha_token unknown;
    // Nonzero if tokens are words. Otherwise they are characters or subwords, marked as an alphabet's are.
    uint32_t whole_words;
    // Nonzero if every row of probabilities sums to one.
    uint32_t normalised;
    // The most tokens that a history may have. Default: `LUGHA_NO_LIMIT`.
    uint32_t max_length;
    // Nonzero if callbacks may run on several threads at once. Otherwise they take turns.
    uint32_t concurrent;
    // Stores the state of an empty history. A language model ignores `source`. Required.
    int (*start)(void *user_data,
                 bool sentence_start,
                 const lugha_token *source,
                 size_t source_count,
                 lugha_host_state *state);
    // For each `i`, stores the state after `from[i]` and `tokens[i]`. Required. Some states are
    // never scored, so a network should only note the request.
    int (*advance)(void *user_data,
                   const lugha_host_state *from,
                   const lugha_token *tokens,
                   size_t count,
                   lugha_host_state *next);
    // For each `i`, stores the score of `tokens[i]` after `from[i]`: what CTC search asks for.
    // One of `score` and `rows` is required, and stands in for the other.
    int (*score)(void *user_data, const lugha_host_state *from, const lugha_token *tokens, size_t count, float *scores);
    // Fills row `i` with the score of every token after `from[i]`: what translation asks for.
    int (*rows)(void *user_data, const lugha_host_state *from, size_t count, float *rows);
    // Gives states back: once for each time that a successful `start` or `advance` stored one, and
    // in any order, so a parent may go before its child. May be NULL.
    void (*release)(void *user_data, const lugha_host_state *states, size_t count);
    // Runs last, when the model and all that was made from it are freed. May be NULL.
    void (*destroy)(void *user_data);
} lugha_host_model;

// What a model is. The library owns it, and later versions may add fields at its end.
typedef struct {
    // "ngram", "classes", "network", "host" or "combination".
    const char *kind;
    // A network's family, such as "t5"; otherwise "".
    const char *family;
    // Where it computes: "cpu" or "cuda:N".
    const char *device;
    // The number of tokens, which is the length of a row of scores.
    size_t vocabulary_size;
    // An n-gram's order; otherwise 0.
    size_t order;
    // The number of n-grams of each order: `order` numbers, the unigrams' first.
    const uint64_t *counts;
    // The token that ends a sentence.
    lugha_token end;
    // The token for anything outside the vocabulary, or `LUGHA_NO_TOKEN`.
    lugha_token unknown;
    // How many past tokens can affect a score, or `LUGHA_NO_LIMIT`.
    uint32_t context_length;
    // The most tokens that a history may have, or `LUGHA_NO_LIMIT`.
    uint32_t max_length;
    // A network's `lugha_precision`; otherwise `LUGHA_PRECISION_DEFAULT`.
    uint32_t precision;
    // Whether tokens are words, and not characters or subwords.
    bool whole_words;
    // Whether every row of probabilities sums to one.
    bool normalised;
    // Whether it is a network that takes a source sentence.
    bool translates;
    // An n-gram's layout: "fast", "compact", or the kind of KenLM binary, such as "KenLM probing"; otherwise "".
    const char *layout;
} lugha_info;

// Settings of a scorer, a stream or one call that scores.
typedef struct {
    // Set by `lugha_scorer_options_init`.
    size_t size;
    // Threads that a network may use on the CPU. Default: 1.
    size_t threads;
} lugha_scorer_options;

// Sums over the sentences of a file. The end of each counts as one token and one character.
typedef struct {
    // Set by the call that fills it.
    size_t size;
    // Lines that are not blank.
    uint64_t sentences;
    // Tokens, unknown ones included.
    uint64_t tokens;
    // Unknown tokens.
    uint64_t unknown;
    // Characters.
    uint64_t characters;
    // The score of all tokens. Perplexity is exp(-score / tokens).
    double score;
    // The score of the known tokens.
    double known_score;
} lugha_totals;

// As much of a history as can still matter. Copy, compare and hash it as plain bytes: states with
// equal bytes have equal futures. Other bytes, such as another model's state, give a score that means
// nothing, but do no harm.
typedef struct {
    // Private.
    uint32_t opaque[6];
} lugha_ngram_state;

// What a history starts from.
typedef struct {
    // Set by `lugha_context_init`.
    size_t size;
    // Nonzero if the history opens a sentence. Otherwise nothing is known of what went before. Default: 1.
    uint32_t sentence_start;
    // Tokens that have gone before, and are not scored.
    const lugha_token *prompt;
    // Their number.
    size_t prompt_count;
    // For a translation model, the source sentence, as `lugha_model_encode_source` gives it.
    const lugha_token *source;
    // The number of its tokens.
    size_t source_count;
} lugha_context;

// Names a history within one scorer. A state never changes, and may be extended many times. Equal
// states have equal futures. One that was let go, or is another scorer's, is refused. It is never 0, nor above
// INT64_MAX.
typedef uint64_t lugha_scorer_state;

// A token and its score.
typedef struct {
    // The token; `LUGHA_NO_TOKEN` where too few tokens are allowed to fill the list.
    lugha_token token;
    // Its score.
    float score;
} lugha_candidate;

// How to train a topic model. Set at most one of `documents`, `lines` and `column`.
typedef struct {
    // Set by `lugha_topics_options_init`.
    size_t size;
    // Default: 1. The model does not depend on it.
    size_t threads;
    // How many. Default: 50.
    size_t topics;
    // How often the topic of every word is redrawn. Default: 300.
    size_t iterations;
    // A `lugha_fit`. Default: `LUGHA_FIT_ALPHA`.
    uint32_t fit;
    // A `lugha_documents`. Default: `LUGHA_DOCUMENTS_DEFAULT`.
    uint32_t documents;
    // Unless it is 0, a document is this many lines.
    size_t lines;
    // If not NULL, the text is a table, and a document is a cell of the column with this heading.
    const char *column;
    // The path of documents to measure perplexity on. Default: NULL, which holds out one in fifty.
    const char *dev;
    // Words to leave out. Default: NULL.
    const char *const *stop_words;
    // Their number.
    size_t stop_word_count;
    // Leaves out this many of the commonest words. Default: 0.
    size_t drop_commonest;
    // Keeps only this many words. Default: 0, which keeps all.
    size_t max_words;
    // The states of the chain that are averaged. Default: 10.
    size_t samples;
    // The iterations between measurements of perplexity. With 0, nothing is held out. Default: 10.
    size_t measure_every;
    // Leaves out words seen less often. Default: 2.
    uint64_t min_count;
    // Leaves out words found in a larger share of the documents. Default: 1.
    double max_share;
    // The prior count of each topic in a document. Default: 0.1.
    double alpha;
    // The prior count of each word in a topic. Default: 0.01.
    double beta;
    // Equal seeds give equal models. Default: 1.
    uint64_t seed;
} lugha_topics_options;

// What a session adapts. Each kind that is turned on replaces the same kind in a recipe.
typedef struct {
    // Set by `lugha_session_options_init`.
    size_t size;
    // The topics to reweight words by. Default: NULL, none.
    const lugha_topics *topics;
    // Nonzero to search each utterance twice, the second time with the topics of the first result.
    uint32_t first_pass;
    // Nonzero to let the weights of the language model, which must be a mixture, follow the text.
    uint32_t online;
    // Nonzero to favour recent words.
    uint32_t cache;
    // How strongly the topics count, from 0 to 2. Default: 0.7.
    double topic_power;
    // A word counts half as much towards the topics after this many more. Default: 100.
    double topic_half_life;
    // The cache's share of the probability, from 0 to 0.9. Default: 0.15.
    double cache_weight;
    // A token counts half as much in the cache after this many more. Default: 200.
    double cache_half_life;
} lugha_session_options;

// Overrides what an alphabet works out from its tokens' names. Each default is 0 or NULL.
typedef struct {
    // Set by `lugha_alphabet_options_init`.
    size_t size;
    // The blank, as `--blank` takes it: a name; a column such as "32", which may lie just past the
    // listed tokens; or "insert:0" for an unlisted one before them.
    const char *blank;
    // The name of the token that separates words.
    const char *separator;
    // A `lugha_convention`.
    uint32_t convention;
    // Names of tokens that spell nothing, besides those in angle or square brackets.
    const char *const *control;
    // Their number.
    size_t control_count;
} lugha_alphabet_options;

// The settings of a decoder, as `lugha decode` has them. All start unset.
typedef struct {
    // Set by `lugha_decoder_options_init`.
    size_t size;
    // The most hypotheses that live on after a frame.
    int32_t beam;
    // Hypotheses to give for each utterance.
    int32_t n_best;
    // The number of frames after which the best hypothesis's past is final.
    int32_t max_delay;
    // The weight of each language model, in the order in which they were given. Unset, each gets an equal share of
    // the weight that one model alone would get.
    double lm_weights[LUGHA_MAX_LMS];
    // Added for each word, if there is a language model.
    double word_bonus;
    // Charged for a run of words that a word-level language model lacks.
    double unknown_penalty;
    // How fast that charge grows with the word's spelling.
    double spelling_weight;
    // A hypothesis that falls this far below the best is dropped.
    double beam_threshold;
    // A token that falls this far below its frame's best is not tried.
    double token_threshold;
} lugha_decoder_options;

// The settings of a translator, as `lugha translate` has them. All but `threads` start unset, which leaves them to the
// model's generation config, or else to Lugha.
typedef struct {
    // Set by `lugha_translator_options_init`.
    size_t size;
    // Threads that networks may use on the CPU. Default: 1.
    size_t threads;
    // Live hypotheses for each sentence; 1 is greedy search.
    int32_t beam;
    // Hypotheses to give for each source.
    int32_t n_best;
    // Sentences in progress at one time.
    int32_t batch_size;
    // The fewest tokens in a translation.
    int32_t min_length;
    // The most tokens in a translation, its end included.
    int32_t max_length;
    // No run of this many tokens is written twice; 0 allows any.
    int32_t no_repeat_ngram;
    // A `lugha_stopping`.
    int32_t stopping;
    // A `lugha_long_input`.
    int32_t long_input;
    // Text to put before every source, such as "translate English to German: ".
    const char *prefix;
    // The sources' language, for a model with language tags or named tasks.
    const char *source_language;
    // The language to translate into, likewise.
    const char *target_language;
    // The weight of the language model, beside the translation model's 1.
    double lm_weight;
    // Added to a word-level language model's score of each word.
    double word_bonus;
    // Charged for each word that such a model lacks.
    double unknown_penalty;
    // The power of the length that divides a translation's total.
    double length_penalty;
    // Multiplies the score of a token that has already been written.
    double repetition_penalty;
} lugha_translator_options;

// The settings of a transcriber, as `lugha transcribe` has them. All but `threads` and `salvage` start
// unset, which leaves them to the model's family.
typedef struct {
    // Set by `lugha_transcriber_options_init`.
    size_t size;
    // Threads that networks may use on the CPU. Default: 1.
    size_t threads;
    // Live hypotheses; 1 is greedy search.
    int32_t beam;
    // Windows of sound in progress at one time. On the CPU it never changes the results.
    int32_t batch_size;
    // Whisper: a `lugha_task`.
    int32_t task;
    // Nonzero to take what is left of a cut-off or damaged file, with a warning. Default: 0, an error.
    uint32_t salvage;
    // Whisper: the language of the speech, such as "sw" or "Swahili". Unset, each recording's is detected.
    const char *language;
    // Whisper: text that it takes to have gone before.
    const char *prompt;
    // The weight of each language model, in the order in which they were given. Those that are set come first.
    double lm_weights[LUGHA_MAX_LMS];
    // Added for each word.
    double word_bonus;
    // What a word model charges for a word that it lacks, besides its spelling.
    double unknown_penalty;
    // How much of the surprisal of such a word's letters it charges.
    double spelling_weight;
    // Whisper: how much of a word's rarity such a model forgives, from 0 to 1.
    double unigram_discount;
    // Whisper: what such a model adds for each letter.
    double letter_bonus;
    // How far below the best hypothesis another may fall.
    double beam_threshold;
    // Whisper: the power of the length that divides a hypothesis's total.
    double length_penalty;
} lugha_transcriber_options;

// One recording, such as `{LUGHA_AUDIO_PATH, "talk.mp3"}` or `{LUGHA_AUDIO_I16, samples, frames, 44100, 2}`.
// A frame is one sample of each channel. The data is read in place, during the call.
typedef struct {
    // A `lugha_audio_kind`.
    uint32_t kind;
    // The path, the bytes or the samples.
    const void *data;
    // The number of bytes or of frames.
    size_t length;
    // For samples: frames a second, from 1,000 to 768,000.
    uint32_t rate;
    // For samples: the number of channels.
    uint32_t channels;
} lugha_audio;

// A recognised word. A decoder's times are frames from the start of the utterance, and a transcriber's are seconds.
typedef struct {
    // Its spelling, with any punctuation. In a script without spaces, a transcriber's is a character or a few.
    const char *text;
    // When it starts.
    double start;
    // When it ends: in frames, the one after its last.
    double end;
    // From 0 to 1.
    double confidence;
} lugha_word;

// A sentence, or the words between two pauses.
typedef struct {
    // Its words as running text.
    const char *text;
    // The start of its first word, in seconds.
    double start;
    // The end of its last word.
    double end;
    // The mean of its words' confidences.
    double confidence;
    // Its words, in order.
    const lugha_word *words;
    // Their number, which is at least one.
    size_t word_count;
} lugha_segment;

// Hears each final segment of recording number `input`, in order, on the calling thread. The segment is valid until
// it returns. To stop the call, raise the monitor's cancellation.
typedef void (*lugha_segment_callback)(void *user_data, size_t input, const lugha_segment *segment);

// What was heard. It is a handle whose fields can be read: the library makes it and takes no copy in its place,
// `lugha_transcript_free` frees all that it points to, and later versions may add fields at its end.
typedef struct {
    // All its words as running text; "" for silence.
    const char *text;
    // Its words, in order.
    const lugha_word *words;
    // Their number.
    size_t word_count;
    // How many of the first words can no longer change. All, but in `lugha_live_partial`.
    size_t stable_count;
    // The same words, grouped. Live sound has no segments.
    const lugha_segment *segments;
    // Their number.
    size_t segment_count;
    // The length of the recording in seconds; 0 for live sound.
    double seconds;
    // The code of the language that was given or detected, or "".
    const char *language;
    // The probability of that language if it was detected; otherwise NaN.
    double language_probability;
} lugha_transcript;

// The settings of a rescorer, as `lugha rescore` has them. All but `threads` start unset,
// which leaves them to the first pass's files.
typedef struct {
    // Set by `lugha_rescorer_options_init`.
    size_t size;
    // Default: 1.
    size_t threads;
    // Hypotheses to give for each utterance. Unset, one.
    int32_t n_best;
    // The most histories at a node of a lattice. Unset, an n-gram keeps all.
    int32_t histories;
    // The weight of the language score, beside the acoustic score's 1.
    double lm_weight;
    // How much of the old model's score the new one's replaces, from 0 to 1.
    double lm_share;
    // Added for each word.
    double word_bonus;
    // Taken from the new model's score for each word that it lacks.
    double unknown_penalty;
    // Where histories are limited, how far behind in language score a link may fall.
    double beam_threshold;
} lugha_rescorer_options;

// What a first pass wrote: Moses or Kaldi n-best lists, SLF lattices, or Kaldi's lattices in text or binary.
typedef struct {
    // Set by `lugha_first_pass_init`.
    size_t size;
    // Files, or folders of lattices.
    const char *const *paths;
    // Their number.
    size_t path_count;
    // One more file, in memory, whose name is "buffer". May be NULL.
    const void *bytes;
    // Its length.
    size_t length;
    // The path of Kaldi's `words.txt`, for files with numbers in place of words.
    const char *words;
    // The path of the `ID-N COST` lines that go with a list of `ID-N TEXT` lines.
    const char *acoustic_costs;
    // Likewise, the first pass's language costs.
    const char *lm_costs;
    // Words that say nothing, such as "sil". They are neither scored nor given.
    const char *const *silent;
    // Their number.
    size_t silent_count;
} lugha_first_pass;

// A transcript, a translation or a scored sentence. The library owns it, and later versions may add fields at its end.
typedef struct {
    // The sentence.
    const char *text;
    // What hypotheses are ranked by. A translation's is normalised for length.
    double score;
    // The sum of all its weighted scores, not normalised.
    double total;
    // Decoding and rescoring: the acoustic model's part of the total.
    double acoustic;
    // Decoding and rescoring: the language models' part of the total.
    double language;
    // Decoding: its words.
    const lugha_word *words;
    // Their number.
    size_t word_count;
    // Decoding: how many of the first words can no longer change. All, once the utterance has ended.
    size_t stable_count;
    // Translation and scoring: its tokens, without the end token.
    const lugha_token *tokens;
    // Their number.
    size_t token_count;
    // Translation and scoring: the score of each token, then that of the end if it was reached.
    const float *token_scores;
    // Their number.
    size_t token_score_count;
    // Translation: whether the length limit ended it.
    bool truncated;
} lugha_hypothesis;

// In place of a token, where there is none.
#define LUGHA_NO_TOKEN 4294967295

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The status that came with the error; `LUGHA_OK` for NULL.
lugha_status lugha_error_status(const lugha_error *error);

// What went wrong, where, and what to do about it; "" for NULL. It lives as long as the error.
const char *lugha_error_message(const lugha_error *error);

// Frees an error.
void lugha_error_free(lugha_error *error);

// The version of the library that is loaded, such as "0.1.0".
const char *lugha_library_version(void);

// The `LUGHA_ABI_VERSION` of the library that is loaded.
uint32_t lugha_library_abi_version(void);

// Whether this build has the feature "neural" (networks and translation), "audio" (with "neural",
// transcription), "subwords" (subword tokenisers), "cuda", "hub" (downloads) or "xz-zstd" (those two compressions).
// Every build exports every function; those that need a missing feature give `LUGHA_UNSUPPORTED`.
bool lugha_library_has_feature(const char *name);

// Fills `device`, which is `size` bytes long. Number 0 is the CPU, the GPUs follow, and past the last it gives
// `LUGHA_NOT_FOUND`. It starts the CUDA driver if there is one, which a child that is forked afterwards cannot use.
lugha_status lugha_library_device(size_t index, lugha_device *device, size_t size, lugha_error **error);

// Asks Linux to let this process use Intel's AMX, and says whether networks opened from now on will.
// Lugha never asks by itself, since `sigaltstack` then refuses stacks under about 12 KiB for good.
bool lugha_library_request_amx(void);

// Sets up a monitor that hears nothing and never cancels.
void lugha_monitor_init(lugha_monitor *monitor, size_t size);

// Makes a cancellation that has not been raised.
lugha_cancellation *lugha_cancellation_new(void);

// Raises the flag for good. It is safe from any thread, from a callback and from a signal handler.
void lugha_cancellation_raise(const lugha_cancellation *cancellation);

// Frees a cancellation.
void lugha_cancellation_free(lugha_cancellation *cancellation);

// Sets the defaults.
void lugha_open_options_init(lugha_open_options *options, size_t size);

// Opens a `.lugha` file, an ARPA file, a KenLM binary, a `.toml` recipe, a Hugging Face folder or, by download,
// "hf:NAME". No other path reaches the network. It starts no threads, so a process may fork afterwards.
lugha_status lugha_model_open(const char *path,
                              const lugha_open_options *options,
                              const lugha_monitor *monitor,
                              lugha_model **model,
                              lugha_error **error);

// Opens a `.lugha`, ARPA or KenLM file that lies in memory. If `release` is NULL, the bytes are copied.
// Otherwise they are used in place (best aligned to 64), and must not change until
// `release(user_data)` is called: exactly once, on any thread, even if this call fails.
lugha_status lugha_model_open_buffer(const void *bytes,
                                     size_t length,
                                     void (*release)(void *user_data),
                                     void *user_data,
                                     const lugha_open_options *options,
                                     const lugha_monitor *monitor,
                                     lugha_model **model,
                                     lugha_error **error);

// Opens a `.lugha`, ARPA or KenLM file that lies within an open file, as an Android asset does. A `length`
// of 0 means all that follows `offset`. The descriptor is left as it is, and may be closed afterwards.
lugha_status lugha_model_open_descriptor(int descriptor,
                                         uint64_t offset,
                                         uint64_t length,
                                         const lugha_open_options *options,
                                         const lugha_monitor *monitor,
                                         lugha_model **model,
                                         lugha_error **error);

// Writes an n-gram model: as ARPA if `path` ends in ".arpa", ".arpa.gz" or the like, and otherwise
// as a `.lugha` file, which also takes a class model. A failure leaves any old file whole.
lugha_status lugha_model_save(const lugha_model *model,
                              const char *path,
                              const lugha_monitor *monitor,
                              lugha_error **error);

// Writes the network or speech model at `path`, with its tokeniser, to the `.lugha` file `output`, in the options'
// precision or else in int8.
lugha_status lugha_model_convert(const char *path,
                                 const char *output,
                                 const lugha_open_options *options,
                                 const lugha_monitor *monitor,
                                 lugha_error **error);

// Reads the whole of a `.lugha` file, and checks it against its checksums. Opening does not.
lugha_status lugha_model_verify(const char *path, const lugha_monitor *monitor, lugha_error **error);

// Sets the defaults.
void lugha_estimate_options_init(lugha_estimate_options *options, size_t size);

// Estimates an interpolated modified Kneser-Ney model from `count` files with one sentence a line.
lugha_status lugha_model_estimate(const char *const *paths,
                                  size_t count,
                                  const lugha_estimate_options *options,
                                  const lugha_monitor *monitor,
                                  lugha_model **model,
                                  lugha_error **error);

// As `lugha_model_estimate`, from `length` bytes of text in memory.
lugha_status lugha_model_estimate_text(const char *text,
                                       size_t length,
                                       const lugha_estimate_options *options,
                                       const lugha_monitor *monitor,
                                       lugha_model **model,
                                       lugha_error **error);

// Counts the n-grams of text files, and writes them to the file `output` for `lugha_model_estimate_counts`.
// The options must not prune or cap: that is done when the counts are merged.
lugha_status lugha_counts_write(const char *const *paths,
                                size_t count,
                                const char *output,
                                const lugha_estimate_options *options,
                                const lugha_monitor *monitor,
                                lugha_error **error);

// From files of counts, in any order, the very model that `lugha_model_estimate` gives from their texts.
// They must have been counted to the order of `options`, or a higher one.
lugha_status lugha_model_estimate_counts(const char *const *paths,
                                         size_t count,
                                         const lugha_estimate_options *options,
                                         const lugha_monitor *monitor,
                                         lugha_model **model,
                                         lugha_error **error);

// Sets the defaults.
void lugha_layout_options_init(lugha_layout_options *options, size_t size);

// Makes a copy of an n-gram model in another layout, for use or for `lugha_model_save`. A KenLM trie converts, and
// its tokens then change; a KenLM probing file gives `LUGHA_UNSUPPORTED`.
lugha_status lugha_model_with_layout(const lugha_model *lm,
                                     const lugha_layout_options *options,
                                     const lugha_monitor *monitor,
                                     lugha_model **model,
                                     lugha_error **error);

// Mixes `count` n-gram models linearly into one normalised back-off model, which can be saved. They may
// differ in words and order. The `count` weights are scaled to sum to one.
lugha_status lugha_model_merge(lugha_model *const *models,
                               const double *weights,
                               size_t count,
                               const lugha_layout_options *options,
                               const lugha_monitor *monitor,
                               lugha_model **model,
                               lugha_error **error);

// Stores the `count` weights for `lugha_model_merge` that best fit `length` bytes of held-out text,
// with one sentence a line.
lugha_status lugha_model_fit_merge_weights(lugha_model *const *models,
                                           size_t count,
                                           const char *text,
                                           size_t length,
                                           const lugha_monitor *monitor,
                                           double *weights,
                                           lugha_error **error);

// Sets the defaults.
void lugha_prune_options_init(lugha_prune_options *options, size_t size);

// Makes a smaller copy of an n-gram model, by relative-entropy pruning. All unigrams stay.
lugha_status lugha_model_prune(const lugha_model *lm,
                               const lugha_prune_options *options,
                               const lugha_monitor *monitor,
                               lugha_model **model,
                               lugha_error **error);

// Sets the defaults.
void lugha_classes_options_init(lugha_classes_options *options, size_t size);

// Puts each word of `count` text files in a class, and writes lines of WORD, a tab and CLASS to the file `output`,
// for the `classes` of `lugha_estimate_options`.
lugha_status lugha_classes_induce(const char *const *paths,
                                  size_t count,
                                  const char *output,
                                  const lugha_classes_options *options,
                                  const lugha_monitor *monitor,
                                  lugha_error **error);

// Makes a model like `lm` in which the class called `name`, or else that word, has other members: the `length` bytes
// of `text`, a word or phrase a line, with an optional weight after a tab. `lm` may be a class model, a word n-gram,
// or a mixture or recipe of those. It does not change, and the two share their n-grams. Tokens are numbered anew.
lugha_status lugha_model_with_members(const lugha_model *lm,
                                      const char *name,
                                      const char *text,
                                      size_t length,
                                      const lugha_monitor *monitor,
                                      lugha_model **model,
                                      lugha_error **error);

// Makes the linear mixture of `count` models. They may be over unlike words in unlike letter case, or over
// the same subwords. `weights` gives their proportions, or is NULL for equal ones. If `text` is not NULL,
// the weights are fitted on its `length` bytes, a sentence a line. For one n-gram that
// can be saved, see `lugha_model_merge`.
lugha_status lugha_model_mix(lugha_model *const *models,
                             const double *weights,
                             size_t count,
                             const char *text,
                             size_t length,
                             const lugha_monitor *monitor,
                             lugha_model **model,
                             lugha_error **error);

// Makes a model whose scores are the weighted sum of those of `count` models, which share a vocabulary.
// Put a network first, so that the best tokens are found on its device.
lugha_status lugha_model_combine(lugha_model *const *models,
                                 const double *weights,
                                 size_t count,
                                 lugha_model **model,
                                 lugha_error **error);

// Sets the defaults.
void lugha_bridge_options_init(lugha_bridge_options *options, size_t size);

// Makes a model that scores other tokens by what `lm` thinks of the text that they spell: those of `target` or, if
// that is NULL, those of the options. Decoders and translators do this by themselves; it is for a host's own search.
// The monitor is checked only before the work starts.
lugha_status lugha_model_bridge(const lugha_model *lm,
                                const lugha_model *target,
                                const lugha_bridge_options *options,
                                const lugha_monitor *monitor,
                                lugha_model **model,
                                lugha_error **error);

// Sets up a table with no tokens and no callbacks.
void lugha_host_model_init(lugha_host_model *host, size_t size);

// Makes a model of the host's callbacks. It serves wherever a model is taken: as a decoder's
// language model, or as a translator's network. If this fails, `destroy` is not called.
lugha_status lugha_model_from_host(const lugha_host_model *host, lugha_model **model, lugha_error **error);

// Returns another handle of the same model, which needs its own `lugha_model_free`; NULL for NULL. Nothing is copied.
lugha_model *lugha_model_clone(const lugha_model *model);

// Frees a handle. The model's memory goes with the last thing that was made from it.
void lugha_model_free(lugha_model *model);

// Describes the model; NULL for NULL. The description lives as long as the handle.
const lugha_info *lugha_model_info(const lugha_model *model);

// The token of a word or piece of `length` bytes; the model's `unknown` if there is none.
lugha_token lugha_model_token(const lugha_model *model, const char *word, size_t length);

// The name of `token`, which does NOT end in NUL, and its `length`; NULL if there is no such token.
// It lives as long as the handle.
const char *lugha_model_word(const lugha_model *model, lugha_token token, size_t *length);

// Turns a sentence into `tokens`, without start or end markers, and stores their `count`.
lugha_status lugha_model_encode(const lugha_model *model,
                                const char *sentence,
                                lugha_token *tokens,
                                size_t capacity,
                                size_t *count,
                                lugha_error **error);

// As `lugha_model_encode`, for the source side of a translation model, markers included. Either
// language may be NULL, unless the model needs its tag.
lugha_status lugha_model_encode_source(const lugha_model *model,
                                       const char *sentence,
                                       const char *source_language,
                                       const char *target_language,
                                       lugha_token *tokens,
                                       size_t capacity,
                                       size_t *count,
                                       lugha_error **error);

// Turns tokens into a sentence, and stores its `size` in bytes, the final NUL included.
lugha_status lugha_model_decode(const lugha_model *model,
                                const lugha_token *tokens,
                                size_t count,
                                char *sentence,
                                size_t capacity,
                                size_t *size,
                                lugha_error **error);

// Scores whole sentences, such as an n-best list; a network computes shared prefixes once. The
// result has one hypothesis for each, with its `total`, its tokens and their scores.
lugha_status lugha_model_score(const lugha_model *model,
                               const char *const *sentences,
                               size_t count,
                               const lugha_scorer_options *options,
                               const lugha_monitor *monitor,
                               lugha_result **result,
                               lugha_error **error);

// Stores just the `totals` of `count` sentences: the quickest way to score many. They lie end to end in the `length`
// bytes of `sentences`, with a NUL between each two. White space round a sentence is ignored.
lugha_status lugha_model_score_packed(const lugha_model *model,
                                      const char *sentences,
                                      size_t length,
                                      size_t count,
                                      const lugha_scorer_options *options,
                                      const lugha_monitor *monitor,
                                      double *totals,
                                      lugha_error **error);

// Scores a file with one sentence a line, and fills `totals`, which is `size` bytes long.
lugha_status lugha_model_score_file(const lugha_model *model,
                                    const char *path,
                                    const lugha_scorer_options *options,
                                    const lugha_monitor *monitor,
                                    lugha_totals *totals,
                                    size_t size,
                                    lugha_error **error);

// Gets at the n-gram in `model`. Other kinds of model give `LUGHA_UNSUPPORTED`: use a scorer for them.
lugha_status lugha_ngram_new(const lugha_model *model, lugha_ngram **ngram, lugha_error **error);

// Stores the state at the start of a sentence or, if not `sentence_start`, the state with no context.
void lugha_ngram_start(const lugha_ngram *ngram, bool sentence_start, lugha_ngram_state *state);

// Returns the score of `token` after `from`, and stores the state that follows; `next` may be `from`.
// Step the model's end token to finish a sentence. A token out of range counts as the unknown word.
// The result is NaN if a pointer is NULL.
float lugha_ngram_step(const lugha_ngram *ngram,
                       const lugha_ngram_state *from,
                       lugha_token token,
                       lugha_ngram_state *next);

// Takes `count` independent steps, with their waits for memory overlapped. `next` may be `from`,
// at the cost of a copy.
lugha_status lugha_ngram_step_batch(const lugha_ngram *ngram,
                                    const lugha_ngram_state *from,
                                    const lugha_token *tokens,
                                    size_t count,
                                    float *scores,
                                    lugha_ngram_state *next,
                                    lugha_error **error);

// Returns the score of a sentence of `length` bytes, perhaps from the start and perhaps with the end token. White
// space round it is ignored. The result is NaN if a pointer is NULL or the text is not UTF-8.
double lugha_ngram_score(const lugha_ngram *ngram,
                         const char *sentence,
                         size_t length,
                         bool sentence_start,
                         bool sentence_end);

// Returns the length of the n-gram that gives the last of `count` tokens its score after the others; 0 for no tokens.
// An n-gram whose score is just what backing off would give does not count.
size_t lugha_ngram_match(const lugha_ngram *ngram, const lugha_token *tokens, size_t count);

// Frees an n-gram.
void lugha_ngram_free(lugha_ngram *ngram);

// Sets up the context of a sentence's start.
void lugha_context_init(lugha_context *context, size_t size);

// Sets the defaults.
void lugha_scorer_options_init(lugha_scorer_options *options, size_t size);

// Makes a scorer with no states yet.
lugha_status lugha_scorer_new(const lugha_model *model,
                              const lugha_scorer_options *options,
                              lugha_scorer **scorer,
                              lugha_error **error);

// Stores the state of a history that holds only `context`; NULL is the start of a sentence.
lugha_status lugha_scorer_start(lugha_scorer *scorer,
                                const lugha_context *context,
                                lugha_scorer_state *state,
                                lugha_error **error);

// For each `i`, stores the score of `tokens[i]` after `from[i]`, and the state that follows; `next`
// may be `from`. Pass NULL for whichever of `scores` and `next` you do not need: without `scores`,
// a network puts the work off, and does all that a later call needs in one batch.
lugha_status lugha_scorer_step(lugha_scorer *scorer,
                               const lugha_scorer_state *from,
                               const lugha_token *tokens,
                               size_t count,
                               float *scores,
                               lugha_scorer_state *next,
                               lugha_error **error);

// For each `i`, stores the score of ending the sentence after `from[i]`.
lugha_status lugha_scorer_finish(lugha_scorer *scorer,
                                 const lugha_scorer_state *from,
                                 size_t count,
                                 float *scores,
                                 lugha_error **error);

// Adds `weight` times the score of every token after `from[i]` to row `i` of `rows`, which is
// `count` rows of `vocabulary_size`: shallow fusion into the host's own scores.
lugha_status lugha_scorer_add_rows(lugha_scorer *scorer,
                                   const lugha_scorer_state *from,
                                   size_t count,
                                   double weight,
                                   float *rows,
                                   lugha_error **error);

// Stores the `k` likeliest tokens after `from[i]`, best first, from `candidates[i * k]` on.
lugha_status lugha_scorer_best(lugha_scorer *scorer,
                               const lugha_scorer_state *from,
                               size_t count,
                               size_t k,
                               lugha_candidate *candidates,
                               lugha_error **error);

// Lets go of every state but those in `live`. Call it now and then: until then, states take memory.
lugha_status lugha_scorer_retain(lugha_scorer *scorer,
                                 const lugha_scorer_state *live,
                                 size_t count,
                                 lugha_error **error);

// Frees a scorer and its states.
void lugha_scorer_free(lugha_scorer *scorer);

// Sets the defaults.
void lugha_topics_options_init(lugha_topics_options *options, size_t size);

// Trains a topic model on `count` files or folders.
lugha_status lugha_topics_train(const char *const *paths,
                                size_t count,
                                const lugha_topics_options *options,
                                const lugha_monitor *monitor,
                                lugha_topics **topics,
                                lugha_error **error);

// As `lugha_topics_train`, from `length` bytes of text in memory.
lugha_status lugha_topics_train_text(const char *text,
                                     size_t length,
                                     const lugha_topics_options *options,
                                     const lugha_monitor *monitor,
                                     lugha_topics **topics,
                                     lugha_error **error);

// Opens a topic model's `.lugha` file.
lugha_status lugha_topics_open(const char *path,
                               const lugha_open_options *options,
                               const lugha_monitor *monitor,
                               lugha_topics **topics,
                               lugha_error **error);

// Opens a `.lugha` file that lies in memory, on the terms of `lugha_model_open_buffer`.
lugha_status lugha_topics_open_buffer(const void *bytes,
                                      size_t length,
                                      void (*release)(void *user_data),
                                      void *user_data,
                                      const lugha_open_options *options,
                                      const lugha_monitor *monitor,
                                      lugha_topics **topics,
                                      lugha_error **error);

// Opens a `.lugha` file that lies within an open file, on the terms of `lugha_model_open_descriptor`.
lugha_status lugha_topics_open_descriptor(int descriptor,
                                          uint64_t offset,
                                          uint64_t length,
                                          const lugha_open_options *options,
                                          const lugha_monitor *monitor,
                                          lugha_topics **topics,
                                          lugha_error **error);

// Returns another handle of the same model, which needs its own `lugha_topics_free`; NULL for NULL.
lugha_topics *lugha_topics_clone(const lugha_topics *topics);

// Writes a `.lugha` file.
lugha_status lugha_topics_save(const lugha_topics *topics,
                               const char *path,
                               const lugha_monitor *monitor,
                               lugha_error **error);

// The number of topics.
size_t lugha_topics_count(const lugha_topics *topics);

// The model's held-out perplexity; NaN if none was measured.
double lugha_topics_perplexity(const lugha_topics *topics);

// A topic's share of the training text; NaN if there is no such topic.
float lugha_topics_share(const lugha_topics *topics, size_t topic);

// Stores a topic's `k` likeliest words, each with its probability in the topic, and their `count`, which is less
// if the topic has fewer. `lugha_topics_word` names them.
lugha_status lugha_topics_top_words(const lugha_topics *topics,
                                    size_t topic,
                                    size_t k,
                                    lugha_token *words,
                                    float *probabilities,
                                    size_t *count,
                                    lugha_error **error);

// As `lugha_model_word`, for the words of a topic model.
const char *lugha_topics_word(const lugha_topics *topics, lugha_token token, size_t *length);

// Stores each topic's share of the document in `length` bytes of `text`, and their `count`, which is 0 if the model
// knows none of its words.
lugha_status lugha_topics_infer(const lugha_topics *topics,
                                const char *text,
                                size_t length,
                                float *shares,
                                size_t capacity,
                                size_t *count,
                                lugha_error **error);

// Frees a topic model.
void lugha_topics_free(lugha_topics *topics);

// Sets the defaults, under which nothing adapts but what a recipe asks for.
void lugha_session_options_init(lugha_session_options *options, size_t size);

// Makes a session of `lm`, which may be NULL for hot words and topics alone. If `lm` is a recipe, or came from
// `lugha_session_model`, the session starts where that stands, and is instant to make.
lugha_status lugha_session_new(const lugha_model *lm,
                               const lugha_session_options *options,
                               const lugha_monitor *monitor,
                               lugha_session **session,
                               lugha_error **error);

// Takes in `length` bytes of text that was said or written, a sentence a line.
lugha_status lugha_session_observe(lugha_session *session, const char *text, size_t length, lugha_error **error);

// Stores each topic's present share, and their `count`, which is 0 if there is no topic model.
lugha_status lugha_session_get_topics(lugha_session *session,
                                      float *shares,
                                      size_t capacity,
                                      size_t *count,
                                      lugha_error **error);

// Fixes the share of each of the `count` topics. With a `count` of 0, they follow the observed text again.
lugha_status lugha_session_set_topics(lugha_session *session, const float *shares, size_t count, lugha_error **error);

// Fixes the topics to those of `length` bytes of text, such as a meeting's agenda.
lugha_status lugha_session_set_topic_text(lugha_session *session, const char *text, size_t length, lugha_error **error);

// Stores the present weight of each part of the language model, and their `count`, which is 0 unless it is a mixture.
lugha_status lugha_session_get_weights(lugha_session *session,
                                       double *weights,
                                       size_t capacity,
                                       size_t *count,
                                       lugha_error **error);

// Replaces the hot words by the `length` bytes of `text`: a phrase a line, with an optional weight after a tab.
// All weights are multiplied by `weight`, which is usually 1. An empty list removes them.
lugha_status lugha_session_set_hot_words(lugha_session *session,
                                         const char *text,
                                         size_t length,
                                         double weight,
                                         lugha_error **error);

// Forgets all that was observed, and topics that were set. Hot words stay.
lugha_status lugha_session_reset(lugha_session *session, lugha_error **error);

// Makes a model of the session as it stands, over the tokens of its language model. The session's later
// changes do not reach it. A search takes the session itself at far less cost.
lugha_status lugha_session_model(lugha_session *session, lugha_model **model, lugha_error **error);

// Frees a session.
void lugha_session_free(lugha_session *session);

// Sets the defaults.
void lugha_alphabet_options_init(lugha_alphabet_options *options, size_t size);

// Reads one token a line, Kaldi's "token id" lines, a `vocab.json` or a JSON array.
lugha_status lugha_alphabet_open(const char *path,
                                 const lugha_alphabet_options *options,
                                 lugha_alphabet **alphabet,
                                 lugha_error **error);

// Makes an alphabet of `count` tokens' names, in the order of their columns.
lugha_status lugha_alphabet_new(const char *const *tokens,
                                size_t count,
                                const lugha_alphabet_options *options,
                                lugha_alphabet **alphabet,
                                lugha_error **error);

// The number of columns in a frame, the blank included.
size_t lugha_alphabet_columns(const lugha_alphabet *alphabet);

// The blank's column.
lugha_token lugha_alphabet_blank(const lugha_alphabet *alphabet);

// Frees an alphabet.
void lugha_alphabet_free(lugha_alphabet *alphabet);

// Reads a lexicon: on each line a word, alone or followed by the tokens that spell it.
lugha_status lugha_lexicon_open(const char *path,
                                const lugha_alphabet *alphabet,
                                lugha_lexicon **lexicon,
                                lugha_error **error);

// As `lugha_lexicon_open`, from `length` bytes of text in memory.
lugha_status lugha_lexicon_open_text(const char *text,
                                     size_t length,
                                     const lugha_alphabet *alphabet,
                                     lugha_lexicon **lexicon,
                                     lugha_error **error);

// Frees a lexicon.
void lugha_lexicon_free(lugha_lexicon *lexicon);

// Reads a NumPy `.npy` matrix of 16, 32 or 64-bit floats.
lugha_status lugha_emissions_open(const char *path, lugha_emissions **emissions, lugha_error **error);

// Returns the scores, frame after frame, and stores their shape. They live as long as the handle.
const float *lugha_emissions_values(const lugha_emissions *emissions, size_t *frames, size_t *columns);

// Frees the emissions.
void lugha_emissions_free(lugha_emissions *emissions);

// Sets the defaults.
void lugha_decoder_options_init(lugha_decoder_options *options, size_t size);

// Makes a decoder with `lm_count` language models of any kind, perhaps none. With a NULL `lexicon`,
// any word may be spelled.
lugha_status lugha_decoder_new(const lugha_alphabet *alphabet,
                               lugha_model *const *lms,
                               size_t lm_count,
                               const lugha_lexicon *lexicon,
                               const lugha_decoder_options *options,
                               const lugha_monitor *monitor,
                               lugha_decoder **decoder,
                               lugha_error **error);

// Makes a decoder like `decoder`, adapted as `session` now stands. The two share all that is costly, so do this
// before each utterance. The session must be of one of the decoder's language models, or of none if it has none.
// Hot words that the tokens cannot spell are named in a warning.
lugha_status lugha_decoder_with_session(const lugha_decoder *decoder,
                                        lugha_session *session,
                                        const lugha_monitor *monitor,
                                        lugha_decoder **adapted,
                                        lugha_error **error);

// Decodes one utterance: `frames` rows of `columns` logits, log-probabilities or probabilities.
lugha_status lugha_decoder_decode(const lugha_decoder *decoder,
                                  const float *values,
                                  size_t frames,
                                  size_t columns,
                                  const lugha_monitor *monitor,
                                  lugha_result **result,
                                  lugha_error **error);

// Decodes `count` utterances across threads; utterance `i` is `frames[i]` rows from `values[i]`.
// With topics or a cache that follow the text, it goes through them in order, and adapts a copy of the decoder.
lugha_status lugha_decoder_decode_batch(const lugha_decoder *decoder,
                                        const float *const *values,
                                        const size_t *frames,
                                        size_t count,
                                        size_t columns,
                                        size_t threads,
                                        const lugha_monitor *monitor,
                                        lugha_result **result,
                                        lugha_error **error);

// Takes on the weights with the fewest word errors against `references`. It stores the `baseline` error rate under
// the old weights and the `tuned` one, in percent.
lugha_status lugha_decoder_tune(lugha_decoder *decoder,
                                const float *const *values,
                                const size_t *frames,
                                const char *const *references,
                                size_t count,
                                size_t columns,
                                size_t threads,
                                const lugha_monitor *monitor,
                                double *baseline,
                                double *tuned,
                                lugha_error **error);

// Fills `options`, which is `size` bytes long, with the present settings. None is unset.
lugha_status lugha_decoder_get_options(const lugha_decoder *decoder,
                                       lugha_decoder_options *options,
                                       size_t size,
                                       lugha_error **error);

// Changes the settings, which costs little. Streams that exist keep the old ones.
lugha_status lugha_decoder_set_options(lugha_decoder *decoder,
                                       const lugha_decoder_options *options,
                                       lugha_error **error);

// Takes on the settings in a file that `lugha tune decode` wrote, and keeps those that it lacks.
lugha_status lugha_decoder_load_settings(lugha_decoder *decoder, const char *path, lugha_error **error);

// Writes the settings, for `lugha_decoder_load_settings` or `--settings`.
lugha_status lugha_decoder_save_settings(const lugha_decoder *decoder, const char *path, lugha_error **error);

// Frees a decoder.
void lugha_decoder_free(lugha_decoder *decoder);

// Makes a stream with the decoder's present settings.
lugha_status lugha_stream_new(const lugha_decoder *decoder,
                              const lugha_scorer_options *options,
                              lugha_stream **stream,
                              lugha_error **error);

// Takes the next `frames` rows of `columns` scores. After a failure, the frames before the one that failed are in.
lugha_status lugha_stream_push(lugha_stream *stream,
                               const float *values,
                               size_t frames,
                               size_t columns,
                               lugha_error **error);

// Gives the best words so far, as one hypothesis without scores. Its first `stable_count` words are final.
lugha_status lugha_stream_partial(lugha_stream *stream, lugha_result **result, lugha_error **error);

// Gives the final words, and leaves them out of later results. This keeps memory flat however long the stream.
lugha_status lugha_stream_take_stable(lugha_stream *stream, lugha_result **result, lugha_error **error);

// Ends the utterance, and gives its hypotheses. The stream is then ready for the next.
lugha_status lugha_stream_finish(lugha_stream *stream, lugha_result **result, lugha_error **error);

// Drops the utterance so far.
lugha_status lugha_stream_reset(lugha_stream *stream, lugha_error **error);

// Frees a stream.
void lugha_stream_free(lugha_stream *stream);

// Sets the defaults.
void lugha_translator_options_init(lugha_translator_options *options, size_t size);

// Makes a translator of one model, or of an ensemble that shares a vocabulary. `lm` may be NULL, or
// a language model of any kind and vocabulary to fuse in.
lugha_status lugha_translator_new(lugha_model *const *models,
                                  size_t model_count,
                                  const lugha_model *lm,
                                  const lugha_translator_options *options,
                                  const lugha_monitor *monitor,
                                  lugha_translator **translator,
                                  lugha_error **error);

// Adapts the translator as `session` now stands. The session must be of its language model, or of none if it has
// none. The translator goes on from a copy, which learns from each translation; after a blank line it starts
// from the session as it was given.
lugha_status lugha_translator_set_session(lugha_translator *translator,
                                          lugha_session *session,
                                          const lugha_monitor *monitor,
                                          lugha_error **error);

// Translates `count` lines. `target_prefixes` may be NULL, or the text that each translation must
// open with. A host model gets a line's tokens under its own tokeniser, then its end token.
lugha_status lugha_translator_translate(lugha_translator *translator,
                                        const char *const *sources,
                                        const char *const *target_prefixes,
                                        size_t count,
                                        const lugha_monitor *monitor,
                                        lugha_result **result,
                                        lugha_error **error);

// Translates sources that the host has tokenised: `lengths[i]` tokens from `sources[i]`. They reach
// the models as they are, with no prefix, tag or marker added.
lugha_status lugha_translator_translate_tokens(lugha_translator *translator,
                                               const lugha_token *const *sources,
                                               const size_t *lengths,
                                               size_t count,
                                               const lugha_monitor *monitor,
                                               lugha_result **result,
                                               lugha_error **error);

// Sets the weights that are still unset to those with the best BLEU against `references`. It stores
// the `baseline` BLEU with no language model and the `tuned` one, in percent.
lugha_status lugha_translator_tune(lugha_translator *translator,
                                   const char *const *sources,
                                   const char *const *references,
                                   size_t count,
                                   const lugha_monitor *monitor,
                                   double *baseline,
                                   double *tuned,
                                   lugha_error **error);

// Takes on the settings in a file that `lugha tune translate` wrote, and keeps those that it lacks.
lugha_status lugha_translator_load_settings(lugha_translator *translator, const char *path, lugha_error **error);

// Writes the settings that are set, for `lugha_translator_load_settings` or `--settings`.
lugha_status lugha_translator_save_settings(lugha_translator *translator, const char *path, lugha_error **error);

// Frees a translator.
void lugha_translator_free(lugha_translator *translator);

// Opens a `.lugha` file, a Hugging Face folder or, by download, "hf:NAME".
lugha_status lugha_speech_model_open(const char *path,
                                     const lugha_open_options *options,
                                     const lugha_monitor *monitor,
                                     lugha_speech_model **model,
                                     lugha_error **error);

// Opens a `.lugha` file that lies in memory, on the terms of `lugha_model_open_buffer`.
lugha_status lugha_speech_model_open_buffer(const void *bytes,
                                            size_t length,
                                            void (*release)(void *user_data),
                                            void *user_data,
                                            const lugha_open_options *options,
                                            const lugha_monitor *monitor,
                                            lugha_speech_model **model,
                                            lugha_error **error);

// Opens a `.lugha` file that lies within an open file, on the terms of `lugha_model_open_descriptor`.
lugha_status lugha_speech_model_open_descriptor(int descriptor,
                                                uint64_t offset,
                                                uint64_t length,
                                                const lugha_open_options *options,
                                                const lugha_monitor *monitor,
                                                lugha_speech_model **model,
                                                lugha_error **error);

// Returns another handle of the same model, which needs its own `lugha_speech_model_free`; NULL for NULL.
lugha_speech_model *lugha_speech_model_clone(const lugha_speech_model *model);

// Frees a speech model.
void lugha_speech_model_free(lugha_speech_model *model);

// Sets the defaults.
void lugha_transcriber_options_init(lugha_transcriber_options *options, size_t size);

// Makes a transcriber that fuses in `lm_count` language models, each of any kind and vocabulary.
lugha_status lugha_transcriber_new(const lugha_speech_model *model,
                                   lugha_model *const *lms,
                                   size_t lm_count,
                                   const lugha_transcriber_options *options,
                                   const lugha_monitor *monitor,
                                   lugha_transcriber **transcriber,
                                   lugha_error **error);

// Adapts the transcriber as `session` now stands, hot words included. The session must be of one of its language
// models, or of none if it has none. The transcriber goes on from a copy, which learns from what is transcribed.
lugha_status lugha_transcriber_set_session(lugha_transcriber *transcriber,
                                           lugha_session *session,
                                           const lugha_monitor *monitor,
                                           lugha_error **error);

// Transcribes one recording of any length. `on_segment` may be NULL. So may `transcript`, and memory then stays flat.
lugha_status lugha_transcriber_transcribe(lugha_transcriber *transcriber,
                                          const lugha_audio *audio,
                                          lugha_segment_callback on_segment,
                                          void *user_data,
                                          const lugha_monitor *monitor,
                                          lugha_transcript **transcript,
                                          lugha_error **error);

// Transcribes `count` recordings, batching their windows. `transcripts` and `errors` are each NULL, or arrays of
// `count` whose items you free. A recording that cannot be read gets an error and a NULL transcript; the others are
// done, and the call gives the first such failure. After any other failure, all items are NULL.
lugha_status lugha_transcriber_transcribe_batch(lugha_transcriber *transcriber,
                                                const lugha_audio *audio,
                                                size_t count,
                                                lugha_segment_callback on_segment,
                                                void *user_data,
                                                const lugha_monitor *monitor,
                                                lugha_transcript **transcripts,
                                                lugha_error **errors,
                                                lugha_error **error);

// Takes on the weights with the fewest word errors on `count` audio files and their `references`. It stores the
// `baseline` error rate with no language model and the `tuned` one, in percent.
lugha_status lugha_transcriber_tune(lugha_transcriber *transcriber,
                                    const char *const *paths,
                                    const char *const *references,
                                    size_t count,
                                    const lugha_monitor *monitor,
                                    double *baseline,
                                    double *tuned,
                                    lugha_error **error);

// Takes on the settings in a file that `lugha tune transcribe` wrote, and keeps those that it lacks.
lugha_status lugha_transcriber_load_settings(lugha_transcriber *transcriber, const char *path, lugha_error **error);

// Writes the settings that are set, for `lugha_transcriber_load_settings` or `--settings`.
lugha_status lugha_transcriber_save_settings(lugha_transcriber *transcriber, const char *path, lugha_error **error);

// Frees a transcriber.
void lugha_transcriber_free(lugha_transcriber *transcriber);

// Starts on live sound of `rate` frames a second, each of `channels` interleaved samples. It takes the
// transcriber's present settings and adaptation. Whisper gives `LUGHA_UNSUPPORTED`.
lugha_status lugha_live_new(lugha_transcriber *transcriber,
                            uint32_t rate,
                            uint32_t channels,
                            lugha_live **live,
                            lugha_error **error);

// Takes the next `frames` of samples from -1 to 1. The network runs once for each second that they complete, so
// do not call it from an audio device's callback. After a failure, some of them may have been taken.
lugha_status lugha_live_push_f32(lugha_live *live,
                                 const float *samples,
                                 size_t frames,
                                 const lugha_monitor *monitor,
                                 lugha_error **error);

// As `lugha_live_push_f32`, for 16-bit samples.
lugha_status lugha_live_push_i16(lugha_live *live,
                                 const int16_t *samples,
                                 size_t frames,
                                 const lugha_monitor *monitor,
                                 lugha_error **error);

// Gives the best words so far. The first `stable_count` are final, and the last may be unfinished.
lugha_status lugha_live_partial(lugha_live *live, lugha_transcript **transcript, lugha_error **error);

// Gives the final words, and leaves them out of later results. This keeps memory flat however long the sound.
lugha_status lugha_live_take_stable(lugha_live *live, lugha_transcript **transcript, lugha_error **error);

// Ends the utterance, and gives the words that were not taken. The next one's times start from zero.
lugha_status lugha_live_finish(lugha_live *live, lugha_transcript **transcript, lugha_error **error);

// Drops the utterance so far.
lugha_status lugha_live_reset(lugha_live *live, lugha_error **error);

// Frees the handle, and drops the utterance so far.
void lugha_live_free(lugha_live *live);

// Turns a recording's segments into `text` in a `lugha_subtitles` format, and stores its `size` in bytes, the final
// NUL included.
lugha_status lugha_transcript_subtitles(const lugha_transcript *transcript,
                                        uint32_t format,
                                        char *text,
                                        size_t capacity,
                                        size_t *size,
                                        lugha_error **error);

// Frees a transcript.
void lugha_transcript_free(lugha_transcript *transcript);

// Sets the defaults.
void lugha_rescorer_options_init(lugha_rescorer_options *options, size_t size);

// Sets up a first pass with no files.
void lugha_first_pass_init(lugha_first_pass *first_pass, size_t size);

// Makes a rescorer. With a NULL `lm` it only weighs the old scores anew. `old_lm` may be NULL, or the first pass's
// n-gram, so that just its part of those scores is replaced. The monitor is checked only before the work starts.
lugha_status lugha_rescorer_new(const lugha_model *lm,
                                const lugha_model *old_lm,
                                const lugha_rescorer_options *options,
                                const lugha_monitor *monitor,
                                lugha_rescorer **rescorer,
                                lugha_error **error);

// Rescores each utterance of a first pass; `lugha_result_id` names them. If `output` is not NULL, the rescored
// lattices are written too: Kaldi's to that file, as text if they were, or SLF to that folder.
lugha_status lugha_rescorer_rescore(lugha_rescorer *rescorer,
                                    const lugha_first_pass *first_pass,
                                    const char *output,
                                    const lugha_monitor *monitor,
                                    lugha_result **result,
                                    lugha_error **error);

// Rescores one n-best list of `count` sentences. `language` holds the first pass's language scores, or is NULL.
lugha_status lugha_rescorer_rescore_list(lugha_rescorer *rescorer,
                                         const char *const *sentences,
                                         const double *acoustic,
                                         const double *language,
                                         size_t count,
                                         const lugha_monitor *monitor,
                                         lugha_result **result,
                                         lugha_error **error);

// Takes on the weights with the lowest WER or, for a Moses list, the highest BLEU. The file `references` has
// `ID TEXT` lines, or a line for each source. It stores that figure for the first pass, the `baseline`, and the
// `tuned` one, in percent.
lugha_status lugha_rescorer_tune(lugha_rescorer *rescorer,
                                 const lugha_first_pass *first_pass,
                                 const char *references,
                                 const lugha_monitor *monitor,
                                 double *baseline,
                                 double *tuned,
                                 lugha_error **error);

// Takes on the settings in a file that `lugha tune rescore` wrote, and keeps those that it lacks.
lugha_status lugha_rescorer_load_settings(lugha_rescorer *rescorer, const char *path, lugha_error **error);

// Writes the settings that are set, for `lugha_rescorer_load_settings` or `--settings`.
lugha_status lugha_rescorer_save_settings(lugha_rescorer *rescorer, const char *path, lugha_error **error);

// Frees a rescorer.
void lugha_rescorer_free(lugha_rescorer *rescorer);

// The number of inputs.
size_t lugha_result_count(const lugha_result *result);

// The name of input number `input`, after rescoring; otherwise NULL.
const char *lugha_result_id(const lugha_result *result, size_t input);

// The best text for input number `input`; NULL if there is no such input.
const char *lugha_result_text(const lugha_result *result, size_t input);

// A hypothesis for input number `input`, the best having `rank` 0; NULL past the last.
const lugha_hypothesis *lugha_result_hypothesis(const lugha_result *result, size_t input, size_t rank);

// Frees a result.
void lugha_result_free(lugha_result *result);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* LUGHA_H */
