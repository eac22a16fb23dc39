//! Times Lugha's CTC decoder on one thread, for `compare.py`, and prints one JSON object.
//!
//! Arguments: `map|copy|stream TOKENS LM FOLDER [SETTINGS]`. `map` and `copy` are load modes, and time two
//! passes over the folder. `stream` feeds it round and round as one utterance of an hour.

use std::path::{Path, PathBuf};
use std::time::Instant;

use lugha::Result;
use lugha::base::{LoadMode, Monitor};
use lugha::engine::decode::{Decoder, Settings, Word, find_recordings};
use lugha::engine::emissions::Emissions;
use lugha::engine::{OpenOptions, open};
use lugha::lm::ScorerOptions;
use lugha::text::alphabet::{Alphabet, AlphabetOptions};
use serde_json::{Value, json};

const HOUR: usize = 50 * 3600;

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    Ok((work()?, start.elapsed().as_secs_f64()))
}

/// Memory that no file backs, where the system tells.
fn private_kibibytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?.split_whitespace().next()?.parse().ok()
}

/// Streams an hour in chunks of `frames`. Returns the number of words, a hash of them and of their times,
/// and the memory in use after each ten minutes.
fn stream_an_hour(decoder: &Decoder, values: &[f32], frames: usize) -> Result<Value> {
    let columns = decoder.alphabet().len();
    let mut stream = decoder.stream(&ScorerOptions::default())?;
    let (mut count, mut hash, mut fed, mut memory) = (0, xxhash_rust::xxh3::Xxh3::new(), 0, Vec::new());
    let mut hear = |words: Vec<Word>| {
        count += words.len();
        words.iter().for_each(|word| hash.update(format!("{word:?}").as_bytes()));
    };
    for chunk in values.chunks(frames * columns).cycle() {
        let chunk = &chunk[..chunk.len().min((HOUR - fed) * columns)];
        stream.push(chunk, columns)?;
        hear(stream.take_stable()?);
        fed += chunk.len() / columns;
        if fed * 6 / HOUR > memory.len() {
            memory.push(private_kibibytes());
        }
        if fed == HOUR {
            break;
        }
    }
    hear(stream.finish()?.swap_remove(0).words);
    Ok(json!({"chunk": frames, "words": count, "hash": hash.digest(), "memory": memory}))
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let [mode, tokens, lm, folder, settings @ ..] = &arguments[..] else {
        println!("run benches/ctc/run");
        return Ok(());
    };
    let (monitor, recordings) = (Monitor::default(), find_recordings(&[PathBuf::from(folder)])?);
    let emissions: Vec<_> =
        recordings.iter().map(|recording| Emissions::open(&recording.path)).collect::<Result<_>>()?;
    let utterances: Vec<&[f32]> = emissions.iter().map(|emissions| &emissions.values[..]).collect();
    let settings = settings.first().map_or_else(|| Ok(Settings::default()), |path| Settings::read(Path::new(path)))?;
    let alphabet = Alphabet::open(Path::new(tokens), &AlphabetOptions::default())?;
    let (columns, load_mode) = (alphabet.len(), if mode == "copy" { LoadMode::Copy } else { LoadMode::Map });
    let (decoder, setup) = timed(|| {
        let lm = open(Path::new(lm), &OpenOptions { load_mode, ..OpenOptions::default() })?;
        Decoder::new(alphabet, &[lm], None, &settings, &monitor)
    })?;
    if mode == "stream" {
        let values = utterances.concat();
        let runs = [1, 17, 3000].into_iter().map(|frames| stream_an_hour(&decoder, &values, frames));
        println!("{}", Value::Array(runs.collect::<Result<_>>()?));
        return Ok(());
    }
    let (results, first) = timed(|| decoder.decode_batch(&utterances, columns, 1, &monitor))?;
    let (_, second) = timed(|| decoder.decode_batch(&utterances, columns, 1, &monitor))?;
    let texts: Vec<&str> = results.iter().map(|hypotheses| &*hypotheses[0].text).collect();
    println!("{}", json!({"setup": setup, "first": first, "second": second, "texts": texts}));
    Ok(())
}
