// The C++ wrapper. Usage: cplusplus CHECKOUT

#include <lugha.hpp>

#include <cmath>
#include <iostream>
#include <unordered_set>

#define CHECK(condition) ((condition) ? void() : throw std::logic_error("line " + std::to_string(__LINE__)))

namespace {

const std::string SPOKEN = "THE MORNING FERRY WILL SAIL WHEN THE TIDE IS HIGH";
const std::string MISHEARD = "THE MORNING FAIRY WILL SAIL WHEN THE TIDE IS HIGH";

template <class Work> lugha_status status_of(Work work) {
    try {
        work();
    } catch (const lugha::Error &error) {
        return error.status();
    }
    return LUGHA_OK;
}

void models() {
    lugha::EstimateOptions options;
    options.order = 2;
    const lugha::Model lm = lugha::Model::estimate_text("a b\nb a c\n", options);
    lm.save("wrapped.lugha");
    CHECK(lugha::Model("wrapped.lugha").info().order == 2 && lm.word(lm.token("c")) == "c");

    const lugha::Ngram ngram(lm);
    lugha::Scorer scorer(lugha::Model::mix({lm, lm}, {1, 2}));
    lugha::Ngram::State state = ngram.start();
    lugha::Scorer::State number = scorer.start();
    std::unordered_set<lugha::Ngram::State> states;
    double stepped = 0, scored = 0;
    for (lugha::Token token : lm.encode("a b a")) {
        stepped += ngram.step(state, token, state);
        scored += scorer.step(number, token, number);
        states.insert(state);
    }
    const double total = lm.score({"", "a b a"})[1];
    CHECK(std::abs(stepped + ngram.step(state, lm.info().end, state) - total) < 1e-4);
    CHECK(std::abs(scored + scorer.finish(number) - total) < 1e-4 && states.size() == 2 && lm.score({}).empty());

    const auto [capitals, tokens] = lm.over_words({"A", "B", "C"});
    lugha::Scorer shouted(capitals);
    CHECK(std::abs(shouted.step(shouted.start(), tokens[1], number) - ngram.step(ngram.start(), lm.token("b"), state)) <
          1e-4);

    CHECK(status_of([] { lugha::Model("missing.lugha"); }) == LUGHA_NOT_FOUND);
    lugha::Monitor monitor;
    int reports = 0;
    monitor.progress = [&](auto...) { reports++, monitor.cancel(); };
    CHECK(status_of([&] { lugha::Model::estimate_text("a b\n", {}, monitor); }) == LUGHA_CANCELLED && reports > 0);
}

// It likes one word, and counts the states that are out.
struct Fan : lugha::HostModel {
    explicit Fan(int &out, bool fails) : out(out), fails(fails) {}
    State start(bool, lugha::Span<lugha::Token>) override { return out++, 0; }
    State advance(State, lugha::Token) override { return out++, 0; }
    void score(lugha::Span<State>, lugha::Span<lugha::Token> tokens, float *scores) override {
        if (fails) {
            throw lugha::Error(LUGHA_DEVICE_ERROR, "mine");
        }
        for (lugha::Token token : tokens) {
            *scores++ = token == 2 ? -1.0f : -20.0f;
        }
    }
    void release(State) noexcept override { out--; }
    int &out;
    bool fails;
};

void searches(const std::string &data) {
    const lugha::Alphabet alphabet(data + "tokens.txt");
    const lugha::Emissions ferry(data + "ferry.npy");
    const lugha::Model lm = lugha::Model::estimate({data + "harbour.txt"});
    const lugha::Decoder plain(alphabet), fused(alphabet, {lm});
    const lugha::Result result = fused.decode_batch({ferry, ferry}, 2);
    CHECK(result.text(1) == SPOKEN && lugha::words(result.hypotheses()[0])[2].text == std::string("FERRY"));
    lugha::Stream stream(fused);
    stream.push(ferry);
    CHECK(stream.finish().text() == SPOKEN);
    lugha::Session session;
    session.set_hot_words("ferry");
    CHECK(plain.decode(ferry).text() == MISHEARD && plain.adapted(session).decode(ferry).text() == SPOKEN);
    CHECK(lugha::Rescorer(lm).rescore_list({MISHEARD, SPOKEN}, {-1, -2}).text() == SPOKEN);

    int out = 0;
    const auto fan = [&](bool fails) {
        return lugha::HostModel::as_model(std::make_unique<Fan>(out, fails), {"</s>", "<unk>", "ferry"}, 0, 1);
    };
    CHECK(lugha::Rescorer(fan(false)).rescore_list({"fairy", "ferry"}, {-1, -2}).text() == "ferry" && out == 0);
    CHECK(status_of([&] { fan(true).score({"ferry"}); }) == LUGHA_DEVICE_ERROR && out == 0);
}

void networks(const std::string &root) {
    lugha::TranslatorOptions options;
    options.n_best = 2;
    options.max_length = 5;
    const lugha::Model t5(root + "/tests/neural/fixtures/t5");
    const lugha::Result result = lugha::Translator({t5}, {}, options).translate({"a", "b c"});
    CHECK(result.size() == 2 && result.hypotheses(1).size() == 2);
    lugha::Transcriber transcriber(lugha::SpeechModel(root + "/tests/neural/fixtures/wav2vec2"));
    const lugha::Transcript heard = transcriber.transcribe(std::vector<float>(8000), 16000);
    CHECK(heard->seconds == 0.5 && heard.subtitles(LUGHA_SUBTITLES_VTT).rfind("WEBVTT", 0) == 0);
}

} // namespace

int main(int, char **argv) try {
    models();
    searches(std::string(argv[1]) + "/examples/data/");
    if (lugha_library_has_feature("neural") && lugha_library_has_feature("audio")) {
        networks(argv[1]);
    }
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
