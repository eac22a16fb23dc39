//! N-best lists that stand in for the search while a network's weight is tuned: the network reads
//! each text once, not once for every trial.

use std::sync::Arc;

use super::{Decoder, Hypothesis, Settings, is_network, scored_tokens};
use crate::base::{Monitor, Result};
use crate::lm::{Context, Model, ScorerOptions, StateId};
use crate::text::Token;

const LIST_LENGTH: usize = 24;
/// Texts are scored side by side until they hold this many tokens.
const BATCH_TOKENS: usize = 1 << 15;

pub struct Lists {
    /// Each utterance's hypotheses, with their places in `sentences`.
    lists: Vec<Vec<(Hypothesis, usize)>>,
    /// The texts of all lists, in the order in which they came.
    sentences: Vec<Vec<Token>>,
    /// One for each language model.
    scores: Vec<Option<Scored>>,
}

/// The bridge that was last used, and its score of each sentence that had come by then.
type Scored = (Arc<dyn Model>, Vec<f32>);

/// The total of each sentence. All take their next token in one call.
fn totals(model: &Arc<dyn Model>, sentences: &[Vec<Token>], threads: usize, monitor: &Monitor) -> Result<Vec<f32>> {
    let mut scorer = Arc::clone(model).scorer(&ScorerOptions { threads })?;
    let mut totals = vec![0.0; sentences.len()];
    let mut first = 0;
    while first < sentences.len() {
        monitor.progress("scoring n-best lists", first as u64, Some(sentences.len() as u64))?;
        let mut size = 0;
        let fits = |sentence: &&Vec<Token>| {
            let has_room = size < BATCH_TOKENS;
            size += sentence.len() + 1;
            has_room
        };
        let count = sentences[first..].iter().take_while(fits).count();
        let mut open: Vec<usize> = (first..first + count).collect();
        let mut states = vec![scorer.start(&Context::default())?; count];
        for position in 0.. {
            let token = |&index: &usize| sentences[index].get(position).copied().unwrap_or(model.info().end);
            let tokens: Vec<Token> = open.iter().map(token).collect();
            let (mut scores, mut next) = (vec![0.0; open.len()], vec![StateId::default(); open.len()]);
            scorer.step(&states, &tokens, &mut scores, &mut next)?;
            open.iter().zip(scores).for_each(|(&index, score)| totals[index] += score);
            (open, states) = open.into_iter().zip(next).filter(|&(index, _)| position < sentences[index].len()).unzip();
            scorer.retain(&states)?;
            if open.is_empty() {
                break;
            }
        }
        first += count;
    }
    Ok(totals)
}

impl Lists {
    /// Decodes `utterances` with the models of `decoder` that are not networks.
    pub fn new(decoder: &Decoder, utterances: &[&[f32]], threads: usize, monitor: &Monitor) -> Result<Self> {
        let count = decoder.lms().len();
        let weights = decoder.lms().iter().map(|fitted| if is_network(fitted) { 0.0 } else { Settings::LM_WEIGHT });
        let (lm_weights, max_delay) =
            (weights.collect(), decoder.settings.max_delay.max(Settings::default().max_delay));
        let quick = Settings { lm_weights, n_best: LIST_LENGTH, max_delay, ..decoder.settings.clone() };
        let found =
            decoder.with_settings(&quick)?.decode_batch(utterances, decoder.alphabet.len(), threads, monitor)?;
        let mut lists = Self { lists: vec![Vec::new(); found.len()], sentences: Vec::new(), scores: vec![None; count] };
        lists.merge(decoder, found).map(|()| lists)
    }

    /// Adds to each utterance's list the texts that a search has `found`, and that it lacks.
    pub fn merge(&mut self, decoder: &Decoder, found: Vec<Vec<Hypothesis>>) -> Result<()> {
        let (tokenizer, _) = scored_tokens(&decoder.alphabet, decoder.lexicon.as_ref());
        for (list, hypotheses) in self.lists.iter_mut().zip(found) {
            for hypothesis in hypotheses {
                if list.iter().all(|(known, _)| known.text != hypothesis.text) {
                    let mut tokens = Vec::new();
                    tokenizer.encode(&hypothesis.text, &mut tokens)?;
                    list.push((hypothesis, self.sentences.len()));
                    self.sentences.push(tokens);
                }
            }
        }
        Ok(())
    }

    /// The text of each list that `decoder` scores highest.
    pub fn choose(&mut self, decoder: &Decoder, threads: usize, monitor: &Monitor) -> Result<Vec<String>> {
        let weights = decoder.settings.weights(decoder.lms().len());
        let bonus = if weights.iter().any(|&weight| weight > 0.0) { decoder.settings.word_bonus } else { 0.0 };
        let mut sums = vec![0.0; self.sentences.len()];
        for ((bridged, known), weight) in
            decoder.lms().iter().filter_map(|lm| lm.bridged()).zip(&mut self.scores).zip(weights)
        {
            known.take_if(|(bridge, _)| !Arc::ptr_eq(bridge, bridged));
            let (bridge, scores) = known.get_or_insert_with(|| (Arc::clone(bridged), Vec::new()));
            if weight > 0.0 {
                if scores.len() < self.sentences.len() {
                    scores.extend(totals(bridge, &self.sentences[scores.len()..], threads, monitor)?);
                }
                sums.iter_mut().zip(&*scores).for_each(|(sum, score)| *sum += f64::from(weight * score));
            }
        }
        let total = |(hypothesis, place): &(Hypothesis, usize)| {
            hypothesis.acoustic + f64::from(bonus) * hypothesis.words.len() as f64 + sums[*place]
        };
        let best = |list: &Vec<(Hypothesis, usize)>| {
            let first_best = list.iter().min_by(|a, b| total(b).total_cmp(&total(a)));
            first_best.map(|(hypothesis, _)| hypothesis.text.clone()).unwrap_or_default()
        };
        Ok(self.lists.iter().map(best).collect())
    }
}
