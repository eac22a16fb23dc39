//! `lugha corpus clean`.

use std::cell::RefCell;
use std::io::{self, Write};
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use lugha::Error;
use lugha::corpus::{CleanOptions, Leak, Removal, Report, Rule, Spelling, WordRules, clean};
use lugha::text::alphabet::{Alphabet, AlphabetOptions, Blank};
use lugha::text::{Case, Lines};

use super::files::{Inputs, write_all};
use crate::common::{Failure, Terminal, read_stop_words, usage};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Letters {
    Lower,
    Upper,
}

fn optional_rule() -> impl TypedValueParser<Value = Rule> {
    let named = |name: String| Rule::OPTIONAL.into_iter().find(|rule| rule.describe().0 == name).ok_or("no such rule");
    PossibleValuesParser::new(Rule::OPTIONAL.map(|rule| rule.describe().0)).try_map(named)
}

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    inputs: Inputs,
    /// The file to write; with --parallel, give it once for each side [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// Write the dropped lines here, each after its rule and its place
    #[arg(long, value_name = "FILE")]
    removed: Option<PathBuf>,
    /// Print the report as one JSON object
    #[arg(long, requires = "output")]
    json: bool,
    /// Leave out rules that are on by default
    #[arg(long, value_delimiter = ',', value_parser = optional_rule(), value_name = "RULES")]
    skip: Vec<Rule>,

    /// Put the text in one letter case
    #[arg(long, value_enum, help_heading = "Spelling")]
    case: Option<Letters>,
    /// Remove the marks that are no part of a word or a number
    #[arg(long, help_heading = "Spelling")]
    strip_punctuation: bool,
    /// Match the case and punctuation of a recogniser's list of tokens, and drop the lines that it cannot spell
    #[arg(long, value_name = "FILE", conflicts_with_all = ["case", "parallel"], help_heading = "Spelling")]
    tokens: Option<PathBuf>,

    /// Drop exact and near copies of this file's lines; give it again for more files
    #[arg(long, value_name = "FILE", help_heading = "Lines")]
    test: Vec<PathBuf>,
    /// How alike the letters of a near copy are, from 0.75 to 1
    #[arg(long, default_value_t = CleanOptions::default().test_similarity, requires = "test", value_name = "X", help_heading = "Lines")]
    test_similarity: f64,
    /// Drop lines that are spelt unlike this sample of the language; with --parallel, give one for each side
    #[arg(long, value_name = "FILE", help_heading = "Lines")]
    language_sample: Vec<PathBuf>,
    /// Also drop lines that are more like this sample of another language
    #[arg(long, value_name = "FILE", requires = "language_sample", help_heading = "Lines")]
    foreign_sample: Vec<PathBuf>,
    /// Drop pairs with one side over this many times as long as the other
    #[arg(long, default_value_t = CleanOptions::default().max_ratio, requires = "parallel", value_name = "X", help_heading = "Lines")]
    max_ratio: f64,
    /// Drop a pair as a repeat if either side was seen before
    #[arg(long, requires = "parallel", help_heading = "Lines")]
    unique_sides: bool,

    /// Drop words with a letter three times in a row, or two marks in a row inside them
    #[arg(long, help_heading = "Words")]
    drop_mistyped: bool,
    /// Drop words with more than this many vowels in a row
    #[arg(long, value_name = "N", help_heading = "Words")]
    max_vowels: Option<usize>,
    /// Drop words seen less often than this
    #[arg(long, default_value_t = 1, value_name = "N", help_heading = "Words")]
    min_count: u64,
    /// Drop the words in this file
    #[arg(long, value_name = "FILE", help_heading = "Words")]
    stop_words: Vec<PathBuf>,
    /// Write this, such as '<unk>', in the place of a mistyped or rare word
    #[arg(long, value_name = "WORD", help_heading = "Words")]
    replace_with: Option<String>,
}

impl Arguments {
    fn options(&self) -> lugha::Result<CleanOptions> {
        let mut spelling = Spelling::default();
        spelling.strips_punctuation = self.strip_punctuation;
        spelling.case = self.case.map(|case| match case {
            Letters::Lower => Case::Lower,
            Letters::Upper => Case::Upper,
        });
        if let Some(path) = &self.tokens {
            // Only the spellings matter here, so the list need not say which token is the blank.
            let options = AlphabetOptions { blank: Some(Blank::Inserted(0)), ..AlphabetOptions::default() };
            spelling = spelling.for_tokens(&Alphabet::open(path, &options)?);
        }
        let words = WordRules {
            mistyped: self.drop_mistyped,
            max_vowels: self.max_vowels,
            stop_words: read_stop_words(&self.stop_words)?,
            min_count: self.min_count,
            replacement: self.replace_with.clone(),
        };
        let open = |paths: &[PathBuf]| paths.iter().map(|path| Lines::open(path)).collect::<Result<Vec<_>, _>>();
        let (language, foreign, tests) = (open(&self.language_sample)?, open(&self.foreign_sample)?, open(&self.test)?);
        let (skip, &Self { test_similarity, max_ratio, unique_sides, .. }) = (self.skip.clone(), self);
        Ok(CleanOptions { skip, spelling, words, language, foreign, tests, test_similarity, max_ratio, unique_sides })
    }
}

fn describe(report: &Report) -> String {
    let mut text = format!("{:<17}{:>9}  lines\n", "read", report.read);
    for (rule, count) in &report.rules {
        let (name, what) = rule.describe();
        text += &format!("{name:<17}{count:>9}  {what}\n");
    }
    text += &format!("{:<17}{:>9}  lines", "written", report.written);
    for Leak { file, lines, copied, distinct, nearly_copied } in &report.tests {
        text += &format!(
            "\n{file}: of {lines} lines, {copied} had a copy ({distinct} distinct), and {nearly_copied} more a near one"
        );
    }
    text
}

pub fn run(arguments: Arguments, terminal: &Terminal) -> Result<(), Failure> {
    let Arguments { inputs, output, removed, tokens, test, language_sample, foreign_sample, stop_words, .. } =
        &arguments;
    let (rows, width) = (inputs.plain_rows()?, inputs.width());
    let others = tokens.iter().chain(test).chain(language_sample).chain(foreign_sample).chain(stop_words);
    inputs.check_outputs(output, removed.as_ref(), others)?;
    let options = arguments.options()?;
    options.check(width).map_err(usage)?;
    let report = write_all(output, removed.as_ref(), |files| {
        let files = RefCell::new(files);
        let mut log = |Removal { rule, place, row }: Removal<'_>| {
            let line = || {
                let place = place.map(|(name, number)| format!("{name}:{number}")).unwrap_or_default();
                let sides: Vec<_> = row.iter().map(|line| line.replace('\t', " ")).collect();
                format!("{}\t{place}\t{}", rule.describe().0, sides.join("\t"))
            };
            removed.iter().try_for_each(|_| files.borrow_mut().write(width, &[line()]))
        };
        let report = clean(rows, options, terminal.monitor(), &mut |row| files.borrow_mut().write(0, row), &mut log)?;
        if report.read == 0 { Err(Error::bad_input("there is no text to clean")) } else { Ok(report) }
    })?;
    terminal.clear();
    if output.is_empty() {
        terminal.monitor().note(format_args!("cleaning did this:\n{}", describe(&report)));
        return Ok(());
    }
    Ok(writeln!(
        io::stdout(),
        "{}",
        if arguments.json { serde_json::json!(report).to_string() } else { describe(&report) }
    )?)
}
