//! Moses's n-best lists, which Marian writes too: `NUMBER ||| TEXT ||| FEATURES ||| TOTAL`, and perhaps more fields.
//!
//! The total is a weighted sum of the features. The list does not give the weights, so they are found by least squares,
//! to take the old language model out of it.

use super::{index, number};
use crate::base::{Error, Monitor, Result};
use crate::engine::rescore::utterance::{self, Choices, Defaults, Utterance, Words};
use crate::text::{Lines, fields};

/// The most features whose weights are sought.
const FEATURE_LIMIT: usize = 128;
/// The most that totals may differ from the weighted sums, as a root mean square. Moses prints six digits.
const TOLERANCE: f64 = 0.01;

/// A line's fields from the text on, but for its total.
pub struct Extras {
    text: String,
    /// With the fields that Marian puts before them.
    features: String,
    rest: String,
    /// What the total has been multiplied by to normalise it for length, and so the new score is.
    pub scale: f64,
}

impl Extras {
    pub fn line(&self, id: &str, lm: Option<f64>, total: f64) -> String {
        let Self { text, features, rest, .. } = self;
        let lm = lm.map(|score| format!(" Lugha{}= {}", features.matches("Lugha").count(), score as f32));
        format!("{id} ||| {text} ||| {features}{} ||| {}{rest}", lm.unwrap_or_default(), total as f32)
    }
}

struct Row {
    total: f64,
    /// Places among the features' names, and values.
    features: Vec<(usize, f64)>,
    extras: Extras,
}

/// Each feature's name, and its place among the values of that name. There are at most one more than the limit.
type Names = Vec<(String, usize)>;

fn row(line: &str, names: &mut Names) -> Result<(u32, Row)> {
    let parts: Vec<_> = line.split("|||").map(str::trim).collect();
    let at = (3..parts.len()).find(|&at| parts[at].parse::<f64>().is_ok()).unwrap_or(3);
    let Some(([id, text, before @ .., features, total], rest)) = parts.split_at_checked(at + 1) else {
        return Err(Error::bad_input("a line must be `NUMBER ||| TEXT ||| FEATURES ||| TOTAL`"));
    };
    let (mut name, mut count, mut values) = ("", 0, Vec::new());
    for mut field in fields(features) {
        if let Some((label, value)) = field.rsplit_once(['=', ':']) {
            (name, count, field) = (label, 0, value);
        }
        if field.is_empty() {
            continue;
        }
        let place = names.iter().position(|known| known.0 == name && known.1 == count).unwrap_or(names.len());
        if place == names.len() && place <= FEATURE_LIMIT {
            names.push((name.into(), count));
        }
        values.push((place, number(field)?));
        count += 1;
    }
    let rest = rest.iter().map(|field| format!(" ||| {field}")).collect();
    // Marian's features are its models' scores, F0, F1 and so on, and `--normalize` divides their sum.
    let is_model = |&&(place, _): &&(usize, f64)| {
        names.get(place).is_some_and(|(name, _)| name.strip_prefix('F').is_some_and(|rank| index(rank).is_ok()))
    };
    let total = number(total)?;
    let scale = total / values.iter().filter(is_model).map(|(_, value)| value).sum::<f64>();
    let (features, scale) =
        ([before, &[features]].concat().join(" ||| "), if scale > 0.0 && scale < 1.0 { scale } else { 1.0 });
    Ok((index(id)?, Row { total, features: values, extras: Extras { text: (*text).into(), features, rest, scale } }))
}

/// The weights of `width` features, if the totals are their weighted sums. Only differences within a list count, as
/// Moses leaves the penalty for unknown source words out of its features.
fn weights(lists: &[(u32, Vec<Row>)], width: usize) -> Option<Vec<f64>> {
    let differences = || {
        lists.iter().flat_map(|(_, rows)| rows.windows(2)).map(|two| {
            let mut values = vec![0.0; width + 1];
            for (row, sign) in two.iter().zip([1.0, -1.0]) {
                row.features.iter().for_each(|&(place, value)| values[place] += sign * value);
                values[width] += sign * row.total;
            }
            values
        })
    };
    // The normal equations, with the totals as their last column. A little ridge settles features that never vary.
    let (mut system, count) = (vec![vec![0.0; width + 1]; width], differences().count());
    for values in differences() {
        for (equation, factor) in system.iter_mut().zip(&values) {
            equation.iter_mut().zip(&values).for_each(|(sum, value)| *sum += factor * value);
        }
    }
    (0..width).for_each(|place| system[place][place] += 1e-6);
    for place in 0..width {
        let pivot: Vec<f64> = system[place].iter().map(|value| value / system[place][place]).collect();
        for equation in &mut system {
            let factor = equation[place];
            equation.iter_mut().zip(&pivot).for_each(|(value, by)| *value -= factor * by);
        }
        system[place] = pivot;
    }
    let weights: Vec<f64> = system.iter().map(|equation| equation[width]).collect();
    let error = |values: Vec<f64>| values[width] - weights.iter().zip(&values).map(|(a, b)| a * b).sum::<f64>();
    let squares: f64 = differences().map(|values| error(values).powi(2)).sum();
    (count > width && squares <= TOLERANCE.powi(2) * count as f64).then_some(weights)
}

pub fn read(mut lines: Lines, monitor: &Monitor) -> Result<Vec<Utterance>> {
    let (mut lists, mut names) = (Vec::<(u32, Vec<Row>)>::new(), Names::new());
    while let Some(line) = lines.next_text()? {
        if line.trim().is_empty() {
            continue;
        }
        let (id, row) = row(line, &mut names).map_err(|error| error.at(lines.place()))?;
        match lists.last_mut() {
            Some((last, rows)) if *last == id => rows.push(row),
            Some((last, _)) if *last > id => {
                let message = format!("sentence {id} follows sentence {last}; give joined lists as separate files");
                return Err(Error::bad_input(message).at(lines.place()));
            }
            _ => lists.push((id, vec![row])),
        }
    }
    if let Some((missing, _)) = (0..).zip(&lists).find(|(number, list)| list.0 != *number) {
        monitor.warn(format_args!("{}: sentence {missing} is missing, so it has no translation", lines.name()));
    }
    let is_lm = |place: usize| names[place].0.get(..2).is_some_and(|start| start.eq_ignore_ascii_case("lm"));
    let has_lm = (0..names.len()).any(is_lm);
    let found = (has_lm && names.len() <= FEATURE_LIMIT).then(|| weights(&lists, names.len())).flatten();
    // Several language models count as one, of their summed weight.
    let lms = found.map(|all| Vec::from_iter((0..all.len()).map(|place| if is_lm(place) { all[place] } else { 0.0 })));
    let lms = lms.map(|lms| (lms.iter().sum::<f64>(), lms)).filter(|(sum, _)| *sum > 1e-4);
    if has_lm && lms.is_none() {
        let message = "the list does not show the weight of its language model, so the new one is added beside that";
        monitor.warn(format_args!("{}: {message}", lines.name()));
    }
    let defaults =
        Defaults { lm_weight: lms.as_ref().map_or(0.1, |lms| lms.0), word_bonus: 0.0, has_lm: lms.is_some() };
    let utterance = |(id, rows): (u32, Vec<Row>)| {
        let mut words = Words::default();
        let mut path = |row: &Row| {
            let weighted =
                |(_, lms): &(f64, Vec<f64>)| row.features.iter().map(|&(place, value)| lms[place] * value).sum();
            let language: f64 = lms.as_ref().map_or(0.0, weighted);
            words.path(fields(&row.extras.text), row.total - language, language / defaults.lm_weight)
        };
        let choices = Choices::List(rows.iter().map(&mut path).collect());
        let extras = utterance::Extras::Moses(rows.into_iter().map(|row| row.extras).collect());
        Utterance { id: id.to_string(), words, choices, extras, defaults }
    };
    Ok(lists.into_iter().map(utterance).collect())
}
