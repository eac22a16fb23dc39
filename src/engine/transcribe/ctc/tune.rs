//! Tuning the search's weights. The network runs once, and the trials decode its frames.

use std::path::Path;
use std::sync::Arc;

use super::Recogniser;
use super::listen::Heard;
use crate::audio::Recording;
use crate::base::{Monitor, Result, try_reserve};
use crate::engine::decode::{self, Decoder};
use crate::engine::emissions::Emissions;
use crate::engine::transcribe::{Settings, Tuned};
use crate::lm::Model;
use crate::metrics::{Errors, normalise, word_errors};
use crate::neural::AcousticModel;

/// Finds the weights of `lms` with the fewest word errors on `examples`, each an audio file and its right text.
pub fn tune(
    model: Arc<AcousticModel>,
    lms: &[Arc<dyn Model>],
    settings: &Settings,
    threads: usize,
    examples: &[(&Path, &str)],
    monitor: &Monitor,
) -> Result<Tuned> {
    let (rate, columns) = (model.sampling_rate(), model.alphabet().len());
    let Recogniser { mut listener, reader, .. } = Recogniser::new(model, lms, settings, threads, monitor)?;
    let decoder = reader.decoder();
    let mut emissions = vec![Emissions { columns, ..Emissions::default() }; examples.len()];
    let mut recordings = examples.iter().map(|(path, _)| Recording::open(path, rate));
    let quiet = monitor.clone().with_progress(|_| {});
    listener.listen(&mut recordings, settings.batch_size, &quiet, &mut |index, heard| match heard {
        Heard::Frames(scores) => {
            let Emissions { frames, values, .. } = &mut emissions[index];
            *frames += scores.len() / columns;
            try_reserve(values, scores.len()).map(|()| values.extend_from_slice(scores))
        }
        Heard::End(_) => monitor.progress("listening", index as u64 + 1, Some(examples.len() as u64)),
        Heard::Failed(error) => Err(error),
    })?;
    drop(listener);

    let references: Vec<_> = examples.iter().map(|(_, reference)| normalise(reference)).collect();
    let pairs: Vec<_> = emissions.iter().zip(references.iter().map(String::as_str)).collect();
    let best = decode::tune(decoder, &pairs, threads, monitor)?.settings;
    let utterances: Vec<_> = emissions.iter().map(|emissions| &emissions.values[..]).collect();
    let errors = |decoder: Decoder| -> Result<Errors> {
        let found = decoder.decode_batch(&utterances, columns, threads, monitor)?;
        Ok(references
            .iter()
            .zip(found)
            .map(|(reference, found)| word_errors(reference, &normalise(&found[0].text)))
            .sum())
    };
    let unaided = decode::Settings { lm_weights: vec![0.0; lms.len()], ..best.clone() };
    let (before, after) = (errors(decoder.with_settings(&unaided)?)?, errors(decoder.with_settings(&best)?)?);
    let settings = Settings {
        lm_weights: best.lm_weights,
        word_bonus: Some(best.word_bonus),
        unknown_penalty: Some(best.unknown_penalty),
        spelling_weight: Some(best.spelling_weight),
        ..settings.clone()
    };
    Ok(Tuned { settings, before, after })
}
