// flashlight's lexicon decoder, unchanged, on Lugha or on KenLM. It prints `ID TEXT` lines, and the seconds of search.
// The tokens are characters, with the blank first and | between words.

#include <flashlight/lib/text/decoder/LexiconDecoder.h>
#include <flashlight/lib/text/decoder/lm/KenLM.h>
#include <lugha.hpp>
#include <lugha/flashlight.hpp>

#include <chrono>
#include <filesystem>
#include <iostream>

using namespace fl::lib::text;

int main(int argc, char **argv) {
    if (argc < 6) {
        std::cerr << "usage: " << argv[0] << " lugha|kenlm LM TOKENS WORDS EMISSIONS.npy...\n";
        return 2;
    }
    Dictionary tokens{std::string(argv[3])}, words{std::string(argv[4])};
    const int count = static_cast<int>(words.indexSize()), space = tokens.getIndex("|");
    words.addEntry("<unk>");

    LMPtr lm;
    if (argv[1] == std::string("lugha")) {
        lm = std::make_shared<lugha::FlashlightLm>(lugha::Model(argv[2]), words);
    } else {
        lm = std::make_shared<KenLM>(argv[2], words);
    }

    const auto trie = std::make_shared<Trie>(tokens.indexSize(), space);
    const LMStatePtr start = lm->start(false);
    for (int word = 0; word < count; word++) {
        std::vector<int> spelling;
        for (char letter : words.getEntry(word) + "|") {
            spelling.push_back(tokens.getIndex({letter}));
        }
        trie->insert(spelling, word, lm->score(start, word).second);
    }
    trie->smear(SmearingMode::MAX);
    const LexiconDecoderOptions options{100, 8, 12.0, 1.0, 0.0, -INFINITY, 0.0, false, CriterionType::CTC};
    LexiconDecoder decoder(options, trie, lm, space, 0, count, {}, false);

    std::chrono::duration<double> spent{};
    for (int file = 5; file < argc; file++) {
        const lugha::Emissions emissions(argv[file]);
        const lugha::Frames frames = emissions;
        const auto started = std::chrono::steady_clock::now();
        const auto found =
            decoder.decode(frames.values, static_cast<int>(frames.count), static_cast<int>(frames.columns));
        spent += std::chrono::steady_clock::now() - started;
        std::cout << std::filesystem::path(argv[file]).stem().string();
        for (int word : found.at(0).words) {
            std::cout << (word < 0 ? "" : " " + words.getEntry(word));
        }
        std::cout << '\n';
    }
    std::cerr << spent.count() << '\n';
}
