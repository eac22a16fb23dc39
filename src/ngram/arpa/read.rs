//! Reads ARPA: the header and the unigrams line by line, and the higher orders in blocks, on threads.

use foldhash::HashMap;

use super::number;
use super::sort::{Records, into_tables, listed_twice};
use crate::base::{Error, Monitor, Result, Threads, try_reserve};
use crate::ngram::numbering::Numbering;
use crate::ngram::{END, Layout, MARKERS, MAX_ORDER, NgramModel, START, UNKNOWN};
use crate::text::{Block, Lines, Vocabulary, is_blank, words};

/// The most bytes of prose before `\data\`.
const PROSE_LIMIT: usize = 1 << 20;
const BLOCK_SIZE: usize = 1 << 20;

/// How to read an ARPA file.
#[derive(Clone, Debug)]
pub struct ArpaOptions {
    /// The log10 probability of an unknown word in a model that lists no `<unk>`; `None` means -100.
    pub unknown_log10: Option<f32>,
    /// Zero means one for each core. One spawns none.
    pub threads: usize,
}

impl Default for ArpaOptions {
    fn default() -> Self {
        Self { unknown_log10: None, threads: 1 }
    }
}

/// Reads an ARPA file into the fast layout. Whatever is odd but readable gives a warning.
pub fn read_arpa(mut lines: Lines, options: &ArpaOptions, monitor: &Monitor) -> Result<NgramModel> {
    if options.unknown_log10.is_some_and(|value| value.is_nan() || value > 0.0) {
        return Err(Error::invalid("the log10 probability of an unknown word must be zero or less"));
    }
    let threads = Threads::new(options.threads)?;
    let name = lines.name().to_owned();
    let warn = |message: &str| monitor.warn(format_args!("{name}: {message}"));
    skip_prose(&mut lines)?;
    let declared = read_counts(&mut lines)?;
    let (unigrams, section) = Unigrams::read(&mut lines)?;
    let mut positive = unigrams.positive;
    let mut listed = vec![unigrams.words.len() as u64];
    let (words, unigrams) = unigrams.number(options, &warn)?;
    let mut orders = vec![unigrams];
    let total = declared.iter().skip(1).try_fold(0, |total: u64, &count| total.checked_add(count));
    let reader = Reader { name: &name, words: &words, threads: &threads, monitor, total };
    positive |= reader.read(&mut lines, section, &mut orders)?;

    listed.extend(orders[1..].iter().map(|records| records.len() as u64));
    let count = |counts: &[u64], order: usize| counts.get(order - 1).copied().unwrap_or(0);
    if let Some(order) = (1..=MAX_ORDER).find(|&order| count(&declared, order) != count(&listed, order)) {
        let (declared, listed) = (count(&declared, order), count(&listed, order));
        warn(&format!("the header promises {declared} {order}-grams, but the file lists {listed}; using those"));
    }
    if positive {
        warn("some log10 probabilities are above zero, and are read as zero");
    }
    if orders[orders.len() - 1].iter().any(|(_, _, backoff)| backoff != 0.0) {
        warn(&format!("the top order, {}, has back-offs; they are ignored", orders.len()));
    }
    let tables =
        into_tables(orders, Vocabulary::new(&words.words)?, &threads, monitor).map_err(|error| error.at(&name))?;
    NgramModel::from_tables(&tables, Layout::Fast, &threads, monitor)
}

fn is_data_mark(line: &[u8]) -> bool {
    line.trim_ascii().eq_ignore_ascii_case(b"\\data\\")
}

/// Whether `block`, the start of a file, holds an ARPA header.
pub fn has_header(block: &Block) -> bool {
    let mut lines = block.lines().map(|(_, line)| line).filter(|line| !is_blank(line));
    lines.any(is_data_mark) && lines.next().is_some_and(|line| count_line(line).is_some() || is_mark(line))
}

fn cut_off(name: &str) -> Error {
    Error::bad_input("the ARPA file looks cut off: it does not end in \\end\\").at(name)
}

/// Puts `error` at the line just read. If the file ends there, that is the likelier fault.
fn at_last_line(error: Error, lines: &mut Lines) -> Error {
    let place = lines.place();
    if matches!(lines.next_bytes(), Ok(None)) { cut_off(&place) } else { error.at(place) }
}

/// Reads up to `\data\`.
fn skip_prose(lines: &mut Lines) -> Result<()> {
    let name = lines.name().to_owned();
    let (mut size, mut is_first) = (0, true);
    while let Some(line) = lines.next_bytes()?.filter(|_| size <= PROSE_LIMIT) {
        if is_data_mark(line) {
            return Ok(());
        }
        if let Some(kind @ (b"iARPA" | b"qARPA" | b"blmt" | b"Qblmt")) = words(line).next().filter(|_| is_first) {
            let kind = String::from_utf8_lossy(kind);
            let remedy = "write plain ARPA with IRSTLM's compile-lm --text=yes";
            return Err(Error::unsupported(format!("this is IRSTLM's {kind} format, not ARPA; {remedy}")).at(name));
        }
        if line.split(|&byte| byte == b'\r').any(is_data_mark) {
            return Err(Error::bad_input("lines end in a bare carriage return; end them with LF or CRLF").at(name));
        }
        size += line.len() + 1;
        is_first &= is_blank(line);
    }
    let message = "this is neither a .lugha model nor an ARPA file, which has a \\data\\ line near its start";
    let hint = "if it is text, estimate a model from it with `lugha ngram build`";
    Err(Error::bad_input(if size == 0 { "the file is empty".into() } else { format!("{message}; {hint}") }).at(name))
}

/// The order and count of a line such as `ngram 2=40`.
fn count_line(line: &[u8]) -> Option<(usize, u64)> {
    let (word, rest) = std::str::from_utf8(line.trim_ascii()).ok()?.split_at_checked("ngram".len())?;
    let (order, count) = rest.split_once('=').filter(|_| word.eq_ignore_ascii_case("ngram"))?;
    Some((order.trim().parse().ok()?, count.trim().parse().ok()?))
}

/// Reads the counts, and the line that opens the unigrams.
fn read_counts(lines: &mut Lines) -> Result<Vec<u64>> {
    let mut counts = vec![0; MAX_ORDER];
    while let Some(line) = lines.next_bytes()? {
        if let Some((order @ 1..=MAX_ORDER, count)) = count_line(line) {
            counts[order - 1] = count;
        } else if is_mark(line) && matches!(Section::parse(line), Ok(Section::Order(1))) {
            return Ok(counts);
        } else if !is_blank(line) {
            let message = format!("expected \"ngram N=COUNT\" with N from 1 to {MAX_ORDER}, or \\1-grams:");
            return Err(at_last_line(Error::bad_input(message), lines));
        }
    }
    Err(cut_off(lines.name()))
}

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Order(usize),
    End,
}

/// An n-gram's line starts with a number, so a backslash there starts a section.
fn is_mark(line: &[u8]) -> bool {
    line.trim_ascii_start().starts_with(b"\\")
}

impl Section {
    fn parse(mark: &[u8]) -> Result<Self> {
        let mark = String::from_utf8_lossy(mark.trim_ascii()).to_ascii_lowercase();
        match mark[1..].strip_suffix("-grams:").map(str::parse) {
            _ if mark == "\\end\\" => Ok(Self::End),
            Some(Ok(order @ 1..=MAX_ORDER)) => Ok(Self::Order(order)),
            _ => Err(Error::bad_input(format!(
                "expected \\N-grams: with N from 1 to {MAX_ORDER}, or \\end\\; the file may be cut off"
            ))),
        }
    }

    /// The section that `mark` opens after the unigrams.
    fn parse_later(mark: &[u8]) -> Result<Self> {
        match Self::parse(mark)? {
            Self::Order(1) => Err(Error::bad_input("the unigrams must come first, in one section")),
            section => Ok(section),
        }
    }
}

/// Parses the line of an n-gram of `order`, hands each word to `visit`, and gives the score and back-off.
#[inline]
fn parse_ngram(line: &[u8], order: usize, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<(f32, f32)> {
    let wrong_length = || {
        let (fewest, found) = (order + 1, words(line).count());
        let expected = format!("a {order}-gram has {fewest} fields, or one more with a back-off");
        Error::bad_input(format!("{expected}, but this line has {found}"))
    };
    let mut fields = words(line);
    let score = number::parse(fields.next().ok_or_else(wrong_length)?)?;
    (0..order).try_for_each(|_| visit(fields.next().ok_or_else(wrong_length)?))?;
    match (fields.next(), fields.next()) {
        (_, Some(_)) => Err(wrong_length()),
        (backoff, None) => Ok((score, backoff.map_or(Ok(0.0), number::parse)?)),
    }
}

/// The unigrams as the file lists them.
#[derive(Default)]
struct Unigrams {
    /// Each word's position in the file, its score and its back-off.
    words: HashMap<Box<[u8]>, (usize, f32, f32)>,
    /// Whether a probability was above one.
    positive: bool,
}

impl Unigrams {
    /// Reads up to the next section.
    fn read(lines: &mut Lines) -> Result<(Self, Section)> {
        let mut unigrams = Self::default();
        while let Some(line) = lines.next_bytes()? {
            let outcome =
                if is_mark(line) { Section::parse_later(line).map(Some) } else { unigrams.add(line).map(|()| None) };
            match outcome {
                Ok(None) => {}
                Ok(Some(_)) if unigrams.words.is_empty() => {
                    return Err(Error::bad_input("the model has no unigrams").at(lines.place()));
                }
                Ok(Some(section)) => return Ok((unigrams, section)),
                Err(error) => return Err(at_last_line(error, lines)),
            }
        }
        Err(cut_off(lines.name()))
    }

    fn add(&mut self, line: &[u8]) -> Result<()> {
        let Some(word) = words(line).nth(1) else {
            return if is_blank(line) { Ok(()) } else { parse_ngram(line, 1, |_| Ok(())).map(drop) };
        };
        let (score, backoff) = parse_ngram(line, 1, |_| Ok(()))?;
        self.positive |= score > 0.0;
        let new = (self.words.len(), score.min(0.0), backoff);
        self.words.try_reserve(1).map_err(|_| Error::out_of_memory(self.words.len() * 64))?;
        let old = self.words.entry(word.into()).or_insert(new);
        if (old.1, old.2) == (new.1, new.2) { Ok(()) } else { Err(listed_twice(&String::from_utf8_lossy(word))) }
    }

    /// Numbers the markers, which are added if missing, and then the other words in the order of the file.
    fn number(mut self, options: &ArpaOptions, warn: &dyn Fn(&str)) -> Result<(Numbering, Records)> {
        let (mut records, mut numbering) = (Records::new(1), Numbering::default());
        if ["<unk>", "<UNK>"].iter().all(|word| self.words.contains_key(word.as_bytes())) {
            warn("the model lists both <unk> and <UNK>; unknown words are <unk>, and <UNK> is an ordinary word");
        }
        for marker in MARKERS {
            let token = numbering.get_or_add(marker.as_bytes());
            let listed = self.words.remove(marker.as_bytes()).or_else(|| {
                let alias = marker.to_ascii_uppercase();
                self.words.remove(alias.as_bytes()).inspect(|_| numbering.alias(alias.as_bytes(), token))
            });
            let (score, backoff) = match (listed, token) {
                (Some((_, score, backoff)), _) => (score, backoff),
                (None, UNKNOWN) => (number::from_log10(options.unknown_log10.map_or(-100.0, f64::from)), 0.0),
                (None, _) => {
                    let outcome = if token == END { "ending one costs nothing" } else { "they start with no context" };
                    warn(&format!("the model has no {marker}, so it knows no sentences: {outcome}"));
                    (0.0, 0.0)
                }
            };
            records.push(&[token], if token == START { f32::NEG_INFINITY } else { score }, backoff)?;
        }
        let mut rest = Vec::new();
        try_reserve(&mut rest, self.words.len())?;
        rest.extend(&self.words);
        rest.sort_unstable_by_key(|(_, (position, ..))| position);
        for (word, &(_, score, backoff)) in rest {
            records.push(&[numbering.get_or_add(word)], score, backoff)?;
        }
        Ok((numbering, records))
    }
}

/// Reads the orders above the first.
struct Reader<'a> {
    name: &'a str,
    words: &'a Numbering,
    threads: &'a Threads,
    monitor: &'a Monitor,
    /// The n-grams that the header promises.
    total: Option<u64>,
}

/// What one block holds.
#[derive(Default)]
struct Parsed {
    sections: Vec<Records>,
    /// Whether a probability was above one.
    positive: bool,
    /// Whether text follows `\end\`.
    trailing: bool,
}

impl Reader<'_> {
    /// Adds the rest of the file, which starts in `section`, to `orders`. Says whether a probability was above one.
    fn read(&self, lines: &mut Lines, mut section: Section, orders: &mut Vec<Records>) -> Result<bool> {
        let (mut positive, mut trailing, mut done) = (false, false, 0);
        if let Section::Order(order) = section {
            orders.extend((2..=order).map(Records::new));
        }
        loop {
            let mut jobs = Vec::new();
            while jobs.len() < 4 * self.threads.count()
                && let Some(block) = lines.next_block(BLOCK_SIZE)?
            {
                let first = section;
                section = last_section(&block, first);
                if section != Section::End && !block.bytes().ends_with(b"\n") {
                    return Err(cut_off(&lines.place()));
                }
                jobs.push((block, first));
            }
            if jobs.is_empty() {
                break;
            }
            for parsed in self.threads.map(jobs, |(block, first)| self.parse(&block, first)) {
                let parsed = parsed?;
                (positive, trailing) = (positive | parsed.positive, trailing | parsed.trailing);
                for records in parsed.sections {
                    orders.extend((orders.len() + 1..=records.order()).map(Records::new));
                    orders[records.order() - 1].append(&records)?;
                    done += records.len() as u64;
                }
            }
            self.monitor.progress("reading n-grams", done, self.total.filter(|&total| total >= done))?;
        }
        if trailing {
            self.monitor.warn(format_args!("{}: the text after \\end\\ is ignored", self.name));
        }
        if section == Section::End { Ok(positive) } else { Err(cut_off(self.name)) }
    }

    fn parse(&self, block: &Block, mut section: Section) -> Result<Parsed> {
        let (mut parsed, mut tokens) = (Parsed::default(), Vec::new());
        let mut records = None;
        for (number, line) in block.lines().filter(|(_, line)| !is_blank(line)) {
            let at_line = |error: Error| error.at(format_args!("{}:{number}", self.name));
            let Section::Order(order) = section else {
                parsed.trailing = true;
                break;
            };
            if is_mark(line) {
                section = Section::parse_later(line).map_err(at_line)?;
                let next = if let Section::Order(order) = section { Some(Records::new(order)) } else { None };
                parsed.sections.extend(std::mem::replace(&mut records, next));
                continue;
            }
            tokens.clear();
            let visit =
                |word: &[u8]| self.words.get(word).map(|token| tokens.push(token)).ok_or_else(|| no_unigram(word));
            let (score, backoff) = parse_ngram(line, order, visit).map_err(at_line)?;
            parsed.positive |= score > 0.0;
            let score = if tokens[order - 1] == START { f32::NEG_INFINITY } else { score.min(0.0) };
            records.get_or_insert_with(|| Records::new(order)).push(&tokens, score, backoff)?;
        }
        parsed.sections.extend(records);
        Ok(parsed)
    }
}

fn no_unigram(word: &[u8]) -> Error {
    Error::bad_input(format!("the word {:?} is not among the unigrams", String::from_utf8_lossy(word)))
}

/// The section in which `block` ends. A faulty mark is left for the block's parser to report.
fn last_section(block: &Block, first: Section) -> Section {
    if memchr::memchr(b'\\', block.bytes()).is_none() {
        return first;
    }
    let marks = block.lines().filter(|(_, line)| is_mark(line)).filter_map(|(_, line)| Section::parse_later(line).ok());
    marks.fold(first, |section, next| if section == Section::End { section } else { next })
}
