//! `lugha eval`: error rates of transcripts, and BLEU, chrF and ROUGE of translations.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use lugha::Error;
use lugha::metrics::{Bleu, Chrf, Errors, Layout, Pair, Rouge, character_errors, normalise, read_pairs, word_errors};
use lugha::text::sentences::{self, InDoubt};
use serde_json::{Value, json};

use crate::common::{Failure, Terminal, lines_of};

/// The longest line that is aligned, in bytes: about ten hours of speech. Unlike lines take quadratic time.
const LINE_LIMIT: usize = 600_000;

#[derive(clap::Subcommand)]
pub enum Metric {
    /// Word error rate, leaving letter case and punctuation aside
    Wer(Transcripts),
    /// Character error rate, counting one space between words
    Cer(Transcripts),
    /// BLEU, with sacreBLEU's defaults
    Bleu(Files),
    /// chrF, with sacreBLEU's defaults
    Chrf(Files),
    /// ROUGE-1, ROUGE-2, ROUGE-L and ROUGE-Lsum, as rouge-score gives them without stemming, in any script
    Rouge(Summaries),
}

#[derive(clap::Args)]
#[command(mut_arg("ignore_case", |always| always.hide(true)))]
pub struct Summaries {
    #[command(flatten)]
    files: Files,
    /// For ROUGE-Lsum, also find the ends of sentences where no <n> marks them
    #[arg(long)]
    split_sentences: bool,
}

#[derive(clap::Args)]
pub struct Files {
    /// The right text
    reference: PathBuf,
    /// The text to judge
    #[arg(default_value = "-")]
    hypothesis: PathBuf,
    /// Compare in lower case
    #[arg(long)]
    ignore_case: bool,
    /// Print one JSON object, with the score in percent
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct Transcripts {
    #[command(flatten)]
    files: Files,
    /// How lines are matched [default: worked out from the files]
    #[arg(short, long, value_enum)]
    format: Option<Format>,
    /// Leave out references whose id has no hypothesis
    #[arg(long)]
    present: bool,
    /// Count letter case, punctuation and tags such as <UNK> too
    #[arg(long)]
    exact: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// `ID TEXT` lines, matched by id
    Kaldi,
    /// Lines of text, matched by position
    Plain,
}

pub fn run(metric: Metric, terminal: &Terminal) -> Result<(), Failure> {
    let plain = |files| translations(files, terminal);
    let (files, (line, object)) = match &metric {
        Metric::Wer(given) => (&given.files, error_rate(given, "WER", "words", word_errors, terminal)?),
        Metric::Cer(given) => (&given.files, error_rate(given, "CER", "characters", character_errors, terminal)?),
        Metric::Bleu(files) => (files, bleu(&plain(files)?)),
        Metric::Chrf(files) => (files, chrf(&plain(files)?)),
        Metric::Rouge(given) => (&given.files, rouge(given, terminal)?),
    };
    terminal.clear();
    Ok(writeln!(io::stdout(), "{}", if files.json { object.to_string() } else { line })?)
}

impl Files {
    fn pairs(&self, layout: Option<Layout>, only_present: bool, terminal: &Terminal) -> Result<Vec<Pair>, Failure> {
        if self.reference == Path::new("-") && self.hypothesis == Path::new("-") {
            return Err(Failure::Usage("only one of the two files can be standard input".into()));
        }
        let (references, hypotheses) = (lines_of(&self.reference)?, lines_of(&self.hypothesis)?);
        Ok(read_pairs(references, hypotheses, layout, only_present, terminal.monitor())?)
    }

    /// Obeys `--ignore-case`, or points to it where it seems to be missing.
    fn settle_case(&self, pairs: &mut [Pair], terminal: &Terminal) {
        if self.ignore_case {
            rewrite(pairs, str::to_lowercase);
        } else if in_capitals(pairs.iter().map(|pair| &pair.reference))
            .zip(in_capitals(pairs.iter().map(|pair| &pair.hypothesis)))
            .is_some_and(|(reference, hypothesis)| reference != hypothesis)
        {
            terminal.monitor().warn("only one of the files is in capitals, which counts against it; see --ignore-case");
        }
    }
}

fn rewrite(pairs: &mut [Pair], change: fn(&str) -> String) {
    for Pair { reference, hypothesis, .. } in pairs {
        (*reference, *hypothesis) = (change(reference), change(hypothesis));
    }
}

/// The pairs for BLEU and chrF.
fn translations(files: &Files, terminal: &Terminal) -> Result<Vec<Pair>, Failure> {
    let mut pairs = files.pairs(Some(Layout::Plain), false, terminal)?;
    files.settle_case(&mut pairs, terminal);
    Ok(pairs)
}

/// Whether most letters are capitals; `None` if no letter has a case.
fn in_capitals<'a>(lines: impl Iterator<Item = &'a String> + Clone) -> Option<bool> {
    let count = |is: fn(&char) -> bool| lines.clone().flat_map(|line| line.chars()).filter(is).count();
    let (upper, lower) = (count(|letter| letter.is_uppercase()), count(|letter| letter.is_lowercase()));
    (upper + lower > 0).then_some(upper > lower)
}

fn error_rate(
    Transcripts { files, format, present, exact }: &Transcripts,
    name: &str,
    units: &str,
    compare: fn(&str, &str) -> Errors,
    terminal: &Terminal,
) -> Result<(String, Value), Failure> {
    let layout = format.map(|format| match format {
        Format::Kaldi => Layout::Kaldi,
        Format::Plain => Layout::Plain,
    });
    let mut pairs = files.pairs(layout, *present, terminal)?;
    if *exact {
        files.settle_case(&mut pairs, terminal);
    } else {
        rewrite(&mut pairs, normalise);
    }
    if let Some(Pair { id, .. }) =
        pairs.iter().find(|pair| pair.reference.len().min(pair.hypothesis.len()) > LINE_LIMIT)
    {
        let message = format!("line {id} is longer than the limit of {LINE_LIMIT} bytes; split it into shorter ones");
        return Err(Error::bad_input(message).at(files.reference.display()).into());
    }
    let (mut errors, mut wrong, sentences) = (Errors::default(), 0, pairs.len());
    for (done, pair) in (0..).zip(&pairs) {
        terminal.monitor().progress("aligning", done, Some(sentences as u64))?;
        let found = compare(&pair.reference, &pair.hypothesis);
        wrong += usize::from(found.total() > 0);
        errors += found;
    }
    let (score, total) = (errors.percent(), errors.total());
    let Errors { substitutions, deletions, insertions, reference_length } = errors;
    if reference_length == 0 {
        let message = format!("the matched references hold no {units}, so there is no error rate");
        return Err(Error::bad_input(message).at(files.reference.display()).into());
    }
    let line = format!(
        "{name} {score:.2}% ({total} errors in {reference_length} {units}: {substitutions} substituted, \
         {deletions} deleted, {insertions} inserted; {wrong} of {sentences} sentences wrong)"
    );
    let object = json!({
        "metric": name.to_lowercase(), "score": score, "errors": total, "substitutions": substitutions,
        "deletions": deletions, "insertions": insertions, "reference_length": reference_length,
        "sentences": sentences, "wrong_sentences": wrong, "normalised": !exact,
    });
    Ok((line, object))
}

fn bleu(pairs: &[Pair]) -> (String, Value) {
    let counts: Bleu = pairs.iter().map(|pair| Bleu::of(&pair.reference, &pair.hypothesis)).sum();
    let (score, precisions, penalty) = (counts.score(), counts.precisions(), counts.brevity_penalty());
    let (reference, hypothesis) = (counts.orders[0].reference, counts.orders[0].hypothesis);
    let listed = precisions.map(|precision| format!("{precision:.1}")).join("/");
    let line = format!(
        "BLEU {score:.2} (precisions {listed}; brevity penalty {penalty:.3}; {hypothesis} tokens against {reference})"
    );
    let object = json!({
        "metric": "bleu", "score": score, "precisions": precisions, "brevity_penalty": penalty,
        "hypothesis_length": hypothesis, "reference_length": reference, "sentences": pairs.len(),
    });
    (line, object)
}

fn chrf(pairs: &[Pair]) -> (String, Value) {
    let counts: Chrf = pairs.iter().map(|pair| Chrf::of(&pair.reference, &pair.hypothesis)).sum();
    let (score, precision, recall) = (counts.score(), counts.precision(), counts.recall());
    let object =
        json!({"metric": "chrf", "score": score, "precision": precision, "recall": recall, "sentences": pairs.len()});
    (format!("chrF {score:.2} (precision {precision:.2}; recall {recall:.2})"), object)
}

fn rouge(Summaries { files, split_sentences }: &Summaries, terminal: &Terminal) -> Result<(String, Value), Failure> {
    fn split(line: &str, finds_ends: bool) -> Vec<&str> {
        if finds_ends {
            line.split("<n>").flat_map(|part| sentences::split(part, InDoubt::Cut)).collect()
        } else {
            line.split("<n>").collect()
        }
    }
    let mut pairs = files.pairs(Some(Layout::Plain), false, terminal)?;
    // Blank lines on both sides would score zero, and lower the mean.
    pairs.retain(|pair| !(pair.reference.trim().is_empty() && pair.hypothesis.trim().is_empty()));
    let compare = |pair: &Pair| {
        let scores = Rouge::of(&split(&pair.reference, *split_sentences), &split(&pair.hypothesis, *split_sentences));
        scores.map_err(|error| error.at(format_args!("line {}", pair.id)))
    };
    let means = pairs.iter().map(compare).sum::<Result<Rouge, _>>()?.means();
    let mut object = json!({"metric": "rouge", "score": means[2].f, "sentences": pairs.len()});
    Rouge::NAMES.iter().zip(means).for_each(|(&name, mean)| object[name] = json!(mean));
    let [one, two, longest, summary] = means.map(|mean| mean.f);
    Ok((format!("ROUGE-1 {one:.2}, ROUGE-2 {two:.2}, ROUGE-L {longest:.2}, ROUGE-Lsum {summary:.2}"), object))
}
