//! Many utterances at once, across threads.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Decoder, Hypothesis, Recording, Stream};
use crate::base::{Monitor, Result, Threads};
use crate::engine::adapt::{Fitted, run_all};
use crate::engine::emissions::Emissions;
use crate::lm::ScorerOptions;

/// Cancellation is noticed after this many frames.
const CHUNK_FRAMES: usize = 256;

fn decode_with(stream: &mut Stream, values: &[f32], columns: usize, monitor: &Monitor) -> Result<Vec<Hypothesis>> {
    for chunk in values.chunks(columns.saturating_mul(CHUNK_FRAMES).max(1)) {
        monitor.check()?;
        stream.push(chunk, columns)?;
    }
    stream.finish()
}

impl Decoder {
    /// Decodes `utterances` on `threads` threads (zero means one for each core), as [`Self::decode`] does.
    pub fn decode_batch(
        &self,
        utterances: &[&[f32]],
        columns: usize,
        threads: usize,
        monitor: &Monitor,
    ) -> Result<Vec<Vec<Hypothesis>>> {
        let decode = |stream: &mut Stream, index: usize| {
            let outcome = decode_with(stream, utterances[index], columns, monitor);
            outcome.map_err(|error| error.at(format_args!("utterance {index}")))
        };
        self.spread(utterances.len(), threads, monitor, decode)?.into_iter().collect()
    }

    /// Reads and decodes `recordings`, holding one in memory for each thread. A bad file spoils only its own result.
    pub fn decode_files(
        &self,
        recordings: &[Recording],
        threads: usize,
        monitor: &Monitor,
    ) -> Result<Vec<Result<Vec<Hypothesis>>>> {
        self.spread(recordings.len(), threads, monitor, |stream, index| {
            let path = &recordings[index].path;
            let emissions = self.open_emissions(path)?;
            decode_with(stream, &emissions.values, emissions.columns, monitor).map_err(|error| error.at(path.display()))
        })
    }

    /// Reads a `.npy` file, and checks that its frames fit the tokens.
    pub fn open_emissions(&self, path: &Path) -> Result<Emissions> {
        let emissions = Emissions::open(path)?;
        if emissions.frames > 0 {
            self.alphabet.check_columns(emissions.columns, path.display())?;
        }
        Ok(emissions)
    }

    /// Runs `job` on the numbers below `count` in order, each time as adapted to the results so far.
    fn adapt_through(
        &self,
        count: usize,
        options: &ScorerOptions,
        monitor: &Monitor,
        job: impl Fn(&mut Stream, usize) -> Result<Vec<Hypothesis>>,
    ) -> Result<Vec<Result<Vec<Hypothesis>>>> {
        let (mut fitted, mut results) = (self.fitted.clone(), Vec::new());
        for index in 0..count {
            let search = |now: &mut [Fitted]| job(&mut self.with_fitted(now.to_vec())?.stream(options)?, index);
            results.push(run_all(&mut fitted, search, |found| found[0].text.clone()));
            monitor.progress("decoding", index as u64 + 1, Some(count as u64))?;
        }
        Ok(results)
    }

    /// Runs `job` on the numbers below `count`. Each thread keeps one stream.
    fn spread(
        &self,
        count: usize,
        threads: usize,
        monitor: &Monitor,
        job: impl Fn(&mut Stream, usize) -> Result<Vec<Hypothesis>> + Sync,
    ) -> Result<Vec<Result<Vec<Hypothesis>>>> {
        let threads = Threads::resolve(threads)?;
        if self.learns() {
            return self.adapt_through(count, &ScorerOptions { threads }, monitor, job);
        }
        // Threads that have no utterance go to the networks. A device is kept busy by one search.
        let workers = if self.uses_accelerator() { 1 } else { threads.min(count).max(1) };
        let options = ScorerOptions { threads: threads / workers };
        let (taken, done) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let work = |()| {
            let (mut stream, mut results) = (self.stream(&options)?, Vec::new());
            for index in std::iter::repeat_with(|| taken.fetch_add(1, Ordering::Relaxed)).take_while(|&i| i < count) {
                let result = job(&mut stream, index);
                if result.is_err() {
                    stream.reset()?;
                }
                results.push((index, result));
                monitor.progress("decoding", done.fetch_add(1, Ordering::Relaxed) as u64 + 1, Some(count as u64))?;
            }
            Ok(results)
        };
        let shares = Threads::new(workers)?.map(vec![(); workers], work);
        let mut results: Vec<_> = shares.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        results.sort_unstable_by_key(|&(index, _)| index);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }
}
