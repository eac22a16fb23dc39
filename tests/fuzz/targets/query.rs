//! What is done with a model that opens.

use std::path::Path;
use std::sync::Arc;

use lugha::Result;
use lugha::audio::Recording;
use lugha::base::{Input, Monitor};
use lugha::engine::network::Speech;
use lugha::engine::rescore::{Files, Rescorer, Source};
use lugha::engine::transcribe::{self, Transcriber};
use lugha::engine::translate::{self, Translator};
use lugha::engine::{decode, score::TextScorer};
use lugha::lm::{Candidate, Context, Lookup, Model, Rows, StateId, Vector, backoff::Backoff};
use lugha::neural::Network;
use lugha::ngram::{self, Layout, NgramModel, PruneOptions, PruneTarget};
use lugha::text::Token;

use super::material::{ALPHABET, FRAMES, LATTICE, SENTENCE, first_lines, lines, order};

pub const MODEL_JOBS: usize = 4;
pub const NGRAM_JOBS: usize = MODEL_JOBS + 6;

/// Uses a language model or a translator.
pub fn model(model: &Arc<dyn Model>, job: usize) -> Result<()> {
    let (monitor, network) = (Monitor::default(), Network::of(model));
    let is_translator = network.as_ref().is_some_and(|network| network.is_translator());
    match job % MODEL_JOBS {
        0 => walk(model, if is_translator { &[3, 4, 1] } else { &[] }),
        _ if is_translator => translate(model, &network.unwrap()),
        1 => {
            let mut text = lines(format!("{SENTENCE}\nw1 w3 w15 a b\n\nis high é\n"))?;
            let mut scorer = TextScorer::new(model, &Default::default())?;
            while scorer.next_lines(&mut text, &monitor)?.is_some() {}
            Ok(())
        }
        2 => {
            let settings = decode::Settings { beam: 4, n_best: 2, ..Default::default() };
            let decoder =
                decode::Decoder::new(ALPHABET.clone(), std::slice::from_ref(model), None, &settings, &monitor)?;
            decoder.decode(&FRAMES, ALPHABET.len()).map(drop)
        }
        _ => {
            let sources = vec![Source::Stream(Input::new("lattice", LATTICE.as_bytes())?)];
            let rescorer = Rescorer::new(Some(Arc::clone(model)), None, Default::default(), 1)?;
            rescorer.rescore_files(Files { sources, ..Default::default() }, 2, None, &monitor).map(drop)
        }
    }
}

/// Follows the likeliest tokens, which lead into the longest contexts, through every call of a scorer.
fn walk(model: &Arc<dyn Model>, source: &[Token]) -> Result<()> {
    const BEAM: usize = 3;
    let (info, mut scorer) = (model.info(), Arc::clone(model).scorer(&Default::default())?);
    let width = info.vocabulary().len();
    let factors = Vector::dense(model.unigrams().map_or(vec![1.0; width], |all| all.iter().map(|s| s.exp()).collect()));
    let mut states = vec![scorer.start(&Context { source, ..Default::default() })?];
    for _ in 0..if Network::of(model).is_some() { 2 } else { 9 } {
        let (len, mut best) = (states.len(), vec![Candidate::NONE; states.len() * BEAM]);
        scorer.expect(&states, &factors, &mut vec![0.0; len])?;
        scorer.finish(&states, &mut vec![0.0; len])?;
        scorer.best(&states, 1.0, &mut Rows::new(len, width), BEAM, &mut best)?;
        let tokens: Vec<Token> = (0..BEAM).map(|rank| best[rank % len * BEAM + rank].token % width as Token).collect();
        let from: Vec<StateId> = (0..BEAM).map(|rank| states[rank % len]).collect();
        states.resize(BEAM, StateId::default());
        scorer.step(&from, &tokens, &mut [0.0; BEAM], &mut states)?;
        scorer.retain(&states)?;
        info.tokenizer.decode(&tokens)?;
    }
    Ok(())
}

fn translate(model: &Arc<dyn Model>, network: &Network) -> Result<()> {
    let languages = [[Some("en"), Some("zu")], [Some("eng_Latn"), Some("zul_Latn")], [None, Some("deu")], [None, None]];
    let known = languages.into_iter().find(|[source, target]| network.direction(*source, *target).is_ok());
    let [source_language, target_language] =
        known.unwrap_or([Some("en"), Some("de")]).map(|code| code.map(String::from));
    let settings = translate::Settings {
        source_language,
        target_language,
        max_length: Some(4),
        beam: Some(2),
        ..Default::default()
    };
    let mut translator = Translator::new(std::slice::from_ref(model), None, &settings, 1, &Monitor::default())?;
    translator.translate(&["the ferry".into()], &Monitor::default()).map(drop)
}

pub fn speech(speech: &Speech) -> Result<()> {
    let settings = transcribe::Settings { beam: Some(2), ..Default::default() };
    transcribe(Transcriber::new(speech, &[], &settings, 1, &Monitor::default())?)
}

pub fn transcribe(mut transcriber: Transcriber) -> Result<()> {
    let samples: Vec<f32> = (0..1600).map(|at| (at as f32 * at as f32 / 900.0).sin() / 2.0).collect();
    let recording = Recording::from_pcm("sweep", samples, 16_000, 1, transcriber.sampling_rate())?;
    transcriber.transcript(recording, &Monitor::default()).map(drop)
}

/// Uses an n-gram model as any other, or else lists, converts, prunes or mixes it.
pub fn ngrams(model: NgramModel, job: usize, folder: &Path) -> Result<()> {
    let monitor = Monitor::default();
    let made = match (job % NGRAM_JOBS).checked_sub(MODEL_JOBS) {
        None => return self::model(&(Arc::new(model) as _), job),
        Some(0) => {
            list(&model)?;
            return model.verify(&monitor);
        }
        Some(1) => return model.save(&folder.join("out.arpa"), &monitor),
        Some(2) => model.with_layout(Layout::Fast, 1, &monitor)?,
        Some(3) => model.with_layout(Layout::Compact { bits: 4 }, 1, &monitor)?,
        Some(4) => {
            let options = PruneOptions { target: PruneTarget::Threshold(1e-3), layout: Layout::Fast, threads: 1 };
            ngram::prune(&model, &options, &monitor)?
        }
        Some(_) => {
            let options = ngram::EstimateOptions { segmenter: model.segmenter().cloned(), ..order(2) };
            let other = ngram::estimate([lines(first_lines(2))], &options, &monitor)?;
            ngram::mix(&[&model, &other], &[0.5, 0.5], &Default::default(), &monitor)?
        }
    };
    list(&made)
}

/// Lists the successors of many contexts, and steps to each of them, singly and in a batch.
fn list(model: &NgramModel) -> Result<()> {
    let mut contexts = vec![model.start(false), model.start(true)];
    for _ in 0..100 {
        let Some(context) = contexts.pop() else { break };
        let mut tokens = vec![Token::MAX, 3];
        model.successors(&context, |token, _| tokens.push(token));
        tokens.truncate(40);
        let (from, mut next) = (vec![context; tokens.len()], vec![context; tokens.len()]);
        model.step_batch(&from, &tokens, &mut vec![0.0; tokens.len()], &mut next)?;
        contexts.extend(model.back_off(&context).map(|(_, shorter)| shorter));
        contexts.extend(tokens.iter().map(|&token| model.step(&context, token).1));
    }
    Ok(())
}
