//! A cache: a model of nothing but the recent tokens, to be mixed with a general one.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;

use crate::base::{Device, Result};
use crate::lm::{Info, Lookup, LookupScorer, Model, Scorer, ScorerOptions};
use crate::text::Token;

/// A token is forgotten after this many half-lives.
const HALF_LIVES_KEPT: f32 = 6.0;
/// After a token that the cache has seen, the share that goes to those that followed it.
const PAIR_SHARE: f32 = 0.6;

/// The latest tokens of a text. Each counts half as much for every `half_life` tokens that follow it.
#[derive(Clone, Debug)]
pub struct Recent {
    /// Newest first.
    tokens: VecDeque<Token>,
    half_life: f32,
}

impl Recent {
    /// No tokens yet. `half_life` must be at least one.
    pub fn new(half_life: f32) -> Self {
        Self { tokens: VecDeque::new(), half_life }
    }

    /// Takes in `tokens`, oldest first.
    pub fn extend(&mut self, tokens: &[Token]) {
        let kept = (HALF_LIVES_KEPT * self.half_life) as usize;
        tokens[tokens.len().saturating_sub(kept)..].iter().for_each(|&token| self.tokens.push_front(token));
        self.tokens.truncate(kept);
    }

    /// Forgets all.
    pub fn clear(&mut self) {
        self.tokens.clear();
    }

    /// The tokens and how much each counts, newest first.
    pub fn weighted(&self) -> impl Iterator<Item = (Token, f32)> {
        let decay = (-self.half_life.recip()).exp2();
        self.tokens.iter().copied().zip(std::iter::successors(Some(1.0), move |weight| Some(weight * decay)))
    }
}

/// The relative frequencies of recent tokens, and of recent pairs. It forbids every other token.
pub struct Cache {
    info: Info,
    total: f32,
    counts: HashMap<Token, f32>,
    pairs: HashMap<(Token, Token), f32>,
    /// For each token, the count of the pairs that it opens.
    openings: HashMap<Token, f32>,
}

impl Cache {
    /// The cache of `recent`, which holds tokens of a model like `info`, with its end token after each
    /// sentence. Unknown words are left out. `None` if that leaves nothing.
    pub fn new(info: &Info, recent: &Recent) -> Option<Self> {
        let is_known = |token: Token| token == info.end || !info.is_unknown(token);
        let info =
            Info { normalised: true, context_length: Some(1), max_length: None, device: Device::Cpu, ..info.clone() };
        let (counts, pairs, openings) = Default::default();
        let mut cache = Self { total: 0.0, counts, pairs, openings, info };
        let earlier = recent.tokens.iter().copied().skip(1).chain([cache.info.end]);
        for ((token, weight), before) in recent.weighted().zip(earlier).filter(|((token, _), _)| is_known(*token)) {
            cache.total += weight;
            *cache.counts.entry(token).or_default() += weight;
            if is_known(before) {
                *cache.pairs.entry((before, token)).or_default() += weight;
                *cache.openings.entry(before).or_default() += weight;
            }
        }
        (cache.total > 0.0).then_some(cache)
    }

    fn after(&self, token: Token) -> Option<Token> {
        self.openings.contains_key(&token).then_some(token)
    }
}

impl Lookup for Cache {
    /// The last token, if it opens a pair.
    type State = Option<Token>;

    fn start(&self, sentence_start: bool) -> Self::State {
        self.after(self.info.end).filter(|_| sentence_start)
    }

    fn step(&self, from: &Self::State, token: Token) -> (f32, Self::State) {
        let Some(count) = self.counts.get(&token) else { return (f32::NEG_INFINITY, None) };
        let alone = count / self.total;
        let paired = from.map_or(alone, |before| {
            self.pairs.get(&(before, token)).map_or(0.0, |count| count / self.openings[&before])
        });
        (((1.0 - PAIR_SHARE) * alone + PAIR_SHARE * paired).ln(), self.after(token))
    }
}

impl Model for Cache {
    fn info(&self) -> &Info {
        &self.info
    }

    fn scorer(self: Arc<Self>, _options: &ScorerOptions) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(LookupScorer::new(self)))
    }

    fn unigrams(&self) -> Option<Vec<f32>> {
        Some((0..self.info.vocabulary().len() as Token).map(|token| self.step(&None, token).0).collect())
    }
}
