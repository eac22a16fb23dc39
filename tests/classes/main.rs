//! Word classes: finding them, their files, their language models and their commands.

#[path = "../common/mod.rs"]
mod common;
#[allow(dead_code)]
#[path = "../ctc/support.rs"]
mod ctc;

#[cfg(feature = "cli")]
mod commands;
mod files;
mod induction;
mod models;

use lugha::base::Monitor;
use lugha::classes::{Classes, Text};

use ctc::lines;

/// Sentences of a made-up language. Words of one part of speech share an ending, and start with any syllables.
fn grammar(sentences: usize, seed: u64) -> String {
    const SYLLABLES: [&str; 9] = ["ba", "de", "fi", "go", "hu", "ka", "le", "mi", "no"];
    let mut random = fastrand::Rng::with_seed(seed);
    let mut word = |ending: &str| {
        let length = 1 + usize::from(random.u8(..4) == 0) * 2;
        (0..length).map(|_| SYLLABLES[random.usize(..SYLLABLES.len())]).chain([ending]).collect::<String>()
    };
    (0..sentences)
        .map(|_| format!("the {} {} the {} {}\n", word("tor"), word("zes"), word("vy"), word("tor")))
        .collect()
}

fn text(sentences: &str) -> Text {
    Text::read([Ok(lines(sentences))], &Monitor::default()).unwrap()
}

fn classes(file: &str) -> Classes {
    Classes::read(lines(file)).unwrap()
}
