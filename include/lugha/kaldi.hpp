// Any Lugha model as one of Kaldi's on-demand machines, for composing with lattices. It needs Kaldi's headers.

#pragma once

#include "model.hpp"

#include <fstext/deterministic-fst.h>

#include <cmath>
#include <unordered_map>

namespace lugha {

// Takes the place of kaldi::ConstArpaLmDeterministicFst. Weights are costs: minus natural logarithms.
class KaldiLm : public fst::DeterministicOnDemandFst<fst::StdArc> {
  public:
    // `words` is the recogniser's words.txt.
    KaldiLm(const Model &model, const fst::SymbolTable &words) : KaldiLm(model.over_words(names(words))) {}

    StateId Start() override { return id_of(scorer_.start()); }

    Weight Final(StateId state) override { return -scorer_.finish(state_of(state)); }

    bool GetArc(StateId state, Label word, fst::StdArc *arc) override {
        Scorer::State next = 0;
        const float score = scorer_.step(state_of(state), tokens_.at(static_cast<std::size_t>(word)), next);
        *arc = fst::StdArc(word, word, -score, id_of(next));
        return std::isfinite(score);
    }

    // Forgets all states. Call it between lattices, to keep memory flat.
    void Clear() {
        scorer_.retain({});
        states_.clear();
        ids_.clear();
    }

  private:
    explicit KaldiLm(std::pair<Model, std::vector<Token>> over_words)
        : scorer_(over_words.first), tokens_(std::move(over_words.second)) {}

    static Strings names(const fst::SymbolTable &words) {
        Strings all;
        for (std::int64_t id = 0; id < words.AvailableKey(); id++) {
            all.push_back(words.Find(id));
        }
        return all;
    }

    // Kaldi's ids are too narrow for a scorer's states.
    StateId id_of(Scorer::State state) {
        const auto [place, is_new] = ids_.try_emplace(state, static_cast<StateId>(states_.size()));
        if (is_new) {
            states_.push_back(state);
        }
        return place->second;
    }
    Scorer::State state_of(StateId id) const { return states_.at(static_cast<std::size_t>(id)); }

    Scorer scorer_;
    std::vector<Token> tokens_;
    std::vector<Scorer::State> states_;
    std::unordered_map<Scorer::State, StateId> ids_;
};

} // namespace lugha
