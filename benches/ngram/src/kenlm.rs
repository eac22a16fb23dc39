//! The bridge to `kenlm.cc`. Its scores are log10.

#[cxx::bridge]
mod bridge {
    unsafe extern "C++" {
        include!("kenlm.h");

        type Kenlm;

        /// Loads by KenLM's default method or, if `copy`, reads into huge pages.
        fn open_kenlm(path: &str, copy: bool) -> Result<UniquePtr<Kenlm>>;
        fn token(&self, word: &str) -> u32;
        /// Scores sentences that follow one another, each look-up from the state of the one before.
        fn chain(&self, tokens: &[u32], scores: &mut [f32]);
        /// Scores `streams` such runs, whose tokens take turns.
        fn interleaved(&self, tokens: &[u32], streams: usize, scores: &mut [f32]);
    }
}

pub use bridge::open_kenlm;
