//! Takes a batch of windows to their words: encodes them, finds their language, searches, and listens
//! again, in halves, wherever the search went wrong.

use std::sync::Arc;

use super::decoder::Decoder;
use super::join::join;
use super::levels::FRAME_RATE;
use super::prefix::{Language, Prefix};
use super::reading::{Doubt, Evidence, Reading};
use super::search::{Search, Steering};
use super::windows::Window;
use crate::audio::LogMel;
use crate::base::{Device, ErrorKind, Monitor, Result};
use crate::lm::{Context, Model, StateId};
use crate::neural::WhisperConfig;
use crate::search::seq2seq::Hypothesis;
use crate::text::Token;

/// A window of fewer frames is not halved again.
const SHORTEST_HALVED: usize = 4 * FRAME_RATE;
/// Scripts that Whisper writes byte by byte need about 35 tokens a second.
const TOKENS_A_SECOND: usize = 50;
/// Halves that find fewer new words than this, in a gap, have more likely invented them.
const LEAST_GAIN: usize = 3;

/// A window whose encoding is held.
struct Encoded {
    key: (usize, u64, usize),
    no_speech: f32,
    language: Language,
}

pub struct Listener {
    config: Arc<WhisperConfig>,
    decoder: Decoder,
    prefix: Prefix,
    mel: LogMel,
    features: Vec<f32>,
    /// Parallel to the decoder's starts.
    encoded: Vec<Encoded>,
    /// The recording whose language has been detected beyond doubt.
    settled: Option<(usize, Language)>,
    /// The most windows that are searched at one time.
    pub batch_size: usize,
    /// Whether windows stay encoded until [`Self::forget`], for other searches.
    pub remembers: bool,
}

impl Listener {
    pub fn new(config: Arc<WhisperConfig>, decoder: Decoder, prefix: Prefix, batch_size: usize) -> Self {
        let (mel, features, encoded) = (LogMel::new(config.mel_bins), Vec::new(), Vec::new());
        Self { config, decoder, prefix, mel, features, encoded, settled: None, batch_size, remembers: false }
    }

    /// The language that was given, if one was.
    pub fn language(&self) -> Option<&Language> {
        self.prefix.language.as_ref()
    }

    /// Lets go of all encodings.
    pub fn forget(&mut self) -> Result<()> {
        self.encoded.clear();
        let mut shared = self.decoder.lock();
        shared.starts.clear();
        shared.sweep(&[])
    }

    /// Makes ready for other recordings, whose numbers start from zero again.
    pub fn reset(&mut self) -> Result<()> {
        self.settled = None;
        self.forget()
    }

    /// What is said in each of `windows`, which come in order. A batch that does not fit in memory is halved.
    pub fn hear(&mut self, windows: &[&Window], search: &mut Search, monitor: &Monitor) -> Result<Vec<Reading>> {
        let windows: Vec<_> = windows.iter().map(|&window| (window, None)).collect();
        let settled = self.settled.clone();
        loop {
            match self.hear_with_halves(&windows, search, monitor) {
                Err(error) if error.kind() == ErrorKind::OutOfMemory && self.batch_size > 1 => {
                    self.batch_size /= 2;
                    self.settled.clone_from(&settled);
                    self.encoded.clear();
                    self.decoder.renew()?;
                }
                outcome => return outcome,
            }
        }
    }

    /// Each window comes with its language, if that is that of a window which it is a part of.
    fn hear_with_halves(
        &mut self,
        windows: &[(&Window, Option<&Language>)],
        search: &mut Search,
        monitor: &Monitor,
    ) -> Result<Vec<Reading>> {
        let mut readings: Vec<Reading> = windows.iter().map(|_| Reading::default()).collect();
        let audible: Vec<usize> = (0..windows.len()).filter(|&index| !windows[index].0.levels.is_silent()).collect();
        for batch in audible.chunks(self.batch_size) {
            let read = self.read(&batch.iter().map(|&index| windows[index]).collect::<Vec<_>>(), search, monitor)?;
            batch.iter().zip(read).for_each(|(&index, reading)| readings[index] = reading);
        }
        let is_doubtful =
            |&index: &usize| readings[index].doubt.is_some() && windows[index].0.levels.len() >= SHORTEST_HALVED;
        let doubtful: Vec<_> =
            (0..windows.len()).filter(is_doubtful).map(|index| (index, windows[index].0.halves())).collect();
        if doubtful.is_empty() {
            return Ok(readings);
        }
        let with_language = doubtful
            .iter()
            .flat_map(|(index, halves)| halves.iter().map(|half| (half, readings[*index].language.as_ref())));
        let mut again = self.hear_with_halves(&with_language.collect::<Vec<_>>(), search, monitor)?.into_iter();
        for (index, [first, second]) in &doubtful {
            let [mut words, rest] = [(); 2].map(|()| again.next().unwrap_or_default().words);
            join(&mut words, rest, second.span().start..first.span().end);
            let reading = &mut readings[*index];
            let mends = reading.doubt == Some(Doubt::Broken) && !words.is_empty();
            if mends || words.len() >= reading.words.len() + LEAST_GAIN {
                reading.words = words;
            }
        }
        Ok(readings)
    }

    /// Reads one batch. Where Whisper is unsure of every token, a language model can lead it into a short, fluent
    /// invention. Such a reading is checked against Whisper's own, and gives way to a gentler one, or to that.
    fn read(
        &mut self,
        windows: &[(&Window, Option<&Language>)],
        search: &mut Search,
        monitor: &Monitor,
    ) -> Result<Vec<Reading>> {
        if !self.remembers {
            self.forget()?;
        }
        // One window fills a CPU, and between two the work can be cancelled.
        let group = if self.decoder.info().device == Device::Cpu { 1 } else { windows.len() };
        let room = self.decoder.info().max_length.unwrap_or(usize::MAX).saturating_sub(self.prefix.len());
        let mut requests = Vec::new();
        for group in windows.chunks(group) {
            monitor.check()?;
            self.encode(group)?;
            for (window, _) in group {
                let number = self.number(window).expect("the window was just encoded");
                requests.push((
                    *window,
                    (number as Token, room.min(TOKENS_A_SECOND * (1 + window.levels.len() / FRAME_RATE))),
                ));
            }
        }
        let is_steered = search.is_steered;
        let mut attempt = |steering, which: &[usize]| {
            let found =
                search.best(steering, &Vec::from_iter(which.iter().map(|&index| requests[index].1)), monitor)?;
            let read = |(&index, hypothesis): (&usize, &Hypothesis)| {
                let (window, (number, _)) = requests[index];
                let evidence = self.evidence(number as usize, hypothesis)?;
                let (language, tokenizer) = (&self.encoded[number as usize].language, &*self.decoder.info().tokenizer);
                Ok(Reading::new(window, hypothesis, &evidence, language, tokenizer))
            };
            which.iter().zip(&found).map(read).collect::<Result<Vec<_>>>()
        };
        let mut suspects = Vec::from_iter(0..windows.len());
        let mut readings = attempt(Steering::Full, &suspects)?;
        suspects.retain(|&index| is_steered && !readings[index].is_sure());
        let plain = attempt(Steering::None, &suspects)?;
        let (astray, plain): (Vec<usize>, Vec<Reading>) =
            suspects.into_iter().zip(plain).filter(|(index, plain)| !readings[*index].is_as_full_as(plain)).unzip();
        for ((&index, gentle), plain) in astray.iter().zip(attempt(Steering::Half, &astray)?).zip(plain) {
            readings[index] = if gentle.is_as_full_as(&plain) { gentle } else { plain };
        }
        // A beam seeks out loops, whose tokens cost almost nothing, where a greedy search often passes them by.
        let broken = Vec::from_iter((0..windows.len()).filter(|&index| readings[index].doubt == Some(Doubt::Broken)));
        for (&index, greedy) in broken.iter().zip(attempt(Steering::Greedy, &broken)?) {
            if greedy.doubt != Some(Doubt::Broken) && greedy.words.len() >= readings[index].words.len() {
                readings[index] = greedy;
            }
        }
        Ok(readings)
    }

    fn number(&self, window: &Window) -> Option<usize> {
        self.encoded.iter().position(|encoded| encoded.key == window.key())
    }

    /// Runs the encoder on those of `windows` that it has not seen, and starts their text.
    fn encode(&mut self, windows: &[(&Window, Option<&Language>)]) -> Result<()> {
        let new: Vec<_> = windows.iter().filter(|(window, _)| self.number(window).is_none()).collect();
        let mut shared = self.decoder.lock();
        // A prompt would sway the language, so that is asked for without one.
        let (opening, mut from, mut asked) = ([self.config.start_of_transcript], Vec::new(), Vec::new());
        let count = 1 + self.config.languages.len();
        for (window, _) in &new {
            self.features.clear();
            self.mel.compute(&window.audible(), &mut self.features);
            self.features.truncate(2 * self.config.positions * self.config.mel_bins);
            let state =
                shared.scorer.start(&Context { prompt: &opening, frames: &self.features, ..Context::default() })?;
            asked.push(self.config.no_speech);
            asked.extend(self.config.languages.iter().map(|(_, token)| token));
            from.resize(asked.len(), state);
        }
        let mut scores = vec![0.0; asked.len()];
        shared.scorer.score(&from, &asked, &mut scores)?;
        for ((&&(window, inherited), scores), &state) in
            new.iter().zip(scores.chunks(count)).zip(from.iter().step_by(count))
        {
            let no_speech = scores[0].exp();
            let settled = self.settled.as_ref().filter(|(recording, _)| *recording == window.recording);
            let language = match inherited.or(self.prefix.language.as_ref()).or(settled.map(|(_, language)| language)) {
                Some(language) => language.clone(),
                None => {
                    let language = likeliest(&self.config, &scores[1..]);
                    // Opening music does not decide for the whole recording.
                    if no_speech < 0.5 && language.probability > Some(0.5) {
                        self.settled = Some((window.recording, language.clone()));
                    }
                    language
                }
            };
            let prompt = &self.prefix.tokens(&language);
            let start = shared.scorer.start(&Context { prompt, source_of: Some(state), ..Context::default() })?;
            shared.starts.push(start);
            self.encoded.push(Encoded { key: window.key(), no_speech, language });
        }
        Ok(())
    }

    /// Has the decoder read `hypothesis` once more, in one batch.
    fn evidence(&mut self, number: usize, hypothesis: &Hypothesis) -> Result<Evidence> {
        let mut shared = self.decoder.lock();
        let mut states = vec![shared.starts[number]];
        for (index, &token) in hypothesis.tokens.iter().enumerate() {
            let mut next = [StateId::default()];
            shared.scorer.advance(&states[index..], &[token], &mut next)?;
            states.extend(next);
        }
        let tokens = [&hypothesis.tokens[..], &[self.decoder.info().end]].concat();
        let alignment = shared.scorer.align(&states)?;
        let mut scores = vec![0.0; tokens.len()];
        shared.scorer.score(&states, &tokens, &mut scores)?;
        Ok(Evidence { scores, alignment, no_speech: self.encoded[number].no_speech })
    }
}

/// The best of the model's languages, given the score of each.
fn likeliest(config: &WhisperConfig, scores: &[f32]) -> Language {
    let best = config.languages.iter().zip(scores).min_by(|a, b| b.1.total_cmp(a.1));
    let Some(((code, token), best)) = best else {
        return Language { code: "en".into(), token: None, probability: None };
    };
    let sum: f32 = scores.iter().map(|score| (score - best).exp()).sum();
    Language { code: code.clone(), token: Some(*token), probability: Some(1.0 / sum) }
}
