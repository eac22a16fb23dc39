// CTC prefix beam search.

#pragma once

#include "model.hpp"

namespace lugha {

// The tokens of a CTC model, one for each column of its output.
class Alphabet : public Handle<lugha_alphabet> {
  public:
    using Handle::Handle;
    explicit Alphabet(const std::string &path, const AlphabetOptions &options = {})
        : Handle(make<lugha_alphabet>(lugha_alphabet_open, detail::text(path), &options)) {}

    static Alphabet of(const Strings &tokens, const AlphabetOptions &options = {}) {
        return Alphabet(
            make<lugha_alphabet>(lugha_alphabet_new, detail::texts(tokens).data(), tokens.size(), &options));
    }
    std::size_t size() const noexcept { return lugha_alphabet_columns(get()); }
};

// The words that a decoder may give.
class Lexicon : public Handle<lugha_lexicon> {
  public:
    Lexicon(const std::string &path, const Alphabet &alphabet)
        : Handle(make<lugha_lexicon>(lugha_lexicon_open, detail::text(path), alphabet.get())) {}
};

// Rows of logits, log-probabilities or probabilities, which are read in place.
struct Frames {
    const float *values;
    std::size_t count;
    std::size_t columns;
};

// The frames of a NumPy .npy file.
class Emissions : public Handle<lugha_emissions> {
  public:
    explicit Emissions(const std::string &path)
        : Handle(make<lugha_emissions>(lugha_emissions_open, detail::text(path))) {}

    operator Frames() const noexcept {
        Frames frames{};
        frames.values = lugha_emissions_values(get(), &frames.count, &frames.columns);
        return frames;
    }
};

class Decoder : public Handle<lugha_decoder> {
  public:
    using Handle::Handle;
    explicit Decoder(const Alphabet &alphabet, const std::vector<Model> &lms = {}, const DecoderOptions &options = {},
                     const Lexicon *lexicon = nullptr, Watch watch = {})
        : Handle(make<lugha_decoder>(lugha_decoder_new, alphabet.get(), Model::handles(lms).data(), lms.size(),
                                     lexicon ? lexicon->get() : nullptr, &options, watch)) {}

    Result decode(Frames frames, Watch watch = {}) const {
        return Result(
            make<lugha_result>(lugha_decoder_decode, get(), frames.values, frames.count, frames.columns, watch));
    }
    // Zero threads means one for each core.
    Result decode_batch(const std::vector<Frames> &utterances, std::size_t threads = 1, Watch watch = {}) const {
        std::vector<const float *> values;
        std::vector<std::size_t> counts;
        const std::size_t columns = utterances.empty() ? 0 : utterances[0].columns;
        for (const Frames &frames : utterances) {
            detail::check_sizes(columns, frames.columns);
            values.push_back(frames.values);
            counts.push_back(frames.count);
        }
        return Result(make<lugha_result>(lugha_decoder_decode_batch, get(), values.data(), counts.data(), counts.size(),
                                         columns, threads, watch));
    }
    // A decoder like this one, adapted as `session` now stands. It costs little.
    Decoder adapted(Session &session, Watch watch = {}) const {
        return Decoder(make<lugha_decoder>(lugha_decoder_with_session, get(), session.get(), watch));
    }
    void load_settings(const std::string &path) { call(lugha_decoder_load_settings, get(), detail::text(path)); }
};

// One utterance after another, decoded as frames arrive.
class Stream : public Handle<lugha_stream> {
  public:
    explicit Stream(const Decoder &decoder, const ScorerOptions &options = {})
        : Handle(make<lugha_stream>(lugha_stream_new, decoder.get(), &options)) {}

    void push(Frames frames) { call(lugha_stream_push, get(), frames.values, frames.count, frames.columns); }
    Result partial() { return Result(make<lugha_result>(lugha_stream_partial, get())); }
    Result take_stable() { return Result(make<lugha_result>(lugha_stream_take_stable, get())); }
    Result finish() { return Result(make<lugha_result>(lugha_stream_finish, get())); }
    void reset() { call(lugha_stream_reset, get()); }
};

} // namespace lugha
