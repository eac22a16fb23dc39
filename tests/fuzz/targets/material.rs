//! The sound text, models and frames that samples are made of and used with.

use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use lugha::Result;
use lugha::base::{Input, Monitor};
use lugha::engine::emissions::Emissions;
use lugha::lm::Model;
use lugha::ngram::{EstimateOptions, NgramModel, estimate};
use lugha::text::Lines;
use lugha::text::alphabet::Alphabet;
use lugha::topics::{Corpus, Split, TopicModel, TrainOptions, train};

pub const TEXT: &str = include_str!("../../../examples/data/harbour.txt");
pub const TOKENS: &str = include_str!("../../../examples/data/tokens.txt");
pub const LATTICE: &str = include_str!("../../../examples/data/ferry.slf");
pub const SENTENCE: &str = "the morning ferry will sail";
pub const CLASSES: &str =
    "morning\ttime\nevening\ttime\t2\nferry\tboat\nsmall boats\tboat\nsail\tboat\nsail\tverb\nwait\tverb\n";
pub const CODES: &str = "#version: 0.2\nt h\nth e</w>\ni n\nin g</w>\ne r\nf er\nl l</w>\na a\naa a</w>\n";

pub static WORDS: LazyLock<Arc<dyn Model>> = LazyLock::new(|| Arc::new(ngram(TEXT, &order(3))));

pub static ALPHABET: LazyLock<Alphabet> =
    LazyLock::new(|| Alphabet::new(&Vec::from_iter(TOKENS.lines()), &Default::default()).unwrap());

/// The first words of the example recording.
pub static FRAMES: LazyLock<Vec<f32>> = LazyLock::new(|| {
    let Emissions { values, columns, .. } = Emissions::open("examples/data/ferry.npy".as_ref()).unwrap();
    values[..60 * columns].into()
});

/// A file of the checkout, which is the working folder.
pub fn file(path: impl AsRef<Path>) -> Vec<u8> {
    std::fs::read(path).unwrap()
}

/// The name and path of each file in `folder`, in order.
pub fn files_in(folder: impl AsRef<Path>) -> Vec<(String, PathBuf)> {
    let entries = std::fs::read_dir(folder).unwrap().map(Result::unwrap);
    let mut files: Vec<_> = entries.map(|entry| (entry.file_name().into_string().unwrap(), entry.path())).collect();
    files.sort();
    files
}

pub fn lines(text: impl AsRef<[u8]>) -> Result<Lines> {
    Input::new("text", Cursor::new(text.as_ref().to_vec())).map(Lines::new)
}

pub fn first_lines(count: usize) -> String {
    TEXT.split_inclusive('\n').take(count).collect()
}

/// The memory budget is given, as finding out the machine's costs more than a case.
pub fn order(order: usize) -> EstimateOptions {
    EstimateOptions { order, memory: Some(64 << 20), ..Default::default() }
}

pub fn ngram(text: &str, options: &EstimateOptions) -> NgramModel {
    estimate([lines(text)], options, &Monitor::default()).unwrap()
}

pub fn topics() -> TopicModel {
    let mut corpus = Corpus::default();
    corpus.read(lines(TEXT).unwrap(), &Split::Lines(1), &Monitor::default()).unwrap();
    train(corpus, None, &TrainOptions { topics: 3, iterations: 20, ..Default::default() }, &Monitor::default()).unwrap()
}
