//! Letter case and punctuation, as a recogniser writes them.

use foldhash::HashSet;

use super::{Report, Rule};
use crate::text::alphabet::Alphabet;
use crate::text::{Case, is_letter, is_unspaced, without_accents};

/// How text is to be written. The default leaves it as it is.
#[derive(Clone, Debug, Default)]
pub struct Spelling {
    /// The letter case; by default that of `characters`, if they have only one.
    pub case: Option<Case>,
    /// Whether marks go that are no part of a word or a number.
    pub strips_punctuation: bool,
    /// All that a recogniser can write.
    characters: Option<HashSet<char>>,
}

/// Whether each of `characters` is a quotation mark, though it looks like an apostrophe: one that opens a word, with
/// one that ends a word after it. Alone, they are letters, as in Afrikaans `'n` and Dholuo `bang'`.
fn quotes(characters: &[char]) -> Vec<bool> {
    let (mut is_quote, mut open) = (vec![false; characters.len()], None);
    for at in (0..characters.len()).filter(|&at| characters[at] == '\'') {
        let (before, after) = (&characters[..at], &characters[at + 1..]);
        let follows_ng = matches!(before, [.., 'n' | 'N', 'g' | 'G']);
        match (before.last().is_some_and(|&c| is_letter(c)), after.first().is_some_and(|&c| is_letter(c))) {
            (false, true) => open = Some((at, None)),
            // After "ng" it closes the quotation only if nothing later does.
            (_, false) => {
                if let Some((opening, closing)) = open {
                    closing.into_iter().for_each(|closing: usize| is_quote[closing] = false);
                    (is_quote[opening], is_quote[at]) = (true, true);
                    open = follows_ng.then_some((opening, Some(at)));
                }
            }
            (true, true) => {}
        }
    }
    is_quote
}

impl Spelling {
    /// Keeps to what `alphabet` can spell. Marks that it lacks go, and so do accents. A line with any other character
    /// that it lacks, such as a digit, is dropped: without that word, its neighbours would seem to belong together.
    #[must_use]
    pub fn for_tokens(self, alphabet: &Alphabet) -> Self {
        let spellings = (0..alphabet.len() as u32).map(|token| String::from_utf8_lossy(alphabet.spelling(token)));
        let characters: HashSet<char> = spellings.flat_map(|spelling| spelling.chars().collect::<Vec<_>>()).collect();
        let case = match (characters.iter().any(|c| c.is_lowercase()), characters.iter().any(|c| c.is_uppercase())) {
            (true, false) => Some(Case::Lower),
            (false, true) => Some(Case::Upper),
            _ => None,
        };
        // An alphabet with no full stop writes its marks only within words.
        let strips_punctuation = self.strips_punctuation || !characters.contains(&'.');
        Self { case: self.case.or(case), strips_punctuation, characters: Some(characters) }
    }

    fn can_write(&self, c: char) -> bool {
        self.characters.as_ref().is_none_or(|characters| characters.contains(&c))
    }

    /// `line` as it is to be written; `None` if it cannot be. Markers such as `<unk>` stay as they are.
    pub(super) fn apply(&self, line: &str, report: &mut Report) -> Option<String> {
        if self.case.is_none() && !self.strips_punctuation && self.characters.is_none() {
            return Some(line.into());
        }
        let (mut out, mut removed, mut done) = (Vec::new(), 0, 0);
        for (start, _) in line.match_indices('<') {
            let inside = line[start + 1..].trim_start_matches(|c: char| c.is_alphanumeric() || "/_-".contains(c));
            let end = line.len() - inside.len() + 1;
            if inside.starts_with('>') && end > start + 2 {
                let gap = if self.strips_punctuation { " " } else { "" };
                out.extend([self.respell(&line[done..start], &mut removed)?, [gap, &line[start..end], gap].concat()]);
                done = end;
            }
        }
        out.push(self.respell(&line[done..], &mut removed)?);
        report.add(Rule::Punctuation, removed);
        Some(out.concat().split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" "))
    }

    fn respell(&self, text: &str, removed: &mut usize) -> Option<String> {
        let text = self.case.unwrap_or(Case::Kept).apply(text);
        if !self.strips_punctuation && self.characters.is_none() {
            return Some(text.into_owned());
        }
        let apostrophe = ['\'', '’', 'ʼ'].into_iter().find(|&mark| self.can_write(mark));
        let is_apostrophe = |c| matches!(c, '’' | '‘') || (c == 'ʼ' && !self.can_write(c));
        let characters: Vec<char> = text.chars().map(|c| if is_apostrophe(c) { '\'' } else { c }).collect();
        let (is_quote, mut out) = (quotes(&characters), String::with_capacity(text.len()));
        for (at, &c) in characters.iter().enumerate() {
            let sides = [at.wrapping_sub(1), at + 1].map(|at| characters.get(at).copied().unwrap_or(' '));
            let is_in_word = match c {
                '\'' => sides.into_iter().any(is_letter) && !is_quote[at],
                '-' | '·' | '\u{200c}' | '\u{200d}' => sides.into_iter().all(is_letter),
                '.' | ',' | ':' => sides.into_iter().all(char::is_numeric),
                _ => false,
            };
            match c {
                ' ' => out.push(c),
                _ if is_letter(c) && self.can_write(c) => out.push(c),
                _ if is_letter(c) => {
                    let bare = without_accents(c.to_lowercase().collect::<String>().as_str());
                    let bare = if c.is_uppercase() { bare.to_uppercase() } else { bare };
                    out.push_str(bare.chars().all(|c| self.can_write(c)).then_some(&bare)?);
                }
                '\'' if is_in_word => {
                    out.extend(apostrophe);
                    *removed += usize::from(apostrophe.is_none());
                }
                _ if self.can_write(c) && (is_in_word || !self.strips_punctuation) => out.push(c),
                _ => {
                    let joins = sides.into_iter().any(is_unspaced) || matches!(c, '\u{200c}' | '\u{200d}');
                    out.extend((!joins || c == '\u{200b}').then_some(' '));
                    *removed += 1;
                }
            }
        }
        Some(out)
    }
}
