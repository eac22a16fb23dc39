//! What every search of one decoder shares: options, the language model, and the moves that tokens make.

use std::sync::Arc;

use super::NONE;
use super::lexicon::{Lexicon, ROOT};
use crate::base::{Error, Result, check_range};
use crate::lm::Model;
use crate::text::Token;
use crate::text::alphabet::Alphabet;

/// The widest beam, and the longest n-best list.
const BEAM_LIMIT: usize = 100_000;

/// How widely to search. Thresholds are natural logarithms, and may be infinite.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The most prefixes that are kept from one frame to the next.
    pub beam: usize,
    /// How far below the best prefix another may fall.
    pub beam_threshold: f32,
    /// How far below a frame's best token another is still tried.
    pub token_threshold: f32,
    /// How many hypotheses to give.
    pub n_best: usize,
    /// The number of frames after which the best prefix's past is fixed, and its rivals are dropped.
    pub max_delay: usize,
}

/// A language model, and how much it counts.
#[derive(Clone)]
pub struct Guide {
    /// A model over the alphabet's tokens, or over [`Lexicon::tokenizer`] if there is a lexicon.
    pub model: Arc<dyn Model>,
    /// Multiplies its scores.
    pub weight: f32,
    /// Added for every word.
    pub word_bonus: f32,
    /// Whether its states never merge, as a transformer's do not. Prefixes are then recombined once their
    /// last few words agree, or the beam would fill with copies that differ only in the distant past.
    pub unbounded: bool,
    /// With a lexicon, a weighted estimate of each word's score, to charge while the word is written.
    pub unigrams: Option<Vec<f32>>,
}

/// One way in which a token extends a prefix.
#[derive(Clone, Copy)]
pub(super) struct Move {
    /// Tells this move from the others out of the same node.
    pub label: u32,
    pub token: Token,
    /// The lexicon's word that it ends, if any.
    pub word: Token,
    /// The token that the language model sees, if any.
    pub scored: Token,
    /// The node that it leads to. Without a lexicon there are two: the root, and inside a word.
    pub node: u32,
    /// Word bonuses and the change in look-ahead.
    pub score: f32,
}

impl Move {
    /// Writes nothing.
    pub const STAY: Self = Self { label: NONE, token: NONE, word: NONE, scored: NONE, node: ROOT, score: 0.0 };
}

/// The fixed part of a search.
pub struct Plan {
    pub(super) alphabet: Alphabet,
    pub(super) lexicon: Option<Lexicon>,
    pub(super) guide: Option<Guide>,
    pub(super) options: Options,
    /// The token that only parts words, if any. Writing it twice is the same as writing it once.
    pub(super) separator: Token,
    /// The blank, and the control tokens, which act like it.
    pub(super) silent: Vec<Token>,
    /// Whether words have spaces between them. If not, every token counts as a word.
    pub(super) spaced: bool,
    /// The thresholds as ratios of probabilities.
    pub(super) beam_floor: f64,
    pub(super) token_floor: f32,
    /// Under an unbounded model: by how many bits each move shifts a prefix's hash of its recent past.
    pub(super) forgetting: Option<u32>,
    /// Without a lexicon: each token's move from the root, and from inside a word.
    open_moves: Vec<[Move; 2]>,
    /// With a lexicon: what has been charged in advance at each node.
    look_ahead: Vec<f32>,
    word_bonus: f32,
}

impl Options {
    /// How many prefixes no threshold may drop. Two often end as one text, with and without a last separator.
    pub(super) fn least_kept(&self) -> usize {
        if self.n_best == 1 { 1 } else { 4 * self.n_best }
    }

    /// Fails unless all are in range.
    pub fn check(&self) -> Result<()> {
        check_range("beam", self.beam, 1..=BEAM_LIMIT)?;
        check_range("n_best", self.n_best, 1..=BEAM_LIMIT)?;
        for (name, threshold) in [("beam_threshold", self.beam_threshold), ("token_threshold", self.token_threshold)] {
            if threshold.is_nan() || threshold < 0.0 {
                return Err(Error::invalid(format!("{name} is {threshold}; it is a distance, so use 0 or more")));
            }
        }
        if self.max_delay == 0 {
            return Err(Error::invalid("max_delay is 0; use at least 1 frame"));
        }
        Ok(())
    }
}

impl Plan {
    /// Plans searches over `alphabet`, held to `lexicon` and steered by `guide` where those are given.
    pub fn new(alphabet: Alphabet, lexicon: Option<Lexicon>, guide: Option<Guide>, options: Options) -> Result<Self> {
        options.check()?;
        if lexicon.as_ref().is_some_and(|lexicon| !lexicon.fits(&alphabet)) {
            return Err(Error::invalid("the lexicon was read with other tokens than the decoder's"));
        }
        let width = lexicon.as_ref().map_or(alphabet.len(), |lexicon| lexicon.end() as usize + 1);
        if let Some(Guide { model, unigrams, .. }) = &guide {
            let theirs = model.info().vocabulary().len();
            if theirs < width || unigrams.as_ref().is_some_and(|unigrams| unigrams.len() < width) {
                return Err(Error::invalid(format!("the search needs scores for {width} tokens, not {theirs}")));
            }
        }
        let tokens = 0..alphabet.len() as Token;
        let mut writes: Vec<bool> = tokens.clone().map(|token| !alphabet.spelling(token).is_empty()).collect();
        lexicon.iter().flat_map(Lexicon::links).for_each(|link| writes[link.token as usize] = true);
        let spaced = lexicon.is_some() || tokens.clone().any(|token| alphabet.spelling(token).contains(&b' '));
        let word_bonus = guide.as_ref().map_or(0.0, |guide| guide.word_bonus);
        let open_move = |token: Token, inside: bool| {
            let (words, inside) =
                alphabet.spelling(token).iter().fold((0.0, inside && spaced), |(words, was), &byte| {
                    (words + f32::from(!was && byte != b' '), byte != b' ')
                });
            Move { label: token, token, word: NONE, scored: token, node: inside.into(), score: words * word_bonus }
        };
        let unigrams = guide.as_ref().and_then(|guide| guide.unigrams.as_deref());
        // About four words: 22 characters or phones, or 8 subwords.
        let forgetting =
            if tokens.clone().any(|t| alphabet.spelling(t).len() > 1 && alphabet.spelling(t).contains(&b' ')) {
                8
            } else {
                3
            };
        Ok(Self {
            forgetting: guide.as_ref().filter(|guide| guide.unbounded).map(|_| forgetting),
            separator: alphabet.separator().unwrap_or(NONE),
            silent: tokens.clone().filter(|&token| !writes[token as usize]).collect(),
            spaced,
            beam_floor: f64::from(-options.beam_threshold).exp(),
            token_floor: (-options.token_threshold).exp(),
            open_moves: tokens.map(|token| [false, true].map(|inside| open_move(token, inside))).collect(),
            look_ahead: lexicon.as_ref().map_or_else(Vec::new, |lexicon| lexicon.look_ahead(unigrams)),
            options: Options { beam: options.beam.max(options.least_kept()), ..options },
            word_bonus,
            alphabet,
            lexicon,
            guide,
        })
    }

    /// Gives `take` every move that `token` makes out of `node`.
    #[inline]
    pub(super) fn moves(&self, node: u32, token: Token, mut take: impl FnMut(Move)) {
        let Some(lexicon) = &self.lexicon else { return take(self.open_moves[token as usize][node as usize]) };
        for (label, link) in lexicon.follow(node, token) {
            let score =
                self.advance(link.to) - self.advance(node) + if link.to == ROOT { self.word_bonus } else { 0.0 };
            take(Move { label, token, word: link.word, scored: link.word, node: link.to, score });
        }
    }

    /// What has been charged in advance for the unfinished word at `node`.
    #[inline]
    pub(super) fn advance(&self, node: u32) -> f32 {
        if self.lexicon.is_none() || node == ROOT { 0.0 } else { self.look_ahead[node as usize] + self.word_bonus }
    }
}
