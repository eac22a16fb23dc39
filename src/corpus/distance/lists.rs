//! Word lists aligned by concept: in a long table, a wide one, or files that match line for line.

use std::collections::BTreeMap;
use std::path::Path;

use foldhash::HashMap;

use crate::base::{Error, Result, without_compression};
use crate::corpus::Rows;
use crate::text::near::NearWords;
use crate::text::{Lines, Table, is_letter, nfc, without_accents};

/// The most languages that are compared at once.
const MOST_LANGUAGES: usize = 2000;
/// The most words that one language may have for one concept.
const MOST_SYNONYMS: usize = 50;
/// What spreadsheets and statistics programs write for no value. In small letters, `na` is a word.
const MISSING: [&str; 6] = ["NA", "N/A", "n/a", "#N/A", "NaN", "NULL"];
/// Usual headings, the surest first.
const LANGUAGE: [&str; 6] = ["variety", "doculect", "language_id", "language", "language_name", "dialect"];
const CONCEPT: [&str; 5] = ["concept", "parameter_id", "concept_id", "gloss", "meaning"];
const FORM: [&str; 5] = ["form", "word", "value", "ipa", "transcription"];

/// The headings of a table's columns, where they are not the usual ones.
#[derive(Clone, Debug, Default)]
pub struct Columns {
    /// Names the language, in a table with a row for each word.
    pub language: Option<String>,
    /// Names the concept.
    pub concept: Option<String>,
    /// Holds the word, in a table with a row for each.
    pub form: Option<String>,
}

/// For each of some languages, its words for each concept.
#[derive(Clone, Debug, Default)]
pub struct WordLists {
    pub(super) languages: Vec<String>,
    pub(super) words: Vec<BTreeMap<usize, Vec<Vec<char>>>>,
}

/// The words in a cell, in lower case. Commas, semicolons and slashes part synonyms. What stands in round brackets, and
/// hyphens or stars at a word's ends, are a dictionary's notes.
fn forms(cell: &str) -> Vec<Vec<char>> {
    if MISSING.contains(&cell.trim()) {
        return Vec::new();
    }
    let mut depth = 0_usize;
    let outside = |c: &char| {
        depth += usize::from(*c == '(');
        let is_outside = depth == 0;
        depth = depth.saturating_sub(usize::from(*c == ')'));
        is_outside
    };
    let text: String = nfc(&cell.to_lowercase()).replace('_', " ").replace('’', "'").chars().filter(outside).collect();
    let words = text
        .split([',', ';', '/', '~'])
        .map(|word| word.trim_matches(|c: char| c.is_whitespace() || "-*\".".contains(c)));
    let words = words.filter(|word| word.contains(is_letter));
    words.map(|word| word.split_whitespace().collect::<Vec<_>>().join(" ").chars().collect()).collect()
}

impl WordLists {
    fn named(languages: Vec<String>) -> Self {
        Self { words: vec![BTreeMap::new(); languages.len()], languages }
    }

    fn add(&mut self, language: usize, concept: usize, cell: &str) -> Result<()> {
        for form in forms(cell) {
            let synonyms = self.words[language].entry(concept).or_default();
            if form.len() > NearWords::LONGEST || synonyms.len() == MOST_SYNONYMS {
                let (start, longest) = (form.iter().take(30).collect::<String>(), NearWords::LONGEST);
                let limits = format!("a concept has at most {MOST_SYNONYMS} words of up to {longest} characters");
                return Err(Error::bad_input(format!("at {start:?}: {limits}; is this a word list?")));
            }
            synonyms.push(form);
        }
        Ok(())
    }

    /// Reads a table with a row for each word, or else one with a row for each concept and a column for each language.
    pub fn from_table(lines: Lines, columns: &Columns) -> Result<Self> {
        let mut table = Table::new(lines)?;
        let name = table.name().to_owned();
        let find = |given: &Option<String>, usual: &[&str]| match given {
            Some(heading) => table.column(heading).map(Some),
            None => Ok(usual.iter().find_map(|heading| table.column(heading).ok())),
        };
        let concept = find(&columns.concept, &CONCEPT)?;
        let missing = |what: &str| {
            let listed = table.headings().join(", ");
            Err(Error::bad_input(format!(
                "{name}: no column is headed {what:?}; name its heading with --{what}-column. The first line has: {listed}"
            )))
        };
        let long = match (find(&columns.language, &LANGUAGE)?, concept, find(&columns.form, &FORM)?) {
            (Some(language), Some(_), Some(form)) => Some((language, form)),
            (Some(_), None, _) => return missing("concept"),
            (Some(_), _, None) => return missing("form"),
            (None, Some(_), Some(_)) => return missing("language"),
            (None, _, Some(_)) if columns.form.is_some() => return missing("language"),
            (None, None, _) if table.headings().first().is_none_or(|first| !first.is_empty()) => {
                return missing("concept");
            }
            (None, ..) => None,
        };
        let concept = concept.unwrap_or(0);
        let wide: Vec<usize> = (0..table.headings().len())
            .filter(|&at| long.is_none() && at != concept && !table.headings()[at].is_empty())
            .collect();
        let mut lists = Self::named(wide.iter().map(|&at| table.headings()[at].clone()).collect());
        let (mut concepts, mut languages) = (HashMap::<String, usize>::default(), HashMap::default());
        let mut rows = 0;
        while let Some(row) = table.next_row()? {
            let (next, meaning) = (concepts.len(), nfc(row[concept].trim()).to_lowercase());
            if meaning.is_empty() {
                continue;
            }
            // A wide table may name two concepts alike, as "bark" and "bark".
            let (named, own) = (*concepts.entry(meaning).or_insert(next), rows);
            let concept = if long.is_some() { named } else { own };
            rows += 1;
            let mut cells: Vec<_> = wide.iter().copied().enumerate().collect();
            if let Some((language, form)) = long {
                let number = languages.entry(nfc(row[language].trim()).into_owned()).or_insert_with_key(|name| {
                    lists.languages.push(name.clone());
                    lists.words.push(BTreeMap::new());
                    lists.words.len() - 1
                });
                cells.push((*number, form));
            }
            let added = cells.into_iter().try_for_each(|(language, column)| lists.add(language, concept, row[column]));
            added.map_err(|error| error.at(&name))?;
        }
        if long.is_none() && 2 * concepts.len() <= rows && rows > 0 {
            let message =
                "its concepts repeat, so it has a row for each word; give --language-column and --form-column";
            return Err(Error::bad_input(message).at(name));
        }
        if lists.words.iter().all(BTreeMap::is_empty) {
            return Err(Error::bad_input("the table has no words").at(name));
        }
        Ok(lists)
    }

    /// Reads one file for each language, with a line for each concept. A blank line is a missing word.
    pub fn from_files(files: Vec<Lines>) -> Result<Self> {
        let stem = |lines: &Lines| {
            let path = without_compression(Path::new(lines.name()));
            nfc(&path.file_stem().unwrap_or_default().to_string_lossy()).into_owned()
        };
        let stems: Vec<String> = files.iter().map(stem).collect();
        let is_alike = (1..stems.len()).any(|at| stems[..at].contains(&stems[at]));
        let mut lists =
            Self::named(if is_alike { files.iter().map(|lines| lines.name().into()).collect() } else { stems });
        let mut rows = Rows::side_by_side(files);
        while let Some(row) = rows.next_row()? {
            let line = rows.place().1;
            let added =
                row.iter().enumerate().try_for_each(|(language, cell)| lists.add(language, line as usize, cell));
            added.map_err(|error| error.at(format_args!("line {line}")))?;
        }
        match lists.words.iter().position(BTreeMap::is_empty) {
            Some(empty) => Err(Error::bad_input(format!("the list of {} has no words", lists.languages[empty]))),
            None => Ok(lists),
        }
    }

    fn find(&self, wanted: &str) -> Result<usize> {
        let (small, all) = (nfc(wanted.trim()).to_lowercase(), 0..self.languages.len());
        let holding: Vec<usize> =
            all.clone().filter(|&at| self.languages[at].to_lowercase().contains(&small)).collect();
        let equal = holding.iter().find(|&&at| self.languages[at].to_lowercase() == small);
        if let Some(&found) = equal.or(holding.first().filter(|_| holding.len() == 1)) {
            return Ok(found);
        }
        let (fault, some) =
            if holding.is_empty() { ("no language", all.collect()) } else { ("several languages", holding) };
        let names: Vec<_> = some.iter().take(12).map(|&at| &*self.languages[at]).collect();
        let more = if some.len() > names.len() { " and more" } else { "" };
        Err(Error::bad_input(format!("{wanted:?} is in the name of {fault}; there are {}{more}", names.join(", "))))
    }

    /// Only the languages whose names are, or hold, those `wanted`, in that order; all if none are. If
    /// `ignore_accents`, words are left with their base letters.
    pub fn choose(self, wanted: &[String], ignore_accents: bool) -> Result<Self> {
        let named = wanted.iter().map(|name| self.find(name)).collect::<Result<Vec<_>>>()?;
        let chosen = if wanted.is_empty() { (0..self.languages.len()).collect() } else { named };
        if !(2..=MOST_LANGUAGES).contains(&chosen.len()) {
            return Err(Error::bad_input(format!(
                "2 to {MOST_LANGUAGES} languages can be compared, not {}",
                chosen.len()
            )));
        }
        let (languages, mut words): (_, Vec<_>) =
            chosen.into_iter().map(|at| (self.languages[at].clone(), self.words[at].clone())).unzip();
        for form in words.iter_mut().flat_map(BTreeMap::values_mut).flatten().filter(|_| ignore_accents) {
            let bare: Vec<char> = without_accents(&form.iter().collect::<String>()).chars().collect();
            if !bare.is_empty() {
                *form = bare;
            }
        }
        Ok(Self { languages, words })
    }
}
