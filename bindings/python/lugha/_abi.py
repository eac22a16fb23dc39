"""The C ABI, for ctypes."""

# bindings/generate makes this file from include/lugha.h: do not edit it.
# ruff: noqa: E501
# fmt: off

import ctypes as c
from typing import Any

from ._library import declare

LUGHA_ABI_VERSION = 1
LUGHA_UNSET = -1
LUGHA_MAX_LMS = 8
LUGHA_NO_LIMIT = 4294967295
LUGHA_NO_TOKEN = 4294967295
LUGHA_OK = 0
LUGHA_INVALID_ARGUMENT = 1
LUGHA_NOT_FOUND = 2
LUGHA_IO_ERROR = 3
LUGHA_BAD_INPUT = 4
LUGHA_UNSUPPORTED = 5
LUGHA_OUT_OF_MEMORY = 6
LUGHA_CANCELLED = 7
LUGHA_DEVICE_ERROR = 8
LUGHA_CALLBACK_FAILED = 9
LUGHA_BUFFER_TOO_SMALL = 10
LUGHA_INTERNAL_ERROR = 11
LUGHA_POISONED = 12
LUGHA_LOG_NOTE = 0
LUGHA_LOG_WARNING = 1
LUGHA_LOAD_MAP = 0
LUGHA_LOAD_POPULATE = 1
LUGHA_LOAD_COPY = 2
LUGHA_PRECISION_DEFAULT = 0
LUGHA_PRECISION_F32 = 1
LUGHA_PRECISION_F16 = 2
LUGHA_PRECISION_BF16 = 3
LUGHA_PRECISION_INT8 = 4
LUGHA_LAYOUT_FAST = 0
LUGHA_LAYOUT_COMPACT = 1
LUGHA_CLASSES_EXCHANGE = 0
LUGHA_CLASSES_MORPHOLOGICAL = 1
LUGHA_CLASSES_CONTEXTUAL = 2
LUGHA_CLASSES_EDIT_DISTANCE = 3
LUGHA_CLASSES_RANDOM = 4
LUGHA_PARTNER_ACOUSTIC = 0
LUGHA_PARTNER_TRANSLATION = 1
LUGHA_PARTNER_WHISPER = 2
LUGHA_DOCUMENTS_DEFAULT = 0
LUGHA_DOCUMENTS_BLOCKS = 1
LUGHA_DOCUMENTS_FILES = 2
LUGHA_FIT_NEITHER = 0
LUGHA_FIT_ALPHA = 1
LUGHA_FIT_BOTH = 2
LUGHA_CONVENTION_DEFAULT = 0
LUGHA_CONVENTION_CHARACTERS = 1
LUGHA_CONVENTION_SENTENCEPIECE = 2
LUGHA_CONVENTION_BYTE_LEVEL = 3
LUGHA_CONVENTION_WORDPIECE = 4
LUGHA_CONVENTION_SUBWORD_NMT = 5
LUGHA_CONVENTION_END_OF_WORD = 6
LUGHA_STOPPING_FULL = 0
LUGHA_STOPPING_HEURISTIC = 1
LUGHA_STOPPING_EXACT = 2
LUGHA_LONG_INPUT_SPLIT = 0
LUGHA_LONG_INPUT_REFUSE = 1
LUGHA_TASK_TRANSCRIBE = 0
LUGHA_TASK_TRANSLATE = 1
LUGHA_AUDIO_PATH = 0
LUGHA_AUDIO_BYTES = 1
LUGHA_AUDIO_F32 = 2
LUGHA_AUDIO_I16 = 3
LUGHA_SUBTITLES_SRT = 0
LUGHA_SUBTITLES_VTT = 1
lugha_token: Any = c.c_uint32
lugha_host_state: Any = c.c_uint64
lugha_scorer_state: Any = c.c_uint64
lugha_segment_callback: Any = c.CFUNCTYPE(None, c.c_void_p, c.c_size_t, c.c_void_p)


class lugha_device(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("id", c.c_char * 24),
        ("name", c.c_char * 256),
        ("memory", c.c_uint64),
    ]


class lugha_monitor(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("cancellation", c.c_void_p),
        ("log", c.CFUNCTYPE(None, c.c_void_p, c.c_int, c.c_char_p)),
        ("progress", c.CFUNCTYPE(None, c.c_void_p, c.c_char_p, c.c_uint64, c.c_uint64)),
        ("user_data", c.c_void_p),
    ]


class lugha_open_options(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("load_mode", c.c_uint32),
        ("precision", c.c_uint32),
        ("device", c.c_char_p),
        ("language", c.c_char_p),
    ]


class lugha_estimate_options(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("threads", c.c_size_t),
        ("order", c.c_size_t),
        ("prune", c.c_void_p),
        ("prune_count", c.c_size_t),
        ("vocabulary", c.c_void_p),
        ("vocabulary_count", c.c_size_t),
        ("vocabulary_size", c.c_size_t),
        ("tokenizer", c.c_char_p),
        ("classes", c.c_char_p),
        ("temporary_folder", c.c_char_p),
        ("layout", c.c_uint32),
        ("bits", c.c_uint32),
        ("memory", c.c_uint64),
    ]


class lugha_layout_options(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("threads", c.c_size_t),
        ("layout", c.c_uint32),
        ("bits", c.c_uint32),
    ]


class lugha_prune_options(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("threads", c.c_size_t),
        ("layout", c.c_uint32),
        ("bits", c.c_uint32),
        ("threshold", c.c_double),
        ("file_size", c.c_uint64),
        ("ngrams", c.c_uint64),
    ]


class lugha_classes_options(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("threads", c.c_size_t),
        ("classes", c.c_size_t),
        ("iterations", c.c_size_t),
        ("neighbours", c.c_size_t),
        ("depth", c.c_size_t),
        ("method", c.c_uint32),
        ("spelling_weight", c.c_double),
        ("seed", c.c_uint64),
    ]


class lugha_bridge_options(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("tokens", c.c_void_p),
        ("token_count", c.c_size_t),
        ("end", c.c_uint32),
        ("whole_words", c.c_uint32),
        ("partner", c.c_uint32),
        ("word_bonus", c.c_double),
        ("unknown_penalty", c.c_double),
    ]


class lugha_host_model(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("user_data", c.c_void_p),
        ("tokens", c.c_void_p),
        ("token_count", c.c_size_t),
        ("tokens_of", c.c_void_p),
        ("end", c.c_uint32),
        ("unknown", c.c_uint32),
        ("whole_words", c.c_uint32),
        ("normalised", c.c_uint32),
        ("max_length", c.c_uint32),
        ("concurrent", c.c_uint32),
        ("start", c.CFUNCTYPE(c.c_int, c.c_void_p, c.c_bool, c.c_void_p, c.c_size_t, c.c_void_p)),
        ("advance", c.CFUNCTYPE(c.c_int, c.c_void_p, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p)),
        ("score", c.CFUNCTYPE(c.c_int, c.c_void_p, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p)),
        ("rows", c.CFUNCTYPE(c.c_int, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p)),
        ("release", c.CFUNCTYPE(None, c.c_void_p, c.c_void_p, c.c_size_t)),
        ("destroy", c.CFUNCTYPE(None, c.c_void_p)),
    ]


class lugha_info(c.Structure):
    _fields_ = [
        ("kind", c.c_char_p),
        ("family", c.c_char_p),
        ("device", c.c_char_p),
        ("vocabulary_size", c.c_size_t),
        ("order", c.c_size_t),
        ("counts", c.c_void_p),
        ("end", c.c_uint32),
        ("unknown", c.c_uint32),
        ("context_length", c.c_uint32),
        ("max_length", c.c_uint32),
        ("precision", c.c_uint32),
        ("whole_words", c.c_bool),
        ("normalised", c.c_bool),
        ("translates", c.c_bool),
        ("layout", c.c_char_p),
    ]


class lugha_scorer_options(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("threads", c.c_size_t),
    ]


class lugha_totals(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("sentences", c.c_uint64),
        ("tokens", c.c_uint64),
        ("unknown", c.c_uint64),
        ("characters", c.c_uint64),
        ("score", c.c_double),
        ("known_score", c.c_double),
    ]


class lugha_ngram_state(c.Structure):
    _fields_ = [
        ("opaque", c.c_uint32 * 6),
    ]


class lugha_context(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("sentence_start", c.c_uint32),
        ("prompt", c.c_void_p),
        ("prompt_count", c.c_size_t),
        ("source", c.c_void_p),
        ("source_count", c.c_size_t),
    ]


class lugha_candidate(c.Structure):
    _fields_ = [
        ("token", c.c_uint32),
        ("score", c.c_float),
    ]


class lugha_topics_options(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("threads", c.c_size_t),
        ("topics", c.c_size_t),
        ("iterations", c.c_size_t),
        ("fit", c.c_uint32),
        ("documents", c.c_uint32),
        ("lines", c.c_size_t),
        ("column", c.c_char_p),
        ("dev", c.c_char_p),
        ("stop_words", c.c_void_p),
        ("stop_word_count", c.c_size_t),
        ("drop_commonest", c.c_size_t),
        ("max_words", c.c_size_t),
        ("samples", c.c_size_t),
        ("measure_every", c.c_size_t),
        ("min_count", c.c_uint64),
        ("max_share", c.c_double),
        ("alpha", c.c_double),
        ("beta", c.c_double),
        ("seed", c.c_uint64),
    ]


class lugha_session_options(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("topics", c.c_void_p),
        ("first_pass", c.c_uint32),
        ("online", c.c_uint32),
        ("cache", c.c_uint32),
        ("topic_power", c.c_double),
        ("topic_half_life", c.c_double),
        ("cache_weight", c.c_double),
        ("cache_half_life", c.c_double),
    ]


class lugha_alphabet_options(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("blank", c.c_char_p),
        ("separator", c.c_char_p),
        ("convention", c.c_uint32),
        ("control", c.c_void_p),
        ("control_count", c.c_size_t),
    ]


class lugha_decoder_options(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("beam", c.c_int32),
        ("n_best", c.c_int32),
        ("max_delay", c.c_int32),
        ("lm_weights", c.c_double * 8),
        ("word_bonus", c.c_double),
        ("unknown_penalty", c.c_double),
        ("spelling_weight", c.c_double),
        ("beam_threshold", c.c_double),
        ("token_threshold", c.c_double),
    ]


class lugha_translator_options(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("threads", c.c_size_t),
        ("beam", c.c_int32),
        ("n_best", c.c_int32),
        ("batch_size", c.c_int32),
        ("min_length", c.c_int32),
        ("max_length", c.c_int32),
        ("no_repeat_ngram", c.c_int32),
        ("stopping", c.c_int32),
        ("long_input", c.c_int32),
        ("prefix", c.c_char_p),
        ("source_language", c.c_char_p),
        ("target_language", c.c_char_p),
        ("lm_weight", c.c_double),
        ("word_bonus", c.c_double),
        ("unknown_penalty", c.c_double),
        ("length_penalty", c.c_double),
        ("repetition_penalty", c.c_double),
    ]


class lugha_transcriber_options(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("threads", c.c_size_t),
        ("beam", c.c_int32),
        ("batch_size", c.c_int32),
        ("task", c.c_int32),
        ("salvage", c.c_uint32),
        ("language", c.c_char_p),
        ("prompt", c.c_char_p),
        ("lm_weights", c.c_double * 8),
        ("word_bonus", c.c_double),
        ("unknown_penalty", c.c_double),
        ("spelling_weight", c.c_double),
        ("unigram_discount", c.c_double),
        ("letter_bonus", c.c_double),
        ("beam_threshold", c.c_double),
        ("length_penalty", c.c_double),
    ]


class lugha_audio(c.Structure):
    _fields_ = [
        ("kind", c.c_uint32),
        ("data", c.c_void_p),
        ("length", c.c_size_t),
        ("rate", c.c_uint32),
        ("channels", c.c_uint32),
    ]


class lugha_word(c.Structure):
    _fields_ = [
        ("text", c.c_char_p),
        ("start", c.c_double),
        ("end", c.c_double),
        ("confidence", c.c_double),
    ]


class lugha_segment(c.Structure):
    _fields_ = [
        ("text", c.c_char_p),
        ("start", c.c_double),
        ("end", c.c_double),
        ("confidence", c.c_double),
        ("words", c.c_void_p),
        ("word_count", c.c_size_t),
    ]


class lugha_transcript(c.Structure):
    _fields_ = [
        ("text", c.c_char_p),
        ("words", c.c_void_p),
        ("word_count", c.c_size_t),
        ("stable_count", c.c_size_t),
        ("segments", c.c_void_p),
        ("segment_count", c.c_size_t),
        ("seconds", c.c_double),
        ("language", c.c_char_p),
        ("language_probability", c.c_double),
    ]


class lugha_rescorer_options(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("threads", c.c_size_t),
        ("n_best", c.c_int32),
        ("histories", c.c_int32),
        ("lm_weight", c.c_double),
        ("lm_share", c.c_double),
        ("word_bonus", c.c_double),
        ("unknown_penalty", c.c_double),
        ("beam_threshold", c.c_double),
    ]


class lugha_first_pass(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("paths", c.c_void_p),
        ("path_count", c.c_size_t),
        ("bytes", c.c_void_p),
        ("length", c.c_size_t),
        ("words", c.c_char_p),
        ("acoustic_costs", c.c_char_p),
        ("lm_costs", c.c_char_p),
        ("silent", c.c_void_p),
        ("silent_count", c.c_size_t),
    ]


class lugha_hypothesis(c.Structure):
    _fields_ = [
        ("text", c.c_char_p),
        ("score", c.c_double),
        ("total", c.c_double),
        ("acoustic", c.c_double),
        ("language", c.c_double),
        ("words", c.c_void_p),
        ("word_count", c.c_size_t),
        ("stable_count", c.c_size_t),
        ("tokens", c.c_void_p),
        ("token_count", c.c_size_t),
        ("token_scores", c.c_void_p),
        ("token_score_count", c.c_size_t),
        ("truncated", c.c_bool),
    ]


lugha_error_status = declare("lugha_error_status", c.c_int, c.c_void_p)
lugha_error_message = declare("lugha_error_message", c.c_char_p, c.c_void_p)
lugha_error_free = declare("lugha_error_free", None, c.c_void_p)
lugha_library_version = declare("lugha_library_version", c.c_char_p)
lugha_library_abi_version = declare("lugha_library_abi_version", c.c_uint32)
lugha_library_has_feature = declare("lugha_library_has_feature", c.c_bool, c.c_char_p)
lugha_library_device = declare("lugha_library_device", c.c_int, c.c_size_t, c.c_void_p, c.c_size_t, c.c_void_p)
lugha_library_request_amx = declare("lugha_library_request_amx", c.c_bool)
lugha_monitor_init = declare("lugha_monitor_init", None, c.c_void_p, c.c_size_t)
lugha_cancellation_new = declare("lugha_cancellation_new", c.c_void_p)
lugha_cancellation_raise = declare("lugha_cancellation_raise", None, c.c_void_p)
lugha_cancellation_free = declare("lugha_cancellation_free", None, c.c_void_p)
lugha_open_options_init = declare("lugha_open_options_init", None, c.c_void_p, c.c_size_t)
lugha_model_open = declare("lugha_model_open", c.c_int, c.c_char_p, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_model_open_buffer = declare("lugha_model_open_buffer", c.c_int, c.c_void_p, c.c_size_t, c.CFUNCTYPE(None, c.c_void_p), c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_model_open_descriptor = declare("lugha_model_open_descriptor", c.c_int, c.c_int, c.c_uint64, c.c_uint64, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_model_save = declare("lugha_model_save", c.c_int, c.c_void_p, c.c_char_p, c.c_void_p, c.c_void_p)
lugha_model_convert = declare("lugha_model_convert", c.c_int, c.c_char_p, c.c_char_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_model_verify = declare("lugha_model_verify", c.c_int, c.c_char_p, c.c_void_p, c.c_void_p)
lugha_estimate_options_init = declare("lugha_estimate_options_init", None, c.c_void_p, c.c_size_t)
lugha_model_estimate = declare("lugha_model_estimate", c.c_int, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_model_estimate_text = declare("lugha_model_estimate_text", c.c_int, c.c_char_p, c.c_size_t, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_counts_write = declare("lugha_counts_write", c.c_int, c.c_void_p, c.c_size_t, c.c_char_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_model_estimate_counts = declare("lugha_model_estimate_counts", c.c_int, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_layout_options_init = declare("lugha_layout_options_init", None, c.c_void_p, c.c_size_t)
lugha_model_with_layout = declare("lugha_model_with_layout", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_model_merge = declare("lugha_model_merge", c.c_int, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_model_fit_merge_weights = declare("lugha_model_fit_merge_weights", c.c_int, c.c_void_p, c.c_size_t, c.c_char_p, c.c_size_t, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_prune_options_init = declare("lugha_prune_options_init", None, c.c_void_p, c.c_size_t)
lugha_model_prune = declare("lugha_model_prune", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_classes_options_init = declare("lugha_classes_options_init", None, c.c_void_p, c.c_size_t)
lugha_classes_induce = declare("lugha_classes_induce", c.c_int, c.c_void_p, c.c_size_t, c.c_char_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_model_with_members = declare("lugha_model_with_members", c.c_int, c.c_void_p, c.c_char_p, c.c_char_p, c.c_size_t, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_model_mix = declare("lugha_model_mix", c.c_int, c.c_void_p, c.c_void_p, c.c_size_t, c.c_char_p, c.c_size_t, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_model_combine = declare("lugha_model_combine", c.c_int, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p)
lugha_bridge_options_init = declare("lugha_bridge_options_init", None, c.c_void_p, c.c_size_t)
lugha_model_bridge = declare("lugha_model_bridge", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_host_model_init = declare("lugha_host_model_init", None, c.c_void_p, c.c_size_t)
lugha_model_from_host = declare("lugha_model_from_host", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_model_clone = declare("lugha_model_clone", c.c_void_p, c.c_void_p)
lugha_model_free = declare("lugha_model_free", None, c.c_void_p)
lugha_model_info = declare("lugha_model_info", c.c_void_p, c.c_void_p)
lugha_model_token = declare("lugha_model_token", c.c_uint32, c.c_void_p, c.c_char_p, c.c_size_t)
lugha_model_word = declare("lugha_model_word", c.c_void_p, c.c_void_p, c.c_uint32, c.c_void_p)
lugha_model_encode = declare("lugha_model_encode", c.c_int, c.c_void_p, c.c_char_p, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p)
lugha_model_encode_source = declare("lugha_model_encode_source", c.c_int, c.c_void_p, c.c_char_p, c.c_char_p, c.c_char_p, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p)
lugha_model_decode = declare("lugha_model_decode", c.c_int, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p)
lugha_model_score = declare("lugha_model_score", c.c_int, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_model_score_packed = declare("lugha_model_score_packed", c.c_int, c.c_void_p, c.c_char_p, c.c_size_t, c.c_size_t, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_model_score_file = declare("lugha_model_score_file", c.c_int, c.c_void_p, c.c_char_p, c.c_void_p, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p)
lugha_ngram_new = declare("lugha_ngram_new", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_ngram_start = declare("lugha_ngram_start", None, c.c_void_p, c.c_bool, c.c_void_p)
lugha_ngram_step = declare("lugha_ngram_step", c.c_float, c.c_void_p, c.c_void_p, c.c_uint32, c.c_void_p)
lugha_ngram_step_batch = declare("lugha_ngram_step_batch", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_ngram_score = declare("lugha_ngram_score", c.c_double, c.c_void_p, c.c_char_p, c.c_size_t, c.c_bool, c.c_bool)
lugha_ngram_match = declare("lugha_ngram_match", c.c_size_t, c.c_void_p, c.c_void_p, c.c_size_t)
lugha_ngram_free = declare("lugha_ngram_free", None, c.c_void_p)
lugha_context_init = declare("lugha_context_init", None, c.c_void_p, c.c_size_t)
lugha_scorer_options_init = declare("lugha_scorer_options_init", None, c.c_void_p, c.c_size_t)
lugha_scorer_new = declare("lugha_scorer_new", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_scorer_start = declare("lugha_scorer_start", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_scorer_step = declare("lugha_scorer_step", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_scorer_finish = declare("lugha_scorer_finish", c.c_int, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p)
lugha_scorer_add_rows = declare("lugha_scorer_add_rows", c.c_int, c.c_void_p, c.c_void_p, c.c_size_t, c.c_double, c.c_void_p, c.c_void_p)
lugha_scorer_best = declare("lugha_scorer_best", c.c_int, c.c_void_p, c.c_void_p, c.c_size_t, c.c_size_t, c.c_void_p, c.c_void_p)
lugha_scorer_retain = declare("lugha_scorer_retain", c.c_int, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p)
lugha_scorer_free = declare("lugha_scorer_free", None, c.c_void_p)
lugha_topics_options_init = declare("lugha_topics_options_init", None, c.c_void_p, c.c_size_t)
lugha_topics_train = declare("lugha_topics_train", c.c_int, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_topics_train_text = declare("lugha_topics_train_text", c.c_int, c.c_char_p, c.c_size_t, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_topics_open = declare("lugha_topics_open", c.c_int, c.c_char_p, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_topics_open_buffer = declare("lugha_topics_open_buffer", c.c_int, c.c_void_p, c.c_size_t, c.CFUNCTYPE(None, c.c_void_p), c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_topics_open_descriptor = declare("lugha_topics_open_descriptor", c.c_int, c.c_int, c.c_uint64, c.c_uint64, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_topics_clone = declare("lugha_topics_clone", c.c_void_p, c.c_void_p)
lugha_topics_save = declare("lugha_topics_save", c.c_int, c.c_void_p, c.c_char_p, c.c_void_p, c.c_void_p)
lugha_topics_count = declare("lugha_topics_count", c.c_size_t, c.c_void_p)
lugha_topics_perplexity = declare("lugha_topics_perplexity", c.c_double, c.c_void_p)
lugha_topics_share = declare("lugha_topics_share", c.c_float, c.c_void_p, c.c_size_t)
lugha_topics_top_words = declare("lugha_topics_top_words", c.c_int, c.c_void_p, c.c_size_t, c.c_size_t, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_topics_word = declare("lugha_topics_word", c.c_void_p, c.c_void_p, c.c_uint32, c.c_void_p)
lugha_topics_infer = declare("lugha_topics_infer", c.c_int, c.c_void_p, c.c_char_p, c.c_size_t, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p)
lugha_topics_free = declare("lugha_topics_free", None, c.c_void_p)
lugha_session_options_init = declare("lugha_session_options_init", None, c.c_void_p, c.c_size_t)
lugha_session_new = declare("lugha_session_new", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_session_observe = declare("lugha_session_observe", c.c_int, c.c_void_p, c.c_char_p, c.c_size_t, c.c_void_p)
lugha_session_get_topics = declare("lugha_session_get_topics", c.c_int, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p)
lugha_session_set_topics = declare("lugha_session_set_topics", c.c_int, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p)
lugha_session_set_topic_text = declare("lugha_session_set_topic_text", c.c_int, c.c_void_p, c.c_char_p, c.c_size_t, c.c_void_p)
lugha_session_get_weights = declare("lugha_session_get_weights", c.c_int, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p)
lugha_session_set_hot_words = declare("lugha_session_set_hot_words", c.c_int, c.c_void_p, c.c_char_p, c.c_size_t, c.c_double, c.c_void_p)
lugha_session_reset = declare("lugha_session_reset", c.c_int, c.c_void_p, c.c_void_p)
lugha_session_model = declare("lugha_session_model", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_session_free = declare("lugha_session_free", None, c.c_void_p)
lugha_alphabet_options_init = declare("lugha_alphabet_options_init", None, c.c_void_p, c.c_size_t)
lugha_alphabet_open = declare("lugha_alphabet_open", c.c_int, c.c_char_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_alphabet_new = declare("lugha_alphabet_new", c.c_int, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_alphabet_columns = declare("lugha_alphabet_columns", c.c_size_t, c.c_void_p)
lugha_alphabet_blank = declare("lugha_alphabet_blank", c.c_uint32, c.c_void_p)
lugha_alphabet_free = declare("lugha_alphabet_free", None, c.c_void_p)
lugha_lexicon_open = declare("lugha_lexicon_open", c.c_int, c.c_char_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_lexicon_open_text = declare("lugha_lexicon_open_text", c.c_int, c.c_char_p, c.c_size_t, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_lexicon_free = declare("lugha_lexicon_free", None, c.c_void_p)
lugha_emissions_open = declare("lugha_emissions_open", c.c_int, c.c_char_p, c.c_void_p, c.c_void_p)
lugha_emissions_values = declare("lugha_emissions_values", c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_emissions_free = declare("lugha_emissions_free", None, c.c_void_p)
lugha_decoder_options_init = declare("lugha_decoder_options_init", None, c.c_void_p, c.c_size_t)
lugha_decoder_new = declare("lugha_decoder_new", c.c_int, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_decoder_with_session = declare("lugha_decoder_with_session", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_decoder_decode = declare("lugha_decoder_decode", c.c_int, c.c_void_p, c.c_void_p, c.c_size_t, c.c_size_t, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_decoder_decode_batch = declare("lugha_decoder_decode_batch", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p, c.c_size_t, c.c_size_t, c.c_size_t, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_decoder_tune = declare("lugha_decoder_tune", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p, c.c_size_t, c.c_size_t, c.c_size_t, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_decoder_get_options = declare("lugha_decoder_get_options", c.c_int, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p)
lugha_decoder_set_options = declare("lugha_decoder_set_options", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_decoder_load_settings = declare("lugha_decoder_load_settings", c.c_int, c.c_void_p, c.c_char_p, c.c_void_p)
lugha_decoder_save_settings = declare("lugha_decoder_save_settings", c.c_int, c.c_void_p, c.c_char_p, c.c_void_p)
lugha_decoder_free = declare("lugha_decoder_free", None, c.c_void_p)
lugha_stream_new = declare("lugha_stream_new", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_stream_push = declare("lugha_stream_push", c.c_int, c.c_void_p, c.c_void_p, c.c_size_t, c.c_size_t, c.c_void_p)
lugha_stream_partial = declare("lugha_stream_partial", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_stream_take_stable = declare("lugha_stream_take_stable", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_stream_finish = declare("lugha_stream_finish", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_stream_reset = declare("lugha_stream_reset", c.c_int, c.c_void_p, c.c_void_p)
lugha_stream_free = declare("lugha_stream_free", None, c.c_void_p)
lugha_translator_options_init = declare("lugha_translator_options_init", None, c.c_void_p, c.c_size_t)
lugha_translator_new = declare("lugha_translator_new", c.c_int, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_translator_set_session = declare("lugha_translator_set_session", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_translator_translate = declare("lugha_translator_translate", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_translator_translate_tokens = declare("lugha_translator_translate_tokens", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_translator_tune = declare("lugha_translator_tune", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_translator_load_settings = declare("lugha_translator_load_settings", c.c_int, c.c_void_p, c.c_char_p, c.c_void_p)
lugha_translator_save_settings = declare("lugha_translator_save_settings", c.c_int, c.c_void_p, c.c_char_p, c.c_void_p)
lugha_translator_free = declare("lugha_translator_free", None, c.c_void_p)
lugha_speech_model_open = declare("lugha_speech_model_open", c.c_int, c.c_char_p, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_speech_model_open_buffer = declare("lugha_speech_model_open_buffer", c.c_int, c.c_void_p, c.c_size_t, c.CFUNCTYPE(None, c.c_void_p), c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_speech_model_open_descriptor = declare("lugha_speech_model_open_descriptor", c.c_int, c.c_int, c.c_uint64, c.c_uint64, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_speech_model_clone = declare("lugha_speech_model_clone", c.c_void_p, c.c_void_p)
lugha_speech_model_free = declare("lugha_speech_model_free", None, c.c_void_p)
lugha_transcriber_options_init = declare("lugha_transcriber_options_init", None, c.c_void_p, c.c_size_t)
lugha_transcriber_new = declare("lugha_transcriber_new", c.c_int, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_transcriber_set_session = declare("lugha_transcriber_set_session", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_transcriber_transcribe = declare("lugha_transcriber_transcribe", c.c_int, c.c_void_p, c.c_void_p, c.CFUNCTYPE(None, c.c_void_p, c.c_size_t, c.c_void_p), c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_transcriber_transcribe_batch = declare("lugha_transcriber_transcribe_batch", c.c_int, c.c_void_p, c.c_void_p, c.c_size_t, c.CFUNCTYPE(None, c.c_void_p, c.c_size_t, c.c_void_p), c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_transcriber_tune = declare("lugha_transcriber_tune", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_transcriber_load_settings = declare("lugha_transcriber_load_settings", c.c_int, c.c_void_p, c.c_char_p, c.c_void_p)
lugha_transcriber_save_settings = declare("lugha_transcriber_save_settings", c.c_int, c.c_void_p, c.c_char_p, c.c_void_p)
lugha_transcriber_free = declare("lugha_transcriber_free", None, c.c_void_p)
lugha_live_new = declare("lugha_live_new", c.c_int, c.c_void_p, c.c_uint32, c.c_uint32, c.c_void_p, c.c_void_p)
lugha_live_push_f32 = declare("lugha_live_push_f32", c.c_int, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p)
lugha_live_push_i16 = declare("lugha_live_push_i16", c.c_int, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p)
lugha_live_partial = declare("lugha_live_partial", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_live_take_stable = declare("lugha_live_take_stable", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_live_finish = declare("lugha_live_finish", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_live_reset = declare("lugha_live_reset", c.c_int, c.c_void_p, c.c_void_p)
lugha_live_free = declare("lugha_live_free", None, c.c_void_p)
lugha_transcript_subtitles = declare("lugha_transcript_subtitles", c.c_int, c.c_void_p, c.c_uint32, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p)
lugha_transcript_free = declare("lugha_transcript_free", None, c.c_void_p)
lugha_rescorer_options_init = declare("lugha_rescorer_options_init", None, c.c_void_p, c.c_size_t)
lugha_first_pass_init = declare("lugha_first_pass_init", None, c.c_void_p, c.c_size_t)
lugha_rescorer_new = declare("lugha_rescorer_new", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_rescorer_rescore = declare("lugha_rescorer_rescore", c.c_int, c.c_void_p, c.c_void_p, c.c_char_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_rescorer_rescore_list = declare("lugha_rescorer_rescore_list", c.c_int, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_rescorer_tune = declare("lugha_rescorer_tune", c.c_int, c.c_void_p, c.c_void_p, c.c_char_p, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
lugha_rescorer_load_settings = declare("lugha_rescorer_load_settings", c.c_int, c.c_void_p, c.c_char_p, c.c_void_p)
lugha_rescorer_save_settings = declare("lugha_rescorer_save_settings", c.c_int, c.c_void_p, c.c_char_p, c.c_void_p)
lugha_rescorer_free = declare("lugha_rescorer_free", None, c.c_void_p)
lugha_result_count = declare("lugha_result_count", c.c_size_t, c.c_void_p)
lugha_result_id = declare("lugha_result_id", c.c_char_p, c.c_void_p, c.c_size_t)
lugha_result_text = declare("lugha_result_text", c.c_char_p, c.c_void_p, c.c_size_t)
lugha_result_hypothesis = declare("lugha_result_hypothesis", c.c_void_p, c.c_void_p, c.c_size_t, c.c_size_t)
lugha_result_free = declare("lugha_result_free", None, c.c_void_p)

# Each option's kind, and its choices or the field of its length.
OPTIONS: dict[str, dict[str, tuple[str, Any]]] = {
    "lugha_open_options": {'load_mode': ('choice', {'map': 0, 'populate': 1, 'copy': 2}), 'precision': ('choice', {'default': 0, 'f32': 1, 'f16': 2, 'bf16': 3, 'int8': 4}), 'device': ('text', ''), 'language': ('text', '')},
    "lugha_estimate_options": {'threads': ('int', ''), 'order': ('int', ''), 'prune': ('counts', 'prune_count'), 'vocabulary': ('texts', 'vocabulary_count'), 'vocabulary_size': ('int', ''), 'tokenizer': ('text', ''), 'classes': ('text', ''), 'temporary_folder': ('text', ''), 'layout': ('choice', {'fast': 0, 'compact': 1}), 'bits': ('int', ''), 'memory': ('int', '')},
    "lugha_layout_options": {'threads': ('int', ''), 'layout': ('choice', {'fast': 0, 'compact': 1}), 'bits': ('int', '')},
    "lugha_prune_options": {'threads': ('int', ''), 'layout': ('choice', {'fast': 0, 'compact': 1}), 'bits': ('int', ''), 'threshold': ('float', ''), 'file_size': ('int', ''), 'ngrams': ('int', '')},
    "lugha_classes_options": {'threads': ('int', ''), 'classes': ('int', ''), 'iterations': ('int', ''), 'neighbours': ('int', ''), 'depth': ('int', ''), 'method': ('choice', {'exchange': 0, 'morphological': 1, 'contextual': 2, 'edit-distance': 3, 'random': 4}), 'spelling_weight': ('float', ''), 'seed': ('int', '')},
    "lugha_bridge_options": {'tokens': ('texts', 'token_count'), 'end': ('int', ''), 'whole_words': ('flag', ''), 'partner': ('choice', {'acoustic': 0, 'translation': 1, 'whisper': 2}), 'word_bonus': ('float', ''), 'unknown_penalty': ('float', '')},
    "lugha_scorer_options": {'threads': ('int', '')},
    "lugha_topics_options": {'threads': ('int', ''), 'topics': ('int', ''), 'iterations': ('int', ''), 'fit': ('choice', {'neither': 0, 'alpha': 1, 'both': 2}), 'documents': ('choice', {'default': 0, 'blocks': 1, 'files': 2}), 'lines': ('int', ''), 'column': ('text', ''), 'dev': ('text', ''), 'stop_words': ('texts', 'stop_word_count'), 'drop_commonest': ('int', ''), 'max_words': ('int', ''), 'samples': ('int', ''), 'measure_every': ('int', ''), 'min_count': ('int', ''), 'max_share': ('float', ''), 'alpha': ('float', ''), 'beta': ('float', ''), 'seed': ('int', '')},
    "lugha_session_options": {'topics': ('handle', ''), 'first_pass': ('flag', ''), 'online': ('flag', ''), 'cache': ('flag', ''), 'topic_power': ('float', ''), 'topic_half_life': ('float', ''), 'cache_weight': ('float', ''), 'cache_half_life': ('float', '')},
    "lugha_alphabet_options": {'blank': ('text', ''), 'separator': ('text', ''), 'convention': ('choice', {'default': 0, 'characters': 1, 'sentencepiece': 2, 'byte-level': 3, 'wordpiece': 4, 'subword-nmt': 5, 'end-of-word': 6}), 'control': ('texts', 'control_count')},
    "lugha_decoder_options": {'beam': ('int', ''), 'n_best': ('int', ''), 'max_delay': ('int', ''), 'lm_weights': ('floats', ''), 'word_bonus': ('float', ''), 'unknown_penalty': ('float', ''), 'spelling_weight': ('float', ''), 'beam_threshold': ('float', ''), 'token_threshold': ('float', '')},
    "lugha_translator_options": {'threads': ('int', ''), 'beam': ('int', ''), 'n_best': ('int', ''), 'batch_size': ('int', ''), 'min_length': ('int', ''), 'max_length': ('int', ''), 'no_repeat_ngram': ('int', ''), 'stopping': ('choice', {'full': 0, 'heuristic': 1, 'exact': 2}), 'long_input': ('choice', {'split': 0, 'refuse': 1}), 'prefix': ('text', ''), 'source_language': ('text', ''), 'target_language': ('text', ''), 'lm_weight': ('float', ''), 'word_bonus': ('float', ''), 'unknown_penalty': ('float', ''), 'length_penalty': ('float', ''), 'repetition_penalty': ('float', '')},
    "lugha_transcriber_options": {'threads': ('int', ''), 'beam': ('int', ''), 'batch_size': ('int', ''), 'task': ('choice', {'transcribe': 0, 'translate': 1}), 'salvage': ('flag', ''), 'language': ('text', ''), 'prompt': ('text', ''), 'lm_weights': ('floats', ''), 'word_bonus': ('float', ''), 'unknown_penalty': ('float', ''), 'spelling_weight': ('float', ''), 'unigram_discount': ('float', ''), 'letter_bonus': ('float', ''), 'beam_threshold': ('float', ''), 'length_penalty': ('float', '')},
    "lugha_rescorer_options": {'threads': ('int', ''), 'n_best': ('int', ''), 'histories': ('int', ''), 'lm_weight': ('float', ''), 'lm_share': ('float', ''), 'word_bonus': ('float', ''), 'unknown_penalty': ('float', ''), 'beam_threshold': ('float', '')},
}
