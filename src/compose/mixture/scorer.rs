//! The scorer of a [`Mixture`], whose state is one state of each part.

use std::sync::Arc;

use super::{MAX_PARTS, Mixture, Part};
use crate::base::Result;
use crate::lm::{Context, Info, Rows, Scorer, ScorerOptions, StateId, StateTable, Vector, check_batch};
use crate::text::Token;

/// One part's scorer, and the batch in hand.
struct Runner {
    part: Part,
    weight: f64,
    scorer: Box<dyn Scorer>,
    /// For each place in the batch: the part's state, which a step moves on, and its probability of the token.
    states: Vec<StateId>,
    probabilities: Vec<f64>,
    /// What the part is asked: any number of forms for each place, and whether each one's probability counts.
    places: Vec<(usize, bool)>,
    from: Vec<StateId>,
    tokens: Vec<Token>,
    scores: Vec<f32>,
    next: Vec<StateId>,
    /// The id of the factors that were given last, and the same for the part's own tokens.
    factors: Option<(u64, Arc<Vector>)>,
}

impl Runner {
    fn new(part: &Part, weight: f64, options: &ScorerOptions) -> Result<Self> {
        let scorer = Arc::clone(&part.model).scorer(options)?;
        let (states, probabilities, places, from, tokens, scores, next, factors) = Default::default();
        Ok(Self {
            part: part.clone(),
            weight,
            scorer,
            states,
            probabilities,
            places,
            from,
            tokens,
            scores,
            next,
            factors,
        })
    }

    /// Finds the probabilities of `tokens` if `scoring`, and the states after them if `advancing`. The
    /// forms of a word add up, and the likeliest goes into the history. A missing word goes in as unknown.
    fn run(&mut self, tokens: &[Token], scoring: bool, advancing: bool) -> Result<()> {
        let (unknown, mut has_choice) = (self.part.model.info().unknown, false);
        self.places.clear();
        self.from.clear();
        self.tokens.clear();
        for (place, token) in tokens.iter().enumerate() {
            let forms = self.part.tokens.as_ref().map_or(std::slice::from_ref(token), |tokens| tokens.forms(*token));
            has_choice |= forms.len() > 1;
            self.tokens.extend_from_slice(if forms.is_empty() { unknown.as_slice() } else { forms });
            self.places.resize(self.tokens.len(), (place, !forms.is_empty()));
            self.from.resize(self.tokens.len(), self.states[place]);
        }
        self.scores.resize(self.tokens.len(), 0.0);
        self.next.resize(self.tokens.len(), StateId::default());
        match (scoring || has_choice, advancing) {
            (true, true) => self.scorer.step(&self.from, &self.tokens, &mut self.scores, &mut self.next)?,
            (true, false) => self.scorer.score(&self.from, &self.tokens, &mut self.scores)?,
            (false, _) => self.scorer.advance(&self.from, &self.tokens, &mut self.next)?,
        }
        self.probabilities.clear();
        self.probabilities.resize(tokens.len(), 0.0);
        let mut best = 0.0;
        for (index, (&(place, counts), &score)) in self.places.iter().zip(&self.scores).enumerate() {
            if scoring && counts {
                self.probabilities[place] += f64::from(score).exp();
            }
            if index == 0 || self.places[index - 1].0 != place || score > best {
                (best, self.states[place]) = (score, self.next[index]);
            }
        }
        Ok(())
    }

    fn expect(&mut self, factors: &Vector, out: &mut [f64]) -> Result<()> {
        let Some(tokens) = &self.part.tokens else { return self.scorer.expect(&self.states, factors, out) };
        self.factors.take_if(|(id, _)| *id != factors.id());
        let own = || Vector::dense(tokens.ours.iter().map(|&ours| factors.values()[ours as usize]).collect());
        self.scorer.expect(&self.states, &self.factors.get_or_insert_with(|| (factors.id(), own())).1, out)
    }
}

pub struct MixtureScorer {
    runners: Vec<Runner>,
    states: StateTable<[StateId; MAX_PARTS]>,
    width: usize,
    info: Info,
}

impl MixtureScorer {
    pub fn new(mixture: &Mixture, options: &ScorerOptions) -> Result<Self> {
        let runners =
            mixture.parts.iter().zip(&mixture.weights).map(|(part, &weight)| Runner::new(part, weight, options));
        let (width, info) = (mixture.info.vocabulary().len(), mixture.info.clone());
        Ok(Self { runners: runners.collect::<Result<_>>()?, states: StateTable::default(), width, info })
    }

    /// Appends each part's probability of each known token of `sentence`, and of its end.
    pub fn add_probabilities(&mut self, sentence: &[Token], out: &mut Vec<f64>) -> Result<()> {
        let mut from = vec![self.start(&Context::default())?; sentence.len() + 1];
        for (place, &token) in sentence.iter().enumerate() {
            self.advance(&[from[place]], &[token], &mut from[place + 1..][..1])?;
        }
        let tokens = [sentence, &[self.info.end]].concat();
        self.score(&from, &tokens, &mut vec![0.0; tokens.len()])?;
        for place in
            (0..tokens.len()).filter(|&place| tokens[place] == self.info.end || !self.info.is_unknown(tokens[place]))
        {
            out.extend(self.runners.iter().map(|runner| runner.probabilities[place]));
        }
        self.retain(&[])
    }

    /// Gives each part its own ids for `from`.
    fn split(&mut self, from: &[StateId]) -> Result<()> {
        self.runners.iter_mut().for_each(|runner| runner.states.clear());
        for &id in from {
            self.runners.iter_mut().zip(self.states.get(id)?).for_each(|(runner, &own)| runner.states.push(own));
        }
        Ok(())
    }

    /// The id of the parts' states at `place`.
    fn join(&mut self, place: usize) -> StateId {
        let own = |part: usize| self.runners.get(part).map_or(StateId::default(), |runner| runner.states[place]);
        self.states.id(std::array::from_fn(own))
    }

    fn run(
        &mut self,
        from: &[StateId],
        tokens: &[Token],
        out: Option<&mut [f32]>,
        next: Option<&mut [StateId]>,
    ) -> Result<()> {
        let lens = [Some(tokens.len()), out.as_deref().map(<[_]>::len), next.as_deref().map(<[_]>::len)];
        check_batch(from.len(), &lens.map(|len| len.unwrap_or(from.len())), tokens, self.width)?;
        self.split(from)?;
        self.runners.iter_mut().try_for_each(|runner| runner.run(tokens, out.is_some(), next.is_some()))?;
        for (place, out) in out.into_iter().flatten().enumerate() {
            *out =
                self.runners.iter().map(|runner| runner.weight * runner.probabilities[place]).sum::<f64>().ln() as f32;
        }
        next.into_iter().flatten().enumerate().for_each(|(place, next)| *next = self.join(place));
        Ok(())
    }
}

impl Scorer for MixtureScorer {
    fn start(&mut self, context: &Context<'_>) -> Result<StateId> {
        for runner in &mut self.runners {
            let opening = Context { prompt: &[], source_of: None, ..*context };
            runner.states = vec![runner.scorer.start(&opening)?];
        }
        let mut state = [self.join(0)];
        context.prompt.iter().try_for_each(|&token| self.advance(&{ state }, &[token], &mut state))?;
        Ok(state[0])
    }

    fn score(&mut self, from: &[StateId], tokens: &[Token], out: &mut [f32]) -> Result<()> {
        self.run(from, tokens, Some(out), None)
    }

    fn advance(&mut self, from: &[StateId], tokens: &[Token], next: &mut [StateId]) -> Result<()> {
        self.run(from, tokens, None, Some(next))
    }

    fn step(&mut self, from: &[StateId], tokens: &[Token], out: &mut [f32], next: &mut [StateId]) -> Result<()> {
        self.run(from, tokens, Some(out), Some(next))
    }

    fn finish(&mut self, from: &[StateId], out: &mut [f32]) -> Result<()> {
        self.score(from, &vec![self.info.end; from.len()], out)
    }

    fn add_rows(&mut self, from: &[StateId], weight: f32, rows: &mut Rows) -> Result<()> {
        rows.check_shape(from.len(), self.width)?;
        if weight == 0.0 {
            return Ok(());
        }
        self.split(from)?;
        let mut theirs = Vec::new();
        for runner in &mut self.runners {
            let mut own = Rows::new(from.len(), runner.part.model.info().vocabulary().len());
            runner.scorer.add_rows(&runner.states, 1.0, &mut own)?;
            theirs.push(own);
        }
        for (row, out) in rows.dense_mut()?.chunks_exact_mut(self.width).enumerate() {
            let mut sums = vec![0.0; self.width];
            for (runner, own) in self.runners.iter().zip(&theirs) {
                runner.part.add_probabilities(&own.to_vec(row), runner.weight, &mut sums);
            }
            out.iter_mut().zip(sums).for_each(|(out, sum)| *out += weight * sum.ln() as f32);
        }
        Ok(())
    }

    fn expect(&mut self, from: &[StateId], factors: &Vector, out: &mut [f64]) -> Result<()> {
        check_batch(from.len(), &[out.len()], &[], 0)?;
        check_batch(self.width, &[factors.values().len()], &[], 0)?;
        self.split(from)?;
        out.fill(0.0);
        let mut own = vec![0.0; from.len()];
        for runner in &mut self.runners {
            runner.expect(factors, &mut own)?;
            out.iter_mut().zip(&own).for_each(|(sum, own)| *sum += runner.weight * own);
        }
        Ok(())
    }

    fn prepare(&mut self, from: &[StateId]) -> Result<()> {
        self.split(from)?;
        self.runners.iter_mut().try_for_each(|runner| runner.scorer.prepare(&runner.states))
    }

    fn retain(&mut self, live: &[StateId]) -> Result<()> {
        self.split(live)?;
        self.runners.iter_mut().try_for_each(|runner| runner.scorer.retain(&runner.states))?;
        self.states.retain(live)
    }
}
