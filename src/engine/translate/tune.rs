//! Finds the weights that give the best BLEU on a development set, by a search along one at a time.

use std::sync::Arc;

use super::{Settings, Source, Translation, Translator};
use crate::base::{Error, Monitor, Result};
use crate::lm::Model;
use crate::metrics::Bleu;
use crate::text::Units;

/// The most times that the development set is translated.
const TRIALS: usize = 32;

/// What [`tune`] found.
#[derive(Clone, Debug, PartialEq)]
pub struct Tuned {
    /// The settings that were given, with the best weights filled in.
    pub settings: Settings,
    /// Their BLEU, in percent.
    pub bleu: f64,
    /// The BLEU of the given settings with no language model.
    pub baseline: f64,
}

/// One weight to tune.
struct Axis {
    name: &'static str,
    field: fn(&mut Settings) -> &mut Option<f32>,
    start: f32,
    step: f32,
    least: f32,
    most: f32,
}

/// Tunes whichever of `lm_weight`, `word_bonus`, `unknown_penalty` and `length_penalty` apply to
/// the models and are not given in `settings`. The other arguments are those of [`Translator::new`].
pub fn tune(
    models: &[Arc<dyn Model>],
    lm: Option<Arc<dyn Model>>,
    settings: &Settings,
    threads: usize,
    sources: &[&str],
    references: &[&str],
    monitor: &Monitor,
) -> Result<Tuned> {
    if sources.len() != references.len() {
        let (sources, references) = (sources.len(), references.len());
        return Err(Error::bad_input(format!(
            "there are {sources} source lines but {references} references; they must pair up"
        )));
    }
    if sources.iter().zip(references).all(|(source, reference)| source.trim().is_empty() || reference.trim().is_empty())
    {
        return Err(Error::bad_input("there is no sentence with a reference to tune on"));
    }
    let sources: Vec<Source<'_>> = sources.iter().map(|&text| text.into()).collect();
    let score = |lists: Vec<Vec<Translation>>| {
        references.iter().zip(&lists).map(|(reference, list)| Bleu::of(reference, &list[0].text)).sum::<Bleu>().score()
    };
    let plain = Settings { lm_weight: None, ..settings.clone() };
    let mut translator = Translator::new(models, None, &plain, threads, monitor)?;
    let baseline = score(translator.translate(&sources, monitor)?);
    // Whatever is to be said about the sources has been said, and no tuned setting changes their tokens.
    let encoded = sources.iter().map(|line| translator.encode(line)).collect::<Result<Vec<_>>>()?;
    let bleu = |translator: &mut Translator| translator.translate_encoded(&encoded, monitor).map(score);
    let mut axes = axes(lm.as_deref(), &translator);
    drop(translator);
    axes.retain(|axis| (axis.field)(&mut settings.clone()).is_none());
    monitor.note(format_args!("BLEU {baseline:.2} at the start, with no language model"));

    let with = |point: &[f32]| {
        let mut settings = settings.clone();
        axes.iter().zip(point).for_each(|(axis, &value)| *(axis.field)(&mut settings) = Some(value));
        settings
    };
    let start: Vec<f32> = axes.iter().map(|axis| axis.start).collect();
    let (point, bleu) = climb(&axes, |point| {
        if lm.is_none() && point == start {
            return Ok(baseline);
        }
        let score = bleu(&mut Translator::new(models, lm.clone(), &with(point), threads, &Monitor::default())?)?;
        let values: Vec<_> = axes.iter().zip(point).map(|(axis, value)| format!("{} {value}", axis.name)).collect();
        monitor.note(format_args!("BLEU {score:.2} with {}", values.join(", ")));
        Ok(score)
    })?;
    if bleu < baseline && settings.lm_weight.is_none() {
        monitor.warn("the language model does not help on this text, so its weight is set to 0");
        return Ok(Tuned { settings: Settings { lm_weight: Some(0.0), ..plain }, bleu: baseline, baseline });
    }
    Ok(Tuned { settings: with(&point), bleu, baseline })
}

/// The weights that can make a difference with this language model and this translator.
fn axes(lm: Option<&dyn Model>, translator: &Translator) -> Vec<Axis> {
    let axis = |name, field, start, step, (least, most)| Axis { name, field, start, step, least, most };
    let (costs, options) = (Settings::WORD_COSTS, translator.options());
    let mut axes = Vec::new();
    if lm.is_some() {
        axes.push(axis("lm_weight", |settings| &mut settings.lm_weight, Settings::LM_WEIGHT, 0.08, (0.01, 2.0)));
    }
    if lm.is_some_and(|lm| lm.info().tokenizer.units() == Units::Words) {
        axes.push(axis("word_bonus", |settings| &mut settings.word_bonus, costs.word_bonus, 2.0, (-20.0, 20.0)));
        axes.push(axis(
            "unknown_penalty",
            |settings| &mut settings.unknown_penalty,
            costs.unknown_penalty,
            4.0,
            (0.0, 40.0),
        ));
    }
    if options.beam > 1 {
        axes.push(axis(
            "length_penalty",
            |settings| &mut settings.length_penalty,
            options.length_penalty,
            0.4,
            (0.0, 3.0),
        ));
    }
    axes
}

/// Walks along each axis while `score` rises, and then again in half steps. Returns the best point and its score.
fn climb(axes: &[Axis], mut score: impl FnMut(&[f32]) -> Result<f64>) -> Result<(Vec<f32>, f64)> {
    let mut best: Vec<f32> = axes.iter().map(|axis| axis.start).collect();
    let mut highest = score(&best)?;
    let mut tried = vec![best.clone()];
    for scale in [1.0, 0.5] {
        for (index, axis) in axes.iter().enumerate() {
            for step in [scale * axis.step, -scale * axis.step] {
                while tried.len() + 1 < TRIALS {
                    let mut point = best.clone();
                    point[index] = (((point[index] + step) * 1e3).round() / 1e3).clamp(axis.least, axis.most);
                    if tried.contains(&point) {
                        break;
                    }
                    let found = score(&point)?;
                    tried.push(point.clone());
                    if found <= highest {
                        break;
                    }
                    (best, highest) = (point, found);
                }
            }
        }
    }
    Ok((best, highest))
}
