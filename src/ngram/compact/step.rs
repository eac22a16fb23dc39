//! Steps of a model whose states hold all their contexts. A step is cut into stages, each of which asks for the
//! memory that the next one reads, so the waits of one step's searches overlap, and so do those of a batch's steps.

use super::{Block, Compact, Unigram};
use crate::base::prefetch;
use crate::ngram::{State, UNKNOWN};
use crate::text::Token;

/// The contexts of two words or more that a state can hold.
const LONGER: usize = 4;
/// The steps in flight in a batch.
const BATCH: usize = 16;

/// A state, unpacked.
#[derive(Clone, Copy, Default)]
pub(super) struct History {
    /// The last word, unless no context matters.
    pub word: Option<Token>,
    /// The context of the last two words, of the last three, and so on; zero for one that does not matter.
    pub contexts: [u64; LONGER],
}

impl From<&State> for History {
    /// The slots are the word + 1, the low 32 bits of each context, and the next 8 bits of each.
    #[inline(always)]
    fn from(State { slots }: &State) -> Self {
        let highs = slots[1 + LONGER].to_le_bytes();
        let contexts = std::array::from_fn(|index| u64::from(highs[index]) << 32 | u64::from(slots[1 + index]));
        Self { word: slots[0].checked_sub(1), contexts }
    }
}

/// A step under way.
#[derive(Clone, Copy, Default)]
struct Step {
    from: History,
    token: Token,
    previous: Unigram,
    bigram_block: u32,
    key: u32,
    /// For each context from the shortest, its back-off and the node of the n-gram that was found, or zero.
    backoffs: [f32; 1 + LONGER],
    nodes: [u64; 1 + LONGER],
    /// For each longer context, the block to search.
    blocks: [Block; LONGER],
}

impl Compact {
    /// Whether states have no room for all their contexts.
    #[inline(always)]
    pub fn is_deep(&self) -> bool {
        self.order > LONGER + 2
    }

    #[inline(always)]
    pub(super) fn known(&self, token: Token) -> Token {
        if token < self.words() { token } else { UNKNOWN }
    }

    /// The state of a history that ends in `word`.
    #[inline(always)]
    pub(super) fn state(&self, word: Token, contexts: [u64; LONGER]) -> State {
        let [a, b, c, d] = contexts.map(|context| context as u32);
        let highs = u32::from_le_bytes(contexts.map(|context| (context >> 32) as u8));
        let matters = a | b | c | d | highs != 0 || self.unigram(word).is_context();
        State { slots: [if matters { word.wrapping_add(1) } else { 0 }, a, b, c, d, highs] }
    }

    /// Each context of two words or more that `history` has, with its index.
    #[inline(always)]
    pub(super) fn longer(&self, history: &History) -> impl DoubleEndedIterator<Item = (usize, u64)> + use<> {
        let (contexts, order) = (history.contexts, self.order);
        (0..LONGER).map(move |index| (index, contexts[index])).filter(move |&(index, at)| at != 0 && index + 2 < order)
    }

    #[inline(always)]
    fn ask(&self, position: u64) {
        prefetch(&self.nodes, position / 8);
    }

    /// A block's keys and offsets often reach into a second line.
    #[inline(always)]
    fn ask_for_block(&self, block: Block) {
        self.ask(block.position);
        self.ask(block.position + 24 * u64::from(block.len));
    }

    #[inline(always)]
    fn begin(&self, from: &State, token: Token) -> Step {
        let step = Step { from: from.into(), token: self.known(token), ..Step::default() };
        prefetch(&self.unigrams, step.token);
        step
    }

    #[inline(always)]
    fn locate_bigram(&self, step: &mut Step) {
        step.previous = step.from.word.map(|word| self.unigram(word)).unwrap_or_default();
        step.bigram_block = self.bigram_block_for(&step.previous, step.token);
        self.ask_for_block(self.bigram_block(&step.previous, step.bigram_block));
    }

    #[inline(always)]
    fn find_bigram(&self, step: &mut Step) {
        let (key, bigram) = self.key_of(&step.previous, step.bigram_block, step.token);
        (step.key, step.backoffs[0], step.nodes[0]) = (key, step.previous.backoff, bigram.unwrap_or(0));
        self.ask(step.nodes[0]);
        for (index, context) in self.longer(&step.from) {
            let (backoff, list) = self.context(index + 2, context);
            step.backoffs[index + 1] = backoff;
            if bigram.is_some() || self.has_gaps {
                step.blocks[index] = self.block_for(list, key);
                self.ask_for_block(step.blocks[index]);
            }
        }
    }

    #[inline(always)]
    fn find_longer(&self, step: &mut Step) {
        for (index, &block) in step.blocks.iter().enumerate() {
            if let Some((_, node)) = self.find(index + 3, block, step.key) {
                step.nodes[index + 1] = node;
                self.ask(node);
            }
        }
    }

    /// Goes from the shortest context to the longest, keeping the last listed score and the back-offs since.
    #[inline(always)]
    fn finish(&self, step: &Step) -> (f32, State) {
        let (mut score, mut contexts) = (self.unigram(step.token).score, [0; LONGER + 1]);
        for (index, (&node, backoff)) in step.nodes.iter().zip(step.backoffs).enumerate() {
            if node == 0 {
                score += backoff;
            } else {
                (score, contexts[index]) = self.node(index + 2, node);
            }
        }
        (score, self.state(step.token, std::array::from_fn(|index| contexts[index])))
    }

    /// The score of `token` after `from`, and the state that follows.
    #[inline(never)]
    pub fn step(&self, from: &State, token: Token) -> (f32, State) {
        if self.is_deep() {
            return self.step_deep(from, self.known(token));
        }
        let mut step = self.begin(from, token);
        self.locate_bigram(&mut step);
        self.find_bigram(&mut step);
        self.find_longer(&mut step);
        self.finish(&step)
    }

    /// [`Self::step`] for each pair of `from` and `tokens`. The slices are equally long, and the model is not deep.
    pub fn step_batch(&self, from: &[State], tokens: &[Token], scores: &mut [f32], next: &mut [State]) {
        let mut outputs = scores.iter_mut().zip(next);
        let mut steps = [Step::default(); BATCH];
        for (from, tokens) in from.chunks(BATCH).zip(tokens.chunks(BATCH)) {
            let steps = &mut steps[..from.len()];
            for (step, (from, &token)) in steps.iter_mut().zip(from.iter().zip(tokens)) {
                *step = self.begin(from, token);
                prefetch(&self.unigrams, step.from.word.unwrap_or(0));
                step.from.contexts.into_iter().for_each(|context| self.ask(context));
            }
            steps.iter_mut().for_each(|step| self.locate_bigram(step));
            steps.iter_mut().for_each(|step| self.find_bigram(step));
            steps.iter_mut().for_each(|step| self.find_longer(step));
            steps.iter().zip(&mut outputs).for_each(|(step, (score, next))| (*score, *next) = self.finish(step));
        }
    }
}
