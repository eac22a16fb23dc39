// Translation, transcription and rescoring. Each object serves one call at a time.

#pragma once

#include "model.hpp"

namespace lugha {

class Translator : public Handle<lugha_translator> {
  public:
    // Several `models` make an ensemble.
    explicit Translator(const std::vector<Model> &models, const std::optional<Model> &lm = {},
                        const TranslatorOptions &options = {}, Watch watch = {})
        : Handle(make<lugha_translator>(lugha_translator_new, Model::handles(models).data(), models.size(),
                                        lm ? lm->get() : nullptr, &options, watch)) {}

    Result translate(const Strings &sources, Watch watch = {}) {
        return Result(make<lugha_result>(lugha_translator_translate, get(), detail::texts(sources).data(), nullptr,
                                         sources.size(), watch));
    }
    void adapt(Session &session, Watch watch = {}) { call(lugha_translator_set_session, get(), session.get(), watch); }
    void load_settings(const std::string &path) { call(lugha_translator_load_settings, get(), detail::text(path)); }
};

// Whisper or wav2vec2.
class SpeechModel : public Handle<lugha_speech_model> {
  public:
    explicit SpeechModel(const std::string &path, const OpenOptions &options = {}, Watch watch = {})
        : Handle(make<lugha_speech_model>(lugha_speech_model_open, detail::text(path), &options, watch)) {}
};

// What was heard. `->` reaches the fields of lugha_transcript.
class Transcript : public Handle<lugha_transcript> {
  public:
    using Handle::Handle;

    const lugha_transcript *operator->() const noexcept { return get(); }
    std::string text() const { return get()->text; }
    Span<lugha_word> words() const & noexcept { return {get()->words, get()->word_count}; }
    Span<lugha_segment> segments() const & noexcept { return {get()->segments, get()->segment_count}; }
    void words() const && = delete;
    void segments() const && = delete;
    std::string subtitles(lugha_subtitles format = LUGHA_SUBTITLES_SRT) const {
        return detail::sized<std::vector<char>>(lugha_transcript_subtitles, get(), format).data();
    }
};

class Transcriber : public Handle<lugha_transcriber> {
  public:
    explicit Transcriber(const SpeechModel &model, const std::vector<Model> &lms = {},
                         const TranscriberOptions &options = {}, Watch watch = {})
        : Handle(make<lugha_transcriber>(lugha_transcriber_new, model.get(), Model::handles(lms).data(), lms.size(),
                                         &options, watch)) {}

    Transcript transcribe(const lugha_audio &audio, Watch watch = {}) {
        return Transcript(make<lugha_transcript>(lugha_transcriber_transcribe, get(), &audio, nullptr, nullptr, watch));
    }
    // An audio or video file.
    Transcript transcribe(const std::string &path, Watch watch = {}) {
        return transcribe(lugha_audio{LUGHA_AUDIO_PATH, detail::text(path), 0, 0, 0}, watch);
    }
    // One channel of samples from -1 to 1.
    Transcript transcribe(const std::vector<float> &samples, std::uint32_t rate, Watch watch = {}) {
        return transcribe(lugha_audio{LUGHA_AUDIO_F32, samples.data(), samples.size(), rate, 1}, watch);
    }
    void adapt(Session &session, Watch watch = {}) { call(lugha_transcriber_set_session, get(), session.get(), watch); }
    void load_settings(const std::string &path) { call(lugha_transcriber_load_settings, get(), detail::text(path)); }
};

class Rescorer : public Handle<lugha_rescorer> {
  public:
    explicit Rescorer(const std::optional<Model> &lm, const RescorerOptions &options = {},
                      const std::optional<Model> &old_lm = {}, Watch watch = {})
        : Handle(make<lugha_rescorer>(lugha_rescorer_new, lm ? lm->get() : nullptr, old_lm ? old_lm->get() : nullptr,
                                      &options, watch)) {}

    // Lattices are written to `output` too, if that is not null.
    Result rescore(const FirstPass &files, const char *output = nullptr, Watch watch = {}) {
        return Result(make<lugha_result>(lugha_rescorer_rescore, get(), &files, output, watch));
    }
    // One n-best list. `language` may be empty.
    Result rescore_list(const Strings &sentences, const std::vector<double> &acoustic,
                        const std::vector<double> &language = {}, Watch watch = {}) {
        detail::check_sizes(sentences.size(), acoustic.size());
        detail::check_sizes(sentences.size(), language.empty() ? sentences.size() : language.size());
        return Result(make<lugha_result>(lugha_rescorer_rescore_list, get(), detail::texts(sentences).data(),
                                         acoustic.data(), language.empty() ? nullptr : language.data(),
                                         sentences.size(), watch));
    }
    void load_settings(const std::string &path) { call(lugha_rescorer_load_settings, get(), detail::text(path)); }
};

} // namespace lugha
