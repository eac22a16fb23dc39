//! Many utterances at once, across threads.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Decoder, Hypothesis, Stream};
use crate::base::{Error, Monitor, Result, Threads};
use crate::engine::adapt::{Fitted, run_all};
use crate::engine::emissions::Emissions;
use crate::lm::ScorerOptions;

/// Cancellation is noticed after this many frames.
const CHUNK_FRAMES: usize = 256;

/// A file of emissions, and the id of its utterance.
#[derive(Clone, Debug)]
pub struct Recording {
    /// The file's stem, with `_` for white space.
    pub id: String,
    /// The file.
    pub path: PathBuf,
}

/// The name of a file without `.npy` and any ending of compression; `None` if it has no `.npy`.
fn stem(path: &Path) -> Option<String> {
    let name = path.file_name()?.to_string_lossy();
    let lower = name.to_ascii_lowercase();
    let plain = [".gz", ".bz2", ".xz", ".zst"].iter().find_map(|ending| lower.strip_suffix(ending)).unwrap_or(&lower);
    Some(name[..plain.strip_suffix(".npy")?.len()].to_owned())
}

/// The files among `paths`, and the `.npy` files of the folders among them, by name. No id may repeat.
pub fn find_recordings(paths: &[PathBuf]) -> Result<Vec<Recording>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let entries = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut inside: Vec<PathBuf> = entries.map_err(|cause| Error::io(path.display(), &cause))?;
        inside.retain(|file| stem(file).is_some_and(|stem| !stem.starts_with('.')));
        if inside.is_empty() {
            return Err(Error::bad_input("the folder holds no .npy file").at(path.display()));
        }
        inside.sort();
        files.append(&mut inside);
    }
    let mut seen = HashMap::new();
    let record = |path: PathBuf| {
        let id = stem(&path).unwrap_or_else(|| path.file_stem().unwrap_or_default().to_string_lossy().into_owned());
        let id = id.replace(char::is_whitespace, "_");
        match seen.insert(id.clone(), path.clone()) {
            None => Ok(Recording { id, path }),
            Some(other) => Err(Error::bad_input(format!(
                "{} and {} would both have the id {id:?}; rename one, or decode them apart",
                other.display(),
                path.display()
            ))),
        }
    };
    files.into_iter().map(record).collect()
}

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
