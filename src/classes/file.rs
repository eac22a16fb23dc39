//! Files of classes, in our own layout, SRILM's and Brown's, and lists of one class's members.

use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::MAX_PHRASE;
use crate::base::{Error, Result, write_text_atomically};
use crate::text::{Lines, is_blank, nfc};

/// A word or phrase, with one space between its words, and its weight within its class if one was given.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Member {
    pub phrase: String,
    pub weight: Option<f64>,
}

fn fields(text: &str) -> Vec<&str> {
    crate::text::fields(text).collect()
}

/// Even with a decimal comma, so that such a weight is refused and not read as a word.
fn is_number(field: &str) -> bool {
    field.replace(',', ".").parse::<f64>().is_ok_and(f64::is_finite)
}

impl Member {
    fn new(words: &[&str], weight: Option<&str>) -> Result<Self> {
        if !(1..=MAX_PHRASE).contains(&words.len()) {
            let message = format!("a member has 1 to {MAX_PHRASE} words, not {}; give each a line", words.len());
            return Err(Error::bad_input(message));
        }
        if words.len() > 1 && words.iter().any(|word| ["<s>", "</s>"].contains(word)) {
            return Err(Error::bad_input("a phrase cannot hold a sentence marker"));
        }
        let parse = |field: &str| {
            if matches!(field.as_bytes(), [b'+', ..] | [b'0', b'0'..=b'9', ..]) {
                return Err(Error::bad_input(format!(
                    "{field:?} stands where a weight belongs; is it a phone number?"
                )));
            }
            let hint = if field.contains(',') { "; it looks written with a decimal comma" } else { "" };
            let weight = field.parse().ok().filter(|weight| (0.0..=1e15).contains(weight));
            weight.ok_or_else(|| Error::bad_input(format!("the weight {field:?} is no number from 0 to 1e15{hint}")))
        };
        Ok(Self { phrase: nfc(&words.join(" ")).into_owned(), weight: weight.map(parse).transpose()? })
    }

    /// Other tools list the markers among the words.
    fn is_marker(&self) -> bool {
        ["<s>", "</s>", "<unk>"].iter().any(|marker| self.phrase.eq_ignore_ascii_case(marker))
    }
}

/// The lines that are not blank, with their numbers.
fn read_all(lines: &mut Lines) -> Result<Vec<(u64, String)>> {
    let (mut all, mut number) = (Vec::new(), 0);
    while let Some(line) = lines.next_text()? {
        number += 1;
        if !is_blank(line.as_bytes()) {
            all.push((number, line.trim_matches([' ', '\t']).to_owned()));
        }
    }
    Ok(all)
}

/// The words and phrases that are to fill a class, such as a user's contacts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Members(pub(super) Vec<Member>);

impl Members {
    /// Reads one word or phrase a line, perhaps with a tab and a weight after it. The default weight is 1.
    pub fn read(mut lines: Lines) -> Result<Self> {
        let mut members = Vec::new();
        for (number, line) in read_all(&mut lines)? {
            let (phrase, weight) = line.split_once('\t').map_or((&*line, None), |(a, b)| (a, Some(b.trim())));
            let member = match phrase.rsplit_once([',', ';']) {
                Some((name, last)) if is_number(last.trim()) && !name.ends_with(char::is_numeric) => {
                    Err(Error::bad_input("a tab must part a member from its weight"))
                }
                _ => Member::new(&phrase.split_whitespace().collect::<Vec<_>>(), weight),
            };
            members.push(member.map_err(|error| error.at(format_args!("{}:{number}", lines.name())))?);
        }
        members.retain(|member| !member.is_marker());
        Ok(Self(members))
    }
}

/// How a file's lines are laid out.
#[derive(Clone, Copy)]
enum Layout {
    /// `PHRASE<TAB>CLASS`, perhaps with `<TAB>WEIGHT`.
    Tabbed,
    /// `WORD CLASS`.
    Spaced,
    /// `CLASS [PROBABILITY] WORD...`.
    Srilm,
    /// `BITS WORD COUNT`.
    Brown,
}

impl Layout {
    /// That of most `lines`, so that an odd one is reported and changes nothing.
    fn of(lines: &[(u64, String)]) -> Result<Self> {
        let rows: Vec<Vec<&str>> = lines.iter().map(|(_, line)| fields(line)).collect();
        let is_usual = |is: &dyn Fn(&[&str]) -> bool| 2 * rows.iter().filter(|row| is(row)).count() > rows.len();
        let is_bits = |field: &str| field.bytes().all(|bit| b"01".contains(&bit));
        if is_usual(&|row| matches!(row, [bits, _, count] if is_bits(bits) && count.parse::<u64>().is_ok())) {
            return Ok(Self::Brown);
        }
        // Classes repeat, and words seldom do.
        let distinct = |at: usize| rows.iter().filter_map(|row| row.get(at)).collect::<HashSet<_>>().len();
        let (is_paired, firsts, seconds) = (is_usual(&|row| row.len() == 2), distinct(0), distinct(1));
        let unclear = |fault| Err(Error::bad_input(format!("{fault}; write lines as WORD<TAB>CLASS")));
        if 2 * lines.iter().filter(|(_, line)| line.contains('\t')).count() >= lines.len() {
            let weighs_second = |line: &str| {
                line.split('\t').nth(1).is_some_and(is_number)
                    && line.split('\t').nth(2).is_some_and(|third| !is_number(third))
            };
            return match 2 * lines.iter().filter(|(_, line)| weighs_second(line)).count() > lines.len() {
                true => Ok(Self::Srilm),
                false if is_paired && 4 * firsts <= seconds && seconds > 0 => unclear("the classes seem to come first"),
                false => Ok(Self::Tabbed),
            };
        }
        match is_paired {
            true if seconds < firsts || (seconds == firsts && is_usual(&|row| is_number(row[row.len() - 1]))) => {
                Ok(Self::Spaced)
            }
            true if seconds == firsts => unclear("cannot tell words from classes"),
            _ => Ok(Self::Srilm),
        }
    }

    fn parse(self, line: &str) -> Result<(&str, Member)> {
        let cells: Vec<&str> = line.split('\t').map(str::trim_ascii).filter(|cell| !cell.is_empty()).collect();
        match (self, &cells[..], &fields(line)[..]) {
            (Self::Tabbed, [phrase, class, weight @ ..], _) if weight.len() < 2 => {
                Ok((class, Member::new(&fields(phrase), weight.first().copied())?))
            }
            (Self::Spaced, _, [word, class]) | (Self::Brown, _, [class, word, _]) => {
                Ok((class, Member::new(&[word], None)?))
            }
            (Self::Srilm, _, [class, weight, words @ ..]) if !words.is_empty() && is_number(weight) => {
                Ok((class, Member::new(words, Some(weight))?))
            }
            (Self::Srilm, _, [class, words @ ..]) if !words.is_empty() => Ok((class, Member::new(words, None)?)),
            (Self::Brown, ..) => Err(Error::bad_input("expected bits, a word and its count, as on the other lines")),
            _ => Err(Error::bad_input("expected a word, a tab and its class, as in `cat<TAB>7`")),
        }
    }
}

/// Named classes of words and phrases. A word may be in several.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Classes {
    pub(super) names: Vec<String>,
    /// Each with its class, in the order of the file.
    pub(super) members: Vec<(u32, Member)>,
}

impl Classes {
    /// Puts each of `words` in the class that `numbers` gives it. Classes are named from 0, in the order of their
    /// first words.
    pub(super) fn numbered(words: &[String], numbers: &[u32]) -> Self {
        let (mut renumbered, mut members) = (HashMap::default(), Vec::new());
        for (word, number) in words.iter().zip(numbers) {
            let (member, next) = (Member { phrase: word.clone(), weight: None }, renumbered.len() as u32);
            if !member.is_marker() {
                members.push((*renumbered.entry(number).or_insert(next), member));
            }
        }
        members.sort_by_key(|&(class, _)| class);
        Self { names: (0..renumbered.len()).map(|number| number.to_string()).collect(), members }
    }

    /// Reads lines of `WORD<TAB>CLASS`, SRILM's `CLASS [PROBABILITY] WORD...`, or Brown's `BITS WORD COUNT`.
    pub fn read(mut lines: Lines) -> Result<Self> {
        let (mut all, name) = (read_all(&mut lines)?, lines.name());
        if all.first().is_some_and(|(_, line)| fields(&line.to_lowercase()).starts_with(&["word", "class"])) {
            all.remove(0);
        }
        let layout = Layout::of(&all).map_err(|error| error.at(name))?;
        let (mut classes, mut numbers, mut seen) = (Self::default(), HashMap::default(), HashSet::default());
        for (number, line) in &all {
            let (class, member) = layout.parse(line).map_err(|error| error.at(format_args!("{name}:{number}")))?;
            if !member.is_marker() && seen.insert((class, member.phrase.clone())) {
                let class = *numbers.entry(nfc(class)).or_insert_with_key(|class| {
                    classes.names.push(class.to_string());
                    classes.names.len() as u32 - 1
                });
                classes.members.push((class, member));
            }
        }
        if classes.members.is_empty() {
            return Err(Error::bad_input("there are no classes in it").at(name));
        }
        Ok(classes)
    }

    /// Writes lines of `WORD<TAB>CLASS`, with a tab and the weight where there is one.
    pub fn save(&self, path: &Path) -> Result<()> {
        write_text_atomically(path, |out| {
            let written = self.members.iter().try_for_each(|(class, Member { phrase, weight })| {
                let weight = weight.map(|weight| format!("\t{weight}")).unwrap_or_default();
                writeln!(out, "{phrase}\t{}{weight}", self.names[*class as usize])
            });
            written.map_err(|cause| Error::io(path.display(), &cause))
        })
    }

    /// The classes' names.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Each word or phrase, and the name of its class.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.members.iter().map(|(class, member)| (&*member.phrase, &*self.names[*class as usize]))
    }

    /// The first class that lists `phrase`. It reads the whole list.
    pub fn class_of(&self, phrase: &str) -> Option<&str> {
        self.iter().find(|member| member.0 == phrase).map(|member| member.1)
    }
}
