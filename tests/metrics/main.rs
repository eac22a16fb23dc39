//! Error rates, BLEU, chrF and ROUGE, against jiwer, sacreBLEU, rouge-score and the textbook algorithm.

#[cfg(feature = "cli")]
mod command;
#[path = "../common/mod.rs"]
mod common;
mod normalising;
mod pairs;
mod rouge;
mod scores;
