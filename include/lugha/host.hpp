// Models that are written in C++.

#pragma once

#include "model.hpp"

#include <numeric>

namespace lugha {

// A model of your own, such as another runtime's network. lugha_host_model in lugha.h has the rules. Calls take turns,
// on any thread. An exception ends the search, which throws it again.
class HostModel {
  public:
    using State = lugha_host_state;

    virtual ~HostModel() = default;
    virtual State start(bool sentence_start, Span<Token> source) = 0;
    virtual State advance(State from, Token token) = 0;
    // Stores the score of each token after its state.
    virtual void score(Span<State> from, Span<Token> tokens, float *scores) = 0;
    // Stores the score of all `width` tokens after each state. Translation and Whisper ask for this.
    virtual void rows(Span<State> from, std::size_t width, float *rows) {
        std::vector<Token> all(width);
        std::iota(all.begin(), all.end(), 0);
        for (std::size_t row = 0; row < from.size(); row++) {
            score({std::vector<State>(width, from[row]).data(), width}, {all.data(), width}, rows + row * width);
        }
    }
    // Once for each time that `start` or `advance` gave the state.
    virtual void release(State) noexcept {}

    // With an `unknown` token, `tokens` are words. Otherwise they are characters or subwords.
    static Model as_model(std::unique_ptr<HostModel> host, const Strings &tokens, Token end,
                          Token unknown = LUGHA_NO_TOKEN) {
        const std::vector<const char *> names = detail::texts(tokens);
        lugha_host_model table;
        lugha_host_model_init(&table, sizeof table);
        table.user_data = host.get();
        table.tokens = names.data();
        table.token_count = names.size();
        table.end = end;
        table.unknown = unknown;
        table.whole_words = unknown != LUGHA_NO_TOKEN;
        table.start = [](void *self, bool sentence_start, const Token *source, std::size_t count, State *state) {
            return guarded([&] { *state = of(self).start(sentence_start, {source, count}); });
        };
        table.advance = [](void *self, const State *from, const Token *taken, std::size_t count, State *next) {
            std::size_t done = 0;
            const int status = guarded([&] {
                for (; done < count; done++) {
                    next[done] = of(self).advance(from[done], taken[done]);
                }
            });
            // The library takes no state from a batch that fails.
            while (status != 0 && done > 0) {
                of(self).release(next[--done]);
            }
            return status;
        };
        table.score = [](void *self, const State *from, const Token *taken, std::size_t count, float *scores) {
            return guarded([&] { of(self).score({from, count}, {taken, count}, scores); });
        };
        host->width_ = names.size();
        table.rows = [](void *self, const State *from, std::size_t count, float *rows) {
            return guarded([&] { of(self).rows({from, count}, of(self).width_, rows); });
        };
        table.release = [](void *self, const State *states, std::size_t count) {
            for (State state : Span<State>{states, count}) {
                of(self).release(state);
            }
        };
        table.destroy = [](void *self) { delete &of(self); };
        Owner<lugha_model> made = make<lugha_model>(lugha_model_from_host, &table);
        host.release();
        return Model(std::move(made));
    }

  private:
    std::size_t width_ = 0;

    static HostModel &of(void *self) noexcept { return *static_cast<HostModel *>(self); }

    template <class Work> static int guarded(Work work) noexcept {
        try {
            work();
            return 0;
        } catch (...) {
            return detail::Thrown::keep(std::current_exception());
        }
    }
};

} // namespace lugha
