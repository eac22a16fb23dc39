//! A model whose every history has its own pseudo-random row, and which watches how it is used.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use lugha::base::Device;
use lugha::lm::{Candidate, Context, Info, Model, Rows, Scorer, ScorerOptions, StateId, check_batch};
use lugha::text::alphabet::{Alphabet, AlphabetOptions, Blank};
use lugha::text::{Token, Tokenizer};
use lugha::{Error, Result};

pub const END: Token = 0;

/// The end token, and then `names`.
pub fn alphabet(names: &str) -> Arc<dyn Tokenizer> {
    let names: Vec<&str> = ["</s>"].into_iter().chain(names.split(' ')).collect();
    Arc::new(Alphabet::new(&names, &AlphabetOptions { blank: Some(Blank::Index(END)), ..Default::default() }).unwrap())
}

type RowFn = dyn Fn(&[Token], &[Token]) -> Vec<f32> + Send + Sync;

pub struct Toy {
    pub info: Info,
    row: Box<RowFn>,
    row_limit: usize,
    pub calls: Mutex<Vec<&'static str>>,
    pub most_states: AtomicUsize,
}

impl Toy {
    /// A model whose row after a source and a history is what `row` says.
    pub fn with_rows(
        tokenizer: Arc<dyn Tokenizer>,
        row: impl Fn(&[Token], &[Token]) -> Vec<f32> + Send + Sync + 'static,
    ) -> Self {
        let unknown = tokenizer.vocabulary().token(b"<unk>");
        let (normalised, device) = (false, Device::Cpu);
        let info = Info { tokenizer, end: END, unknown, normalised, context_length: None, max_length: None, device };
        Self { info, row: Box::new(row), row_limit: usize::MAX, calls: Mutex::default(), most_states: 0.into() }
    }

    pub fn random(tokenizer: Arc<dyn Tokenizer>, seed: u64) -> Self {
        let width = tokenizer.vocabulary().len();
        let mut toy = Self::with_rows(tokenizer, move |source, history| {
            let mix = |hash: u64, &token: &Token| fastrand::Rng::with_seed(hash ^ u64::from(token) << 32).u64(..);
            let mut random = fastrand::Rng::with_seed(source.iter().chain(&[999]).chain(history).fold(seed, mix));
            let logits: Vec<f32> = (0..width).map(|_| 4.0 * random.f32()).collect();
            let sum = logits.iter().map(|logit| logit.exp()).sum::<f32>().ln();
            logits.iter().map(|logit| logit - sum).collect()
        });
        toy.info.normalised = true;
        toy
    }

    /// Makes `best` run out of memory on more rows than `row_limit`.
    pub fn limited_to(self, row_limit: usize) -> Self {
        Self { row_limit, ..self }
    }

    pub fn row(&self, source: &[Token], history: &[Token]) -> Vec<f32> {
        assert!(self.info.max_length.is_none_or(|most| history.len() < most), "the model's length was passed");
        (self.row)(source, history)
    }

    /// The score of `tokens`, without an end.
    pub fn total(&self, tokens: &[Token]) -> f32 {
        (0..tokens.len()).map(|at| self.row(&[], &tokens[..at])[tokens[at] as usize]).sum()
    }

    pub fn count(&self, call: &str) -> usize {
        self.calls.lock().unwrap().iter().filter(|&&made| made == call).count()
    }
}

impl Model for Toy {
    fn info(&self) -> &Info {
        &self.info
    }

    fn scorer(self: Arc<Self>, _: &ScorerOptions) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(ToyScorer { toy: self, states: Vec::new(), held: 0 }))
    }
}

/// Never gives out an id twice, so that use of a state that was let go is always seen.
struct ToyScorer {
    toy: Arc<Toy>,
    states: Vec<Option<[Vec<Token>; 2]>>,
    held: usize,
}

impl ToyScorer {
    fn add(&mut self, state: [Vec<Token>; 2]) -> StateId {
        self.states.push(Some(state));
        self.held += 1;
        self.toy.most_states.fetch_max(self.held, Ordering::Relaxed);
        StateId(self.states.len() as u32 - 1)
    }

    fn get(&self, id: StateId) -> Result<&[Vec<Token>; 2]> {
        self.states.get(id.0 as usize).and_then(Option::as_ref).ok_or_else(|| Error::invalid("no such state"))
    }

    fn row(&self, id: StateId) -> Result<Vec<f32>> {
        self.get(id).map(|[source, history]| self.toy.row(source, history))
    }

    fn note(&self, call: &'static str) {
        self.toy.calls.lock().unwrap().push(call);
    }
}

impl Scorer for ToyScorer {
    fn start(&mut self, context: &Context<'_>) -> Result<StateId> {
        Ok(self.add([context.source.to_vec(), context.prompt.to_vec()]))
    }

    fn score(&mut self, from: &[StateId], tokens: &[Token], out: &mut [f32]) -> Result<()> {
        check_batch(from.len(), &[tokens.len(), out.len()], tokens, self.toy.info.vocabulary().len())?;
        self.note("score");
        for index in 0..from.len() {
            out[index] = self.row(from[index])?[tokens[index] as usize];
        }
        Ok(())
    }

    fn advance(&mut self, from: &[StateId], tokens: &[Token], next: &mut [StateId]) -> Result<()> {
        check_batch(from.len(), &[tokens.len(), next.len()], tokens, self.toy.info.vocabulary().len())?;
        for index in 0..from.len() {
            let mut state = self.get(from[index])?.clone();
            state[1].push(tokens[index]);
            next[index] = self.add(state);
        }
        Ok(())
    }

    fn finish(&mut self, from: &[StateId], out: &mut [f32]) -> Result<()> {
        self.score(from, &vec![END; from.len()], out)
    }

    fn add_rows(&mut self, from: &[StateId], weight: f32, rows: &mut Rows) -> Result<()> {
        self.note("add_rows");
        for (index, &id) in from.iter().enumerate().filter(|_| weight != 0.0) {
            (0..).zip(self.row(id)?).for_each(|(token, score)| rows.add_entry(index, token, weight * score));
        }
        Ok(())
    }

    fn prepare(&mut self, _: &[StateId]) -> Result<()> {
        self.note("prepare");
        Ok(())
    }

    fn best(&mut self, from: &[StateId], weight: f32, rows: &mut Rows, k: usize, out: &mut [Candidate]) -> Result<()> {
        self.note("best");
        assert!(rows.dense(0).is_none(), "a device would have to take whole rows");
        if from.len() > self.toy.row_limit {
            return Err(Error::out_of_memory(from.len()));
        }
        self.add_rows(from, weight, rows)?;
        rows.best(k, out)
    }

    fn retain(&mut self, live: &[StateId]) -> Result<()> {
        let mut kept = vec![None; self.states.len()];
        for &id in live {
            kept[id.0 as usize] = Some(self.get(id)?.clone());
        }
        self.held = kept.iter().flatten().count();
        self.states = kept;
        Ok(())
    }
}
