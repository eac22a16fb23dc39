// Models, and stepping them from a search of your own.

#pragma once

#include "core.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <optional>

namespace lugha {

// A source of scores. It never changes, so copies share it, and so may threads.
class Model {
  public:
    explicit Model(Owner<lugha_model> owner) : shared_(std::move(owner)) {}
    // A .lugha, ARPA or KenLM file, a recipe, a Hugging Face folder or, by download, "hf:NAME".
    explicit Model(const std::string &path, const OpenOptions &options = {}, Watch watch = {})
        : Model(make<lugha_model>(lugha_model_open, detail::text(path), &options, watch)) {}

    // From a copy of a file's bytes.
    static Model from_bytes(std::string_view bytes, const OpenOptions &options = {}, Watch watch = {}) {
        return Model(
            make<lugha_model>(lugha_model_open_buffer, bytes.data(), bytes.size(), nullptr, nullptr, &options, watch));
    }
    // From part of an open file, such as an Android asset.
    static Model from_descriptor(int descriptor, std::uint64_t offset, std::uint64_t length,
                                 const OpenOptions &options = {}, Watch watch = {}) {
        return Model(make<lugha_model>(lugha_model_open_descriptor, descriptor, offset, length, &options, watch));
    }
    // An n-gram of files with one sentence a line.
    static Model estimate(const Strings &paths, const EstimateOptions &options = {}, Watch watch = {}) {
        return Model(
            make<lugha_model>(lugha_model_estimate, detail::texts(paths).data(), paths.size(), &options, watch));
    }
    static Model estimate_text(std::string_view text, const EstimateOptions &options = {}, Watch watch = {}) {
        return Model(make<lugha_model>(lugha_model_estimate_text, text.data(), text.size(), &options, watch));
    }
    // The linear mixture of `models`.
    static Model mix(const std::vector<Model> &models, const std::vector<double> &weights, Watch watch = {}) {
        detail::check_sizes(models.size(), weights.size());
        return Model(make<lugha_model>(lugha_model_mix, handles(models).data(), weights.data(), models.size(), nullptr,
                                       0, watch));
    }
    static std::vector<lugha_model *> handles(const std::vector<Model> &models) {
        std::vector<lugha_model *> all;
        for (const Model &model : models) {
            all.push_back(model.get());
        }
        return all;
    }

    lugha_model *get() const noexcept { return shared_.get(); }
    const lugha_info &info() const noexcept { return *lugha_model_info(get()); }
    void save(const std::string &path, Watch watch = {}) const {
        call(lugha_model_save, get(), detail::text(path), watch);
    }

    Token token(std::string_view word) const noexcept { return lugha_model_token(get(), word.data(), word.size()); }
    std::string_view word(Token token) const noexcept {
        std::size_t length = 0;
        const char *start = lugha_model_word(get(), token, &length);
        return {start, length};
    }
    std::vector<Token> encode(const std::string &sentence) const {
        return detail::sized<std::vector<Token>>(lugha_model_encode, get(), detail::text(sentence));
    }

    // The total of each sentence.
    std::vector<double> score(const Strings &sentences, const ScorerOptions &options = {}, Watch watch = {}) const {
        std::string packed;
        for (const std::string &sentence : sentences) {
            packed.append(sentence).push_back('\0');
        }
        std::vector<double> totals(sentences.size());
        call(lugha_model_score_packed, get(), packed.data(), packed.size() - !packed.empty(), totals.size(), &options,
             watch, totals.data());
        return totals;
    }

    // This model on the tokens that the options list.
    Model bridge(const BridgeOptions &options, Watch watch = {}) const {
        return Model(make<lugha_model>(lugha_model_bridge, get(), nullptr, &options, watch));
    }
    // A model with one token for each of a host's `words`, and those tokens. A model over words is that already, unless
    // it has hardly any of them as they are written: a bridge then matches their letter case.
    std::pair<Model, std::vector<Token>> over_words(const Strings &words) const {
        std::vector<Token> tokens;
        std::size_t known = 0;
        for (const std::string &word : words) {
            tokens.push_back(token(word));
            known += tokens.back() != info().unknown;
        }
        if (info().whole_words && 4 * known >= std::min(words.size(), info().vocabulary_size)) {
            return {*this, tokens};
        }
        std::iota(tokens.begin(), tokens.end(), 0);
        std::vector<const char *> names = detail::texts(words);
        names.push_back("</s>");
        BridgeOptions options;
        options.tokens = names.data();
        options.token_count = names.size();
        options.end = static_cast<Token>(words.size());
        options.whole_words = 1;
        return {bridge(options), tokens};
    }

  private:
    std::shared_ptr<lugha_model> shared_;
};

// An n-gram, ready for look-ups that allocate nothing and never throw. Threads may share it.
class Ngram : public Handle<lugha_ngram> {
  public:
    // As much of a history as can still matter. It suits the keys of an unordered_map.
    struct State : lugha_ngram_state {
        bool operator==(const State &other) const noexcept {
            return std::memcmp(opaque, other.opaque, sizeof opaque) == 0;
        }
        bool operator!=(const State &other) const noexcept { return !(*this == other); }
    };

    explicit Ngram(const Model &model) : Handle(make<lugha_ngram>(lugha_ngram_new, model.get())) {}

    State start(bool sentence_start = true) const noexcept {
        State state{};
        lugha_ngram_start(get(), sentence_start, &state);
        return state;
    }
    // The score of `token` after `from`. `next` may be `from`.
    float step(const State &from, Token token, State &next) const noexcept {
        return lugha_ngram_step(get(), &from, token, &next);
    }
    // Independent steps, with their waits for memory overlapped.
    void step(const State *from, const Token *tokens, std::size_t count, float *scores, State *next) const {
        call(lugha_ngram_step_batch, get(), from, tokens, count, scores, next);
    }
};

// Steps any model, in batches. It holds the states that its numbers name.
class Scorer : public Handle<lugha_scorer> {
  public:
    using State = lugha_scorer_state;

    explicit Scorer(const Model &model, const ScorerOptions &options = {})
        : Handle(make<lugha_scorer>(lugha_scorer_new, model.get(), &options)) {}

    State start(const Context &context = {}) {
        State state = 0;
        call(lugha_scorer_start, get(), &context, &state);
        return state;
    }
    // Either of `scores` and `next` may be null.
    void step(const State *from, const Token *tokens, std::size_t count, float *scores, State *next) {
        call(lugha_scorer_step, get(), from, tokens, count, scores, next);
    }
    float step(State from, Token token, State &next) {
        float score = 0;
        step(&from, &token, 1, &score, &next);
        return score;
    }
    float finish(State from) {
        float score = 0;
        call(lugha_scorer_finish, get(), &from, 1, &score);
        return score;
    }
    void add_rows(const State *from, std::size_t count, double weight, float *rows) {
        call(lugha_scorer_add_rows, get(), from, count, weight, rows);
    }
    // Lets go of all other states.
    void retain(const std::vector<State> &live) { call(lugha_scorer_retain, get(), live.data(), live.size()); }
};

// A topic model, for the `topics` of SessionOptions.
class Topics : public Handle<lugha_topics> {
  public:
    using Handle::Handle;
    explicit Topics(const std::string &path, const OpenOptions &options = {}, Watch watch = {})
        : Handle(make<lugha_topics>(lugha_topics_open, detail::text(path), &options, watch)) {}

    static Topics train(const Strings &paths, const TopicsOptions &options = {}, Watch watch = {}) {
        return Topics(
            make<lugha_topics>(lugha_topics_train, detail::texts(paths).data(), paths.size(), &options, watch));
    }
    void save(const std::string &path, Watch watch = {}) const {
        call(lugha_topics_save, get(), detail::text(path), watch);
    }
    // Each topic's share of a document; empty if the model knows none of its words.
    std::vector<float> infer(std::string_view document) const {
        return detail::sized<std::vector<float>>(lugha_topics_infer, get(), document.data(), document.size());
    }
};

// What one user's text has shown so far, and their hot words.
class Session : public Handle<lugha_session> {
  public:
    explicit Session(const std::optional<Model> &lm = {}, const SessionOptions &options = {}, Watch watch = {})
        : Handle(make<lugha_session>(lugha_session_new, lm ? lm->get() : nullptr, &options, watch)) {}

    void observe(std::string_view sentences) { call(lugha_session_observe, get(), sentences.data(), sentences.size()); }
    void set_topic_text(std::string_view sentences) {
        call(lugha_session_set_topic_text, get(), sentences.data(), sentences.size());
    }
    // A phrase a line, with an optional weight after a tab.
    void set_hot_words(std::string_view list, double weight = 1) {
        call(lugha_session_set_hot_words, get(), list.data(), list.size(), weight);
    }
    void reset() { call(lugha_session_reset, get()); }
    Model model() { return Model(make<lugha_model>(lugha_session_model, get())); }
};

} // namespace lugha

template <> struct std::hash<lugha::Ngram::State> {
    std::size_t operator()(const lugha::Ngram::State &state) const noexcept {
        return std::hash<std::string_view>()({reinterpret_cast<const char *>(state.opaque), sizeof state.opaque});
    }
};
