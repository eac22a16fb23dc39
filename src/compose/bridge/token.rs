//! A model under other token numbers: each of our tokens is one of the model's, found by name.

use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};

use super::habits::fold;
use super::renumber::Renumbering;
use super::{WordCosts, real_words, unigrams};
use crate::base::{Error, Result};
use crate::lm::{Context, Info, Model, Rows, Scorer, ScorerOptions, StateId, check_batch};
use crate::text::{Token, Tokenizer};

/// What character models call the space between words.
const SEPARATORS: [&str; 6] = ["|", "▁", "<space>", "<sp>", "_", " "];
/// A model is over the tokens if they hold this share of its unigram probability. A word model shares
/// its commonest words with bare subwords too, but not nearly all.
const LEAST_SHARED: f32 = 0.9;
/// The least share of a list of words that a model must know.
const LEAST_KNOWN: f32 = 0.05;
/// The surprisal of one letter of an unknown word.
const LETTER_COST: f32 = 3.0;

/// What one of our tokens is to the model.
#[derive(Clone, Copy)]
pub(super) struct Target {
    /// The model's token; `None` leaves the state as it is.
    pub token: Option<Token>,
    /// Added to the model's score.
    pub offset: f32,
}

const FREE: Target = Target { token: None, offset: 0.0 };

/// A model over tokens that another model has under the same names, in either letter case.
#[derive(Clone)]
pub struct TokenBridge {
    info: Info,
    lm: Arc<dyn Model>,
    targets: Arc<[Target]>,
    renumbering: Arc<OnceLock<Renumbering>>,
}

fn folded(word: &str) -> String {
    let mut out = String::with_capacity(word.len());
    word.chars().for_each(|c| fold(c, |part| out.push(part)));
    out
}

/// The model's token for each of the tokenizer's names: the same, or else the likeliest in another case.
fn namesakes(lm: &Info, unigrams: &[f32], tokenizer: &dyn Tokenizer) -> Vec<Option<Token>> {
    let mut found: Vec<_> = tokenizer.vocabulary().iter().map(|name| lm.vocabulary().token(name)).collect();
    if found.contains(&None) {
        let mut any_case = HashMap::default();
        for (token, word) in real_words(lm) {
            let best = any_case.entry(folded(word)).or_insert(token);
            if unigrams[token as usize] > unigrams[*best as usize] {
                *best = token;
            }
        }
        for (found, name) in found.iter_mut().zip(tokenizer.vocabulary().iter()).filter(|(found, _)| found.is_none()) {
            *found = any_case.get(&folded(&String::from_utf8_lossy(name))).copied();
        }
    }
    found
}

fn spelling(tokenizer: &dyn Tokenizer, token: Token) -> String {
    let mut bytes = Vec::new();
    tokenizer.spell(token, &mut bytes);
    String::from_utf8_lossy(&bytes).into_owned()
}

impl TokenBridge {
    /// The bridge for a model whose words are the pieces of `tokenizer`, such as a character n-gram;
    /// `None` if they are not. `end` is the tokenizer's token that ends a sentence.
    pub fn matching(lm: &Arc<dyn Model>, tokenizer: Arc<dyn Tokenizer>, end: Token) -> Result<Option<Self>> {
        let (info, width) = (lm.info(), tokenizer.vocabulary().len());
        if end as usize >= width || info.vocabulary().len() > 8 * width + 256 {
            return Ok(None);
        }
        let names: HashSet<String> =
            tokenizer.vocabulary().iter().map(|name| folded(&String::from_utf8_lossy(name))).collect();
        let unigrams = unigrams(lm)?;
        let (mut shared, mut all) = (0.0, 0.0);
        for (token, word) in real_words(info) {
            let weight = unigrams[token as usize].exp();
            all += weight;
            if names.contains(&folded(word)) || SEPARATORS.contains(&word) {
                shared += weight;
            }
        }
        if shared <= LEAST_SHARED * all {
            return Ok(None);
        }
        let separator = SEPARATORS.iter().find_map(|name| info.vocabulary().token(name.as_bytes()));
        let targets = (0..).zip(namesakes(info, &unigrams, &*tokenizer)).map(|(token, namesake)| {
            match (spelling(&*tokenizer, token).as_str(), namesake.or(info.unknown)) {
                ("", _) => FREE,
                (" ", _) => Target { token: namesake.or(separator), offset: 0.0 },
                (_, None) => Target { token: None, offset: -WordCosts::default().unknown_penalty },
                (_, token) => Target { token, offset: 0.0 },
            }
        });
        Ok(Some(Self::new(lm, Arc::clone(&tokenizer), end, targets.collect())))
    }

    /// The bridge from a word model to another list of words, such as a lexicon's. Words that the model
    /// lacks score as its unknown word, at `costs`. It fails if the model knows almost none of them.
    pub fn over_words(lm: &Arc<dyn Model>, words: Arc<dyn Tokenizer>, end: Token, costs: &WordCosts) -> Result<Self> {
        check_batch(0, &[], &[end], words.vocabulary().len())?;
        costs.check()?;
        let unigrams = unigrams(lm)?;
        let namesakes = namesakes(lm.info(), &unigrams, &*words);
        let known = (0..).zip(&namesakes).filter(|&(word, namesake)| word != end && namesake.is_some()).count();
        let comparable = (namesakes.len() - 1).min(real_words(lm.info()).count());
        if known as f32 <= LEAST_KNOWN * comparable as f32 {
            return Err(Error::bad_input(format!(
                "the language model shares almost no spelling with the lexicon: it knows {known} of its {} words; \
                 use a model of the same language and script",
                namesakes.len() - 1
            )));
        }
        let unknown = lm.info().unknown.filter(|&token| unigrams[token as usize].is_finite());
        let penalty = costs.unknown_penalty + unknown.map_or(0.0, |token| unigrams[token as usize]);
        let targets = (0..).zip(namesakes).map(|(word, token)| match token {
            Some(_) => Target { token, offset: costs.word_bonus },
            None => {
                // Being listed vouches for most of a word's spelling.
                let letters = spelling(&*words, word).trim().chars().count().min(3) as f32;
                Target {
                    token: unknown,
                    offset: costs.word_bonus - penalty - costs.spelling_weight * LETTER_COST * letters,
                }
            }
        });
        Ok(Self::new(lm, Arc::clone(&words), end, targets.collect()))
    }

    fn new(lm: &Arc<dyn Model>, tokenizer: Arc<dyn Tokenizer>, end: Token, mut targets: Vec<Target>) -> Self {
        targets[end as usize] = Target { token: Some(lm.info().end), offset: 0.0 };
        let info = Info { tokenizer, end, unknown: None, normalised: false, context_length: None, ..lm.info().clone() };
        Self { info, lm: Arc::clone(lm), targets: targets.into(), renumbering: Arc::default() }
    }

    /// The same bridge to another model that has the same tokens.
    pub(in crate::compose) fn with_lm(&self, lm: Arc<dyn Model>) -> Self {
        Self { lm, ..self.clone() }
    }
}

impl Model for TokenBridge {
    fn info(&self) -> &Info {
        &self.info
    }

    fn scorer(self: Arc<Self>, options: &ScorerOptions) -> Result<Box<dyn Scorer>> {
        let lm = Arc::clone(&self.lm).scorer(options)?;
        let rows = Rows::default();
        Ok(Box::new(TokenScorer { bridge: self, lm, rows, from: vec![], tokens: vec![], scores: vec![], next: vec![] }))
    }

    fn unigrams(&self) -> Option<Vec<f32>> {
        let unigrams = self.lm.unigrams()?;
        Some(self.targets.iter().map(|target| target.offset + target.pick(&unigrams)).collect())
    }
}

impl Target {
    /// Its value in one of the model's rows.
    pub fn pick(&self, row: &[f32]) -> f32 {
        self.token.map_or(0.0, |token| row[token as usize])
    }
}

/// Its states are the model's own.
struct TokenScorer {
    bridge: Arc<TokenBridge>,
    lm: Box<dyn Scorer>,
    from: Vec<StateId>,
    tokens: Vec<Token>,
    scores: Vec<f32>,
    next: Vec<StateId>,
    rows: Rows,
}

impl TokenScorer {
    /// Collects the pairs that the model has to see.
    fn gather(&mut self, from: &[StateId], tokens: &[Token], others: &[usize]) -> Result<()> {
        check_batch(from.len(), &[tokens.len()], tokens, self.bridge.targets.len())?;
        check_batch(from.len(), others, &[], 0)?;
        self.from.clear();
        self.tokens.clear();
        for (&from, &token) in from.iter().zip(tokens) {
            if let Some(token) = self.bridge.targets[token as usize].token {
                self.from.push(from);
                self.tokens.push(token);
            }
        }
        self.scores.resize(self.from.len(), 0.0);
        self.next.resize(self.from.len(), StateId::default());
        Ok(())
    }

    fn scatter_scores(&self, tokens: &[Token], out: &mut [f32]) {
        let mut scores = self.scores.iter();
        for (&token, out) in tokens.iter().zip(out) {
            let target = self.bridge.targets[token as usize];
            *out = target.offset + target.token.and_then(|_| scores.next()).unwrap_or(&0.0);
        }
    }

    fn scatter_states(&self, from: &[StateId], tokens: &[Token], next: &mut [StateId]) {
        let mut states = self.next.iter();
        for ((from, &token), next) in from.iter().zip(tokens).zip(next) {
            *next = *self.bridge.targets[token as usize].token.and_then(|_| states.next()).unwrap_or(from);
        }
    }
}

impl Scorer for TokenScorer {
    fn start(&mut self, context: &Context<'_>) -> Result<StateId> {
        self.gather(&vec![StateId::default(); context.prompt.len()], context.prompt, &[])?;
        self.lm.start(&Context { prompt: &self.tokens, ..*context })
    }

    fn score(&mut self, from: &[StateId], tokens: &[Token], out: &mut [f32]) -> Result<()> {
        self.gather(from, tokens, &[out.len()])?;
        if self.from.len() < from.len() {
            // Only the model can tell that the states of free tokens are its own.
            self.lm.finish(from, out)?;
        }
        self.lm.score(&self.from, &self.tokens, &mut self.scores)?;
        self.scatter_scores(tokens, out);
        Ok(())
    }

    fn advance(&mut self, from: &[StateId], tokens: &[Token], next: &mut [StateId]) -> Result<()> {
        self.gather(from, tokens, &[next.len()])?;
        self.lm.advance(&self.from, &self.tokens, &mut self.next)?;
        self.scatter_states(from, tokens, next);
        Ok(())
    }

    fn step(&mut self, from: &[StateId], tokens: &[Token], out: &mut [f32], next: &mut [StateId]) -> Result<()> {
        self.gather(from, tokens, &[out.len(), next.len()])?;
        self.lm.step(&self.from, &self.tokens, &mut self.scores, &mut self.next)?;
        self.scatter_scores(tokens, out);
        self.scatter_states(from, tokens, next);
        Ok(())
    }

    fn finish(&mut self, from: &[StateId], out: &mut [f32]) -> Result<()> {
        self.lm.finish(from, out)
    }

    fn add_rows(&mut self, from: &[StateId], weight: f32, rows: &mut Rows) -> Result<()> {
        let targets = &self.bridge.targets;
        rows.check_shape(from.len(), targets.len())?;
        if weight == 0.0 {
            return Ok(());
        }
        let lm = self.bridge.lm.info();
        self.rows.reset(from.len(), lm.vocabulary().len());
        self.lm.add_rows(from, weight, &mut self.rows)?;
        let renumbering = self.bridge.renumbering.get_or_init(|| Renumbering::new(targets, lm.unknown));
        renumbering.add(targets, &self.rows, weight, rows)
    }

    fn prepare(&mut self, from: &[StateId]) -> Result<()> {
        self.lm.prepare(from)
    }

    fn retain(&mut self, live: &[StateId]) -> Result<()> {
        self.lm.retain(live)
    }
}
