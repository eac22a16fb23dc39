//! Fills in the search's options: from the user's settings, then the model's, then our own.

use super::Settings;
use crate::base::Device;
use crate::neural::{EarlyStopping, Generation, Network};
use crate::search::seq2seq::{Options, Stopping};

/// The length limit that the user or the model gives.
pub(super) fn stated_limit(settings: &Settings, generation: Option<&Generation>) -> Option<usize> {
    let model = generation.and_then(|generation| generation.max_new_tokens);
    settings.max_length.or(model.map(|most| most.max(settings.min_length.unwrap_or(0))))
}

pub(super) fn options(settings: &Settings, network: Option<&Network>, device: Device) -> Options {
    let generation = network.map(Network::generation);
    let (ours, silent) = (Options::default(), Generation::default());
    let model = generation.unwrap_or(&silent);
    let n_best = settings.n_best.unwrap_or(ours.n_best);
    let min_length = settings.min_length.unwrap_or(model.min_new_tokens.min(settings.max_length.unwrap_or(usize::MAX)));
    let stopping = model.early_stopping.map(|early| match early {
        EarlyStopping::Always => Stopping::Full,
        EarlyStopping::Heuristic => Stopping::Heuristic,
        EarlyStopping::Never => Stopping::Exact,
    });
    Options {
        beam: settings.beam.unwrap_or(model.beams.unwrap_or(ours.beam).max(n_best)),
        n_best,
        batch_size: settings.batch_size.unwrap_or(if device == Device::Cpu { ours.batch_size } else { 128 }),
        min_length,
        max_length: stated_limit(settings, generation).unwrap_or(ours.max_length.max(min_length)),
        length_penalty: settings.length_penalty.or(model.length_penalty).unwrap_or(ours.length_penalty),
        stopping: settings.stopping.or(stopping).unwrap_or(ours.stopping),
        repetition_penalty: settings.repetition_penalty.or(model.repetition_penalty).unwrap_or(ours.repetition_penalty),
        no_repeat_ngram: settings.no_repeat_ngram.unwrap_or(model.no_repeat_ngram),
        banned: model.banned.clone(),
        banned_first: model.banned_first.clone(),
        force_end: model.force_end,
        renormalise: model.renormalize,
        start: network.map(Network::start_token),
        ..ours
    }
}
