#include "kenlm.h"

#include <string>
#include <vector>

#include "lm/binary_format.hh"
#include "lm/model.hh"

using lm::ngram::State;

template <class Model> class Opened : public Kenlm {
  public:
    Opened(const char *path, const lm::ngram::Config &config) : model_(path, config) {}

    uint32_t token(rust::Str word) const override { return model_.GetVocabulary().Index(std::string(word)); }

    void chain(rust::Slice<const uint32_t> tokens, rust::Slice<float> scores) const override {
        const State *const start = &model_.BeginSentenceState();
        const uint32_t end = model_.GetVocabulary().EndSentence(), *const in = tokens.data();
        float *const out = scores.data();
        State states[2];
        const State *from = start;
        for (size_t i = 0, count = tokens.size(); i < count; ++i) {
            out[i] = model_.FullScore(*from, in[i], states[i % 2]).prob;
            from = in[i] == end ? start : &states[i % 2];
        }
    }

    void interleaved(rust::Slice<const uint32_t> tokens, size_t streams, rust::Slice<float> scores) const override {
        const State start = model_.BeginSentenceState();
        const uint32_t end = model_.GetVocabulary().EndSentence(), *const in = tokens.data();
        float *const out = scores.data();
        std::vector<State> from(streams, start), next(streams);
        for (size_t i = 0, count = tokens.size(); i < count; from.swap(next)) {
            for (size_t stream = 0; stream < streams; ++stream, ++i) {
                out[i] = model_.FullScore(from[stream], in[i], next[stream]).prob;
                if (in[i] == end) {
                    next[stream] = start;
                }
            }
        }
    }

  private:
    Model model_;
};

std::unique_ptr<Kenlm> open_kenlm(rust::Str path, bool copy) {
    const std::string name(path);
    lm::ngram::Config config;
    if (copy) {
        config.load_method = util::READ;
    }
    lm::ngram::ModelType type;
    if (lm::ngram::RecognizeBinary(name.c_str(), type) && type == lm::ngram::QUANT_ARRAY_TRIE) {
        return std::make_unique<Opened<lm::ngram::QuantArrayTrieModel>>(name.c_str(), config);
    }
    return std::make_unique<Opened<lm::ngram::ProbingModel>>(name.c_str(), config);
}
