// Kaldi, unchanged, gives half of each lattice's graph cost over to a Lugha model. It prints the best paths at an LM
// weight of 10 as `ID TEXT` lines.

#include <lat/kaldi-lattice.h>
#include <lat/lattice-functions.h>
#include <lugha/kaldi.hpp>

#include <iostream>

int main(int argc, char **argv) {
    if (argc != 4) {
        std::cerr << "usage: " << argv[0] << " LM words.txt 'ark:gunzip -c lat.1.gz|'\n";
        return 2;
    }
    const std::unique_ptr<fst::SymbolTable> words(fst::SymbolTable::ReadText(argv[2]));
    lugha::KaldiLm lm(lugha::Model(argv[1]), *words);
    fst::ScaleDeterministicOnDemandFst half(0.5, &lm);

    for (kaldi::SequentialCompactLatticeReader reader(argv[3]); !reader.Done(); reader.Next()) {
        kaldi::CompactLattice lattice = reader.Value(), composed, best;
        fst::ScaleLattice(fst::LatticeScale(0.5, 0.1), &lattice);
        kaldi::ComposeCompactLatticeDeterministic(lattice, &half, &composed);
        lm.Clear();
        kaldi::CompactLatticeShortestPath(composed, &best);
        std::cout << reader.Key();
        for (int state = 0; state < best.NumStates(); state++) {
            for (fst::ArcIterator<kaldi::CompactLattice> arcs(best, state); !arcs.Done(); arcs.Next()) {
                std::cout << (arcs.Value().olabel == 0 ? "" : " " + words->Find(arcs.Value().olabel));
            }
        }
        std::cout << '\n';
    }
}
