// bindings/generate makes this file from include/lugha.h: do not edit it.
// clang-format off

#pragma once

#include <lugha.h>

namespace lugha {

// Frees any handle.
struct Free {
    void operator()(lugha_error *handle) const noexcept { lugha_error_free(handle); }
    void operator()(lugha_cancellation *handle) const noexcept { lugha_cancellation_free(handle); }
    void operator()(lugha_model *handle) const noexcept { lugha_model_free(handle); }
    void operator()(lugha_ngram *handle) const noexcept { lugha_ngram_free(handle); }
    void operator()(lugha_scorer *handle) const noexcept { lugha_scorer_free(handle); }
    void operator()(lugha_topics *handle) const noexcept { lugha_topics_free(handle); }
    void operator()(lugha_session *handle) const noexcept { lugha_session_free(handle); }
    void operator()(lugha_alphabet *handle) const noexcept { lugha_alphabet_free(handle); }
    void operator()(lugha_lexicon *handle) const noexcept { lugha_lexicon_free(handle); }
    void operator()(lugha_emissions *handle) const noexcept { lugha_emissions_free(handle); }
    void operator()(lugha_decoder *handle) const noexcept { lugha_decoder_free(handle); }
    void operator()(lugha_stream *handle) const noexcept { lugha_stream_free(handle); }
    void operator()(lugha_translator *handle) const noexcept { lugha_translator_free(handle); }
    void operator()(lugha_speech_model *handle) const noexcept { lugha_speech_model_free(handle); }
    void operator()(lugha_transcriber *handle) const noexcept { lugha_transcriber_free(handle); }
    void operator()(lugha_live *handle) const noexcept { lugha_live_free(handle); }
    void operator()(lugha_transcript *handle) const noexcept { lugha_transcript_free(handle); }
    void operator()(lugha_rescorer *handle) const noexcept { lugha_rescorer_free(handle); }
    void operator()(lugha_result *handle) const noexcept { lugha_result_free(handle); }
};

// Each starts with its defaults. lugha.h describes the fields.
struct OpenOptions : lugha_open_options { OpenOptions() noexcept { lugha_open_options_init(this, sizeof(lugha_open_options)); } };
struct EstimateOptions : lugha_estimate_options { EstimateOptions() noexcept { lugha_estimate_options_init(this, sizeof(lugha_estimate_options)); } };
struct LayoutOptions : lugha_layout_options { LayoutOptions() noexcept { lugha_layout_options_init(this, sizeof(lugha_layout_options)); } };
struct PruneOptions : lugha_prune_options { PruneOptions() noexcept { lugha_prune_options_init(this, sizeof(lugha_prune_options)); } };
struct ClassesOptions : lugha_classes_options { ClassesOptions() noexcept { lugha_classes_options_init(this, sizeof(lugha_classes_options)); } };
struct BridgeOptions : lugha_bridge_options { BridgeOptions() noexcept { lugha_bridge_options_init(this, sizeof(lugha_bridge_options)); } };
struct ScorerOptions : lugha_scorer_options { ScorerOptions() noexcept { lugha_scorer_options_init(this, sizeof(lugha_scorer_options)); } };
struct Context : lugha_context { Context() noexcept { lugha_context_init(this, sizeof(lugha_context)); } };
struct TopicsOptions : lugha_topics_options { TopicsOptions() noexcept { lugha_topics_options_init(this, sizeof(lugha_topics_options)); } };
struct SessionOptions : lugha_session_options { SessionOptions() noexcept { lugha_session_options_init(this, sizeof(lugha_session_options)); } };
struct AlphabetOptions : lugha_alphabet_options { AlphabetOptions() noexcept { lugha_alphabet_options_init(this, sizeof(lugha_alphabet_options)); } };
struct DecoderOptions : lugha_decoder_options { DecoderOptions() noexcept { lugha_decoder_options_init(this, sizeof(lugha_decoder_options)); } };
struct TranslatorOptions : lugha_translator_options { TranslatorOptions() noexcept { lugha_translator_options_init(this, sizeof(lugha_translator_options)); } };
struct TranscriberOptions : lugha_transcriber_options { TranscriberOptions() noexcept { lugha_transcriber_options_init(this, sizeof(lugha_transcriber_options)); } };
struct RescorerOptions : lugha_rescorer_options { RescorerOptions() noexcept { lugha_rescorer_options_init(this, sizeof(lugha_rescorer_options)); } };
struct FirstPass : lugha_first_pass { FirstPass() noexcept { lugha_first_pass_init(this, sizeof(lugha_first_pass)); } };

} // namespace lugha
