//! Error rates, BLEU and chrF, against jiwer, sacreBLEU and the textbook algorithm.

#[cfg(feature = "cli")]
mod command;
#[path = "../common/mod.rs"]
mod common;
mod normalising;
mod pairs;
mod scores;
