//! Kaldi's n-best lists, as `nbest-to-linear` writes them: `ID-N WORDS` lines, and files of `ID-N COST` lines.

use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::kaldi::Symbols;
use super::{index, number};
use crate::base::{Error, Result};
use crate::engine::rescore::Utterance;
use crate::metrics::Transcripts;
use crate::text::{Lines, fields};

/// The acoustic costs, and perhaps the language costs.
pub struct Costs([Option<(PathBuf, Transcripts)>; 2]);

impl Costs {
    pub fn read(acoustic: &Path, lm: Option<&Path>) -> Result<Self> {
        let read = |path: &Path| Ok::<_, Error>((path.into(), Transcripts::read(Lines::open(path)?)?));
        Ok(Self([Some(read(acoustic)?), lm.map(read).transpose()?]))
    }

    fn score(&self, which: usize, key: &str) -> Result<f64> {
        let Some((path, costs)) = &self.0[which] else { return Ok(0.0) };
        let cost =
            costs.get(key).ok_or_else(|| Error::bad_input("no line has this id")).and_then(|cost| number(cost.trim()));
        cost.map(|cost| -cost).map_err(|error| error.at(format_args!("{}: {key}", path.display())))
    }
}

pub fn read(lines: Lines, costs: &Costs, symbols: Option<&Symbols>) -> Result<Vec<Utterance>> {
    let name = lines.name().to_owned();
    let all = Transcripts::read(lines)?;
    let labels = || all.iter().flat_map(|(_, text)| fields(text));
    let has_numbers = labels().next().is_some() && labels().all(|label| index(label).is_ok());
    if has_numbers && symbols.is_none() {
        return Err(
            Error::invalid("the list has numbers in place of words; give Kaldi's words.txt too (--words)").at(name)
        );
    }
    let (mut lists, mut places) = (Vec::<(&str, Vec<(String, f64, f64)>)>::new(), HashMap::default());
    for (key, text) in all.iter() {
        let Some((id, _)) = key.rsplit_once('-').filter(|(_, rank)| index(rank).is_ok()) else {
            return Err(Error::bad_input(format!("the id {key:?} does not end in a rank, as in {key}-1")).at(name));
        };
        let text = match symbols.filter(|_| has_numbers) {
            Some(symbols) => fields(text).map(|id| symbols.word(index(id)?)).collect::<Result<Vec<_>>>()?.join(" "),
            None => text.into(),
        };
        let place = *places.entry(id).or_insert_with(|| {
            lists.push((id, Vec::new()));
            lists.len() - 1
        });
        lists[place].1.push((text, costs.score(0, key)?, costs.score(1, key)?));
    }
    let utterance = |(id, list): &(&str, Vec<(String, f64, f64)>)| {
        Utterance::list(
            id,
            &Vec::from_iter(list.iter().map(|(text, acoustic, language)| (&**text, *acoustic, *language))),
        )
    };
    lists.iter().map(utterance).collect()
}
