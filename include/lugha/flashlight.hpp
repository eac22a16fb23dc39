// Any Lugha model as the language model of flashlight's decoders. It needs flashlight-text's headers.

#pragma once

#include "model.hpp"

#include <flashlight/lib/text/decoder/lm/LM.h>
#include <flashlight/lib/text/dictionary/Dictionary.h>

namespace lugha {

// Takes the place of fl::lib::text::KenLM, and like it gives log10. Only with a plain n-gram may decoders share one.
class FlashlightLm : public fl::lib::text::LM {
  public:
    using StatePointer = fl::lib::text::LMStatePtr;

    FlashlightLm(const Model &model, const fl::lib::text::Dictionary &dictionary) {
        Strings words;
        for (std::size_t index = 0; index < dictionary.indexSize(); index++) {
            words.push_back(dictionary.getEntry(static_cast<int>(index)));
        }
        auto [over_words, tokens] = model.over_words(words);
        tokens_ = std::move(tokens);
        end_ = over_words.info().end;
        if (std::string_view(over_words.info().kind) == "ngram") {
            ngram_.emplace(over_words);
        } else {
            scorer_.emplace(over_words);
        }
    }

    StatePointer start(bool with_nothing) override {
        auto state = std::make_shared<State>();
        if (ngram_) {
            state->ngram = ngram_->start(!with_nothing);
        } else {
            Context context;
            context.sentence_start = !with_nothing;
            state->number = scorer_->start(context);
        }
        return state;
    }

    std::pair<StatePointer, float> score(const StatePointer &state, const int index) override {
        return step(state, index, tokens_.at(static_cast<std::size_t>(index)));
    }

    std::pair<StatePointer, float> finish(const StatePointer &state) override { return step(state, -1, end_); }

    // The decoders call it after each frame, with the states in the beam.
    void updateCache(std::vector<StatePointer> states) override {
        if (scorer_) {
            std::vector<Scorer::State> live;
            for (const StatePointer &state : states) {
                live.push_back(static_cast<State &>(*state).number);
            }
            scorer_->retain(live);
        }
    }

  private:
    struct State : fl::lib::text::LMState {
        Ngram::State ngram{};
        Scorer::State number = 0;
        // Of an n-gram's step to here. A decoder asks for the same step frame after frame.
        std::optional<float> score;
    };

    // flashlight tells states apart by address, so they form the same tree as KenLM's.
    std::pair<StatePointer, float> step(const StatePointer &state, int index, Token token) {
        constexpr float log10_e = 0.4342944819f;
        auto &from = static_cast<State &>(*state);
        std::shared_ptr<State> next = from.child<State>(index);
        if (scorer_) {
            next->score = index < 0 ? scorer_->finish(next->number = from.number)
                                    : scorer_->step(from.number, token, next->number);
        } else if (!next->score) {
            next->score = ngram_->step(from.ngram, token, next->ngram);
        }
        const float score = *next->score * log10_e;
        return {std::move(next), score};
    }

    std::optional<Ngram> ngram_;
    std::optional<Scorer> scorer_;
    std::vector<Token> tokens_;
    Token end_;
};

} // namespace lugha
