#include "kenlm.h"

#include <string>
#include <vector>

using lm::ngram::State;

std::unique_ptr<Kenlm> open_kenlm(rust::Str path, bool copy) {
    lm::ngram::Config config;
    if (copy) {
        config.load_method = util::READ;
    }
    return std::make_unique<Kenlm>(std::string(path).c_str(), config);
}

uint32_t Kenlm::token(rust::Str word) const { return model_.GetVocabulary().Index(std::string(word)); }

void Kenlm::chain(rust::Slice<const uint32_t> tokens, rust::Slice<float> scores) const {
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

void Kenlm::interleaved(rust::Slice<const uint32_t> tokens, size_t streams, rust::Slice<float> scores) const {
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
