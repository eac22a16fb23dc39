//! Lugha's side of the GPU benchmark. It reads one JSON job a line, and answers each with one line.
//! Models and their scorers stay open between jobs, as they would in a server.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use lugha::base::{Monitor, Precision};
use lugha::engine::network::{Speech, open_speech};
use lugha::engine::score::SentenceScorer;
use lugha::engine::translate::{Request, Settings, Translator};
use lugha::engine::{OpenOptions, open};
use lugha::lm::{Context, Model, Scorer, ScorerOptions};
use lugha::neural::AcousticRunner;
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
    /// For a speech model, a file of f32 numbers: a window of samples or of log-mel frames for each sentence.
    audio: Option<PathBuf>,
    sentences: Vec<Vec<Token>>,
}

enum Listener {
    Whisper(Box<dyn Scorer>),
    Ctc(AcousticRunner),
}

impl Listener {
    fn open(path: &Path, options: &OpenOptions) -> lugha::Result<Self> {
        Ok(match open_speech(path, None, options)? {
            Speech::Whisper(network) => Self::Whisper(network.scorer(&ScorerOptions { threads: 0 })?),
            Speech::Ctc(model) => Self::Ctc(model.runner(0)?),
        })
    }

    /// Each window's logits or, from Whisper, the score of each token after the first of its sentence, a step at a time.
    fn hear(&mut self, windows: &[&[f32]], sentences: &[Vec<Token>]) -> lugha::Result<Vec<Vec<f32>>> {
        let scorer = match self {
            Self::Ctc(runner) => return runner.emit(windows),
            Self::Whisper(scorer) => scorer,
        };
        let start = |(frames, tokens): (&&[f32], &Vec<Token>)| {
            scorer.start(&Context { prompt: &tokens[..1], frames, ..Context::default() })
        };
        let mut states = windows.iter().zip(sentences).map(start).collect::<lugha::Result<Vec<_>>>()?;
        let (mut results, mut scores) = (vec![Vec::new(); windows.len()], vec![0.0; windows.len()]);
        for step in 1..sentences[0].len() {
            let tokens: Vec<Token> = sentences.iter().map(|tokens| tokens[step]).collect();
            scorer.step(&states.clone(), &tokens, &mut scores, &mut states)?;
            results.iter_mut().zip(&scores).for_each(|(results, &score)| results.push(score));
        }
        scorer.retain(&[]).map(|()| results)
    }
}

#[derive(Default)]
struct Runner {
    models: HashMap<String, Arc<dyn Model>>,
    scorers: HashMap<String, SentenceScorer>,
    translators: HashMap<String, Translator>,
    listeners: HashMap<String, Listener>,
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
        if let Some(audio) = &job.audio {
            let listener = cached(&mut self.listeners, name, || Listener::open(&job.model, &options))?;
            let numbers: Vec<f32> = bytemuck::pod_collect_to_vec(&std::fs::read(audio)?);
            let (windows, started): (Vec<_>, _) =
                (numbers.chunks(numbers.len() / job.sentences.len()).collect(), Instant::now());
            let results = listener.hear(&windows, &job.sentences)?;
            return Ok(json!({"seconds": started.elapsed().as_secs_f64(), "results": results}));
        }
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
