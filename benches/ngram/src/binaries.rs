//! KenLM's own files: Lugha's scores beside those that `query` prints, and whether a cut-off copy is refused.

use std::fs::File;
use std::path::Path;
use std::process::Command;

use lugha::base::Bytes;
use lugha::ngram::NgramModel;

use crate::lugha_c::Lugha;
use crate::{difference, heading, row};

/// The log10 score that `query` gives each word of `text`, and each line's end.
fn query(kenlm: &str, model: &str, text: &str) -> Vec<f32> {
    let mut command = Command::new(format!("{kenlm}/query"));
    let output = command.args(["-v", "word", model]).stdin(File::open(text).expect(text)).output().expect("query runs");
    assert!(output.status.success(), "query fails on {model}");
    // Each word gives "WORD=ID LENGTH SCORE" and a tab.
    let fields = String::from_utf8_lossy(&output.stdout).into_owned();
    fields.split('\t').filter_map(|field| field.split(' ').nth(2)?.parse().ok()).collect()
}

pub fn compare(kenlm: &str, text: &str, files: &[&str]) {
    let lines = std::fs::read_to_string(text).expect(text);
    heading("Largest difference from query in log10, millionths");
    for &file in files {
        let (ours, theirs) = (Lugha::open(file, false), query(kenlm, file, text));
        let words = lines.lines().flat_map(|line| line.split_ascii_whitespace().chain(["</s>"]));
        let tokens: Vec<u32> = words.map(|word| ours.token(word)).collect();
        assert_eq!(tokens.len(), theirs.len(), "query scores every word");
        let mut scores = vec![0.0; tokens.len()];
        ours.chain(&tokens, &mut scores);
        let bytes = Bytes::from_owner(std::fs::read(file).expect(file));
        let opens = |len: usize| NgramModel::from_kenlm(bytes.slice(0..len).expect("a part")).is_ok();
        assert!(![100, bytes.len() / 2, bytes.len() - 1].into_iter().any(opens), "a cut-off {file} opens");
        let (name, worst) = (Path::new(file).file_name().unwrap_or_default(), difference(&scores, &theirs));
        row(&name.to_string_lossy(), f64::from(worst) * 1e6, None, None, "at most 10", worst <= 1e-5);
    }
}
