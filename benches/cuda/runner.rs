//! Lugha's side of the GPU benchmark. It reads one JSON job a line, and answers each with one line.
//! Models and their scorers stay open between jobs, as they would in a server.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use lugha::base::{Monitor, Precision};
use lugha::engine::score::SentenceScorer;
use lugha::engine::translate::{Request, Settings, Translator};
use lugha::engine::{OpenOptions, open};
use lugha::lm::{Model, ScorerOptions};
use lugha::text::Token;
use serde_json::json;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(serde::Deserialize)]
struct Job {
    model: PathBuf,
    device: String,
    precision: Precision,
    /// With these the sentences are translated; without, they are scored.
    settings: Option<Settings>,
    lm: Option<PathBuf>,
    sentences: Vec<Vec<Token>>,
}

#[derive(Default)]
struct Runner {
    models: HashMap<String, Arc<dyn Model>>,
    scorers: HashMap<String, SentenceScorer>,
    translators: HashMap<String, Translator>,
}

fn cached<T>(cache: &mut HashMap<String, T>, key: String, make: impl FnOnce() -> lugha::Result<T>) -> Result<&mut T> {
    Ok(match cache.entry(key) {
        Entry::Occupied(entry) => entry.into_mut(),
        Entry::Vacant(entry) => entry.insert(make()?),
    })
}

impl Runner {
    fn run(&mut self, job: &Job) -> Result<serde_json::Value> {
        let options =
            OpenOptions { device: job.device.parse()?, precision: Some(job.precision), ..OpenOptions::default() };
        let (name, monitor) = (format!("{:?}", (&job.model, &job.device, job.precision)), Monitor::default());
        let model = Arc::clone(cached(&mut self.models, name.clone(), || open(&job.model, &options))?);
        let Some(settings) = &job.settings else {
            let scorer =
                cached(&mut self.scorers, name, || SentenceScorer::new(&model, &ScorerOptions { threads: 0 }))?;
            let sentences: Vec<&[Token]> = job.sentences.iter().map(Vec::as_slice).collect();
            let started = Instant::now();
            let scores = scorer.score(&sentences)?;
            let totals: Vec<f32> = scores.iter().map(|scores| scores.iter().sum()).collect();
            return Ok(json!({"seconds": started.elapsed().as_secs_f64(), "totals": totals}));
        };
        let translator = cached(&mut self.translators, format!("{name} {:?} {settings:?}", job.lm), || {
            let lm = job.lm.as_ref().map(|path| open(path, &OpenOptions::default())).transpose()?;
            Translator::new(&[model], lm, settings, 0, &monitor)
        })?;
        let requests: Vec<_> = job.sentences.iter().map(|source| Request { source, ..Request::default() }).collect();
        let started = Instant::now();
        let lists = translator.translate_tokens(&requests, &monitor)?;
        let seconds = started.elapsed().as_secs_f64();
        Ok(json!({"seconds": seconds, "translations": lists.iter().map(|list| &list[0]).collect::<Vec<_>>()}))
    }
}

fn main() -> Result<()> {
    let mut runner = Runner::default();
    for line in std::io::stdin().lines() {
        let answer = runner.run(&serde_json::from_str(&line?)?);
        println!("{}", answer.unwrap_or_else(|error| json!({"error": error.to_string()})));
    }
    Ok(())
}
