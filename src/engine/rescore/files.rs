//! Rescoring whole files, a few utterances at a time.

use std::collections::HashSet;
use std::path::Path;

use super::{Files, Rescored, Rescorer, Utterance, output};
use crate::base::{Monitor, Result};

/// The utterances that are read at a time, for each thread.
const BATCH: usize = 4;

impl Rescorer {
    /// Hands the `n_best` sentences of each utterance in `files` to `take`, in order. The rescored `lattices` are written
    /// too if a place is named: a file for Kaldi's, which is text if they were, or a folder for SLF.
    pub fn rescore_each(
        &self,
        files: Files,
        n_best: usize,
        lattices: Option<&Path>,
        monitor: &Monitor,
        mut take: impl FnMut(Rescored) -> Result<()>,
    ) -> Result<()> {
        Self::check_n_best(n_best)?;
        let (inputs, threads) = (files.paths()?, self.pool()?);
        let mut utterances = files.read(monitor)?.peekable();
        let kind = match utterances.peek() {
            Some(Ok(first)) => output::Kind::of(first).map(|kind| (kind, first.id.clone())),
            Some(Err(error)) => return Err(error.clone()),
            None => None,
        };
        let work = |utterance: Result<Utterance>| -> Result<_> {
            let utterance = utterance?;
            let (weights, named) = (self.weights(&utterance), |error: crate::Error| error.at(&utterance.id));
            let choices = self.score(&utterance, &weights, monitor).map_err(named)?;
            let (rescored, best) = self.rank(&utterance, &choices, n_best, &weights).map_err(named)?;
            Ok((rescored, best, lattices.map(|_| (utterance, choices, weights))))
        };
        let (mut words, mut unknown, mut count, mut ids, mut repeated) = (0, 0, 0, HashSet::new(), None);
        output::write(lattices, kind, &inputs, |write| {
            while utterances.peek().is_some() {
                for outcome in threads.map(utterances.by_ref().take(BATCH * threads.count()).collect(), work) {
                    let (rescored, sums, kept) = outcome?;
                    kept.map_or(Ok(()), |(utterance, choices, weights)| write(&utterance, &choices, &weights))?;
                    let id = &rescored.id;
                    if rescored.hypotheses.is_empty() {
                        monitor.warn(format_args!("{id}: the lattice has no path, or none that the model allows"));
                    }
                    if !ids.insert(id.clone()) && !rescored.is_translation {
                        repeated.get_or_insert_with(|| id.clone());
                    }
                    (words, unknown, count) =
                        (words + u64::from(sums.words), unknown + u64::from(sums.unknown), count + 1);
                    take(rescored)?;
                }
                monitor.progress("rescoring", count, None)?;
            }
            Ok(())
        })?;
        if let Some(id) = repeated {
            monitor.warn(format_args!("some utterances came more than once, such as {id}"));
        }
        if 2 * unknown > words {
            monitor
                .warn(format_args!("the model lacks {unknown} of the {words} words chosen; is it of this language?"));
        }
        Ok(())
    }

    /// All that [`Self::rescore_each`] hands over.
    pub fn rescore_files(
        &self,
        files: Files,
        n_best: usize,
        lattices: Option<&Path>,
        monitor: &Monitor,
    ) -> Result<Vec<Rescored>> {
        let mut all = Vec::new();
        let keep = |rescored| {
            all.push(rescored);
            Ok(())
        };
        self.rescore_each(files, n_best, lattices, monitor, keep).map(|()| all)
    }
}
