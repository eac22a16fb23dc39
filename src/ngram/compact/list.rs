//! Listing the compact layout: one context's successors, or everything as sorted tables.

use super::Compact;
use super::step::History;
use crate::base::{Error, Monitor, Result};
use crate::ngram::State;
use crate::ngram::tables::Table;
use crate::text::Token;

/// A context of one word or more.
#[derive(Clone, Copy)]
struct Context {
    len: usize,
    last: Token,
    /// Unused for one word.
    position: u64,
}

impl Compact {
    /// The longest context of `state`; `None` for the empty one.
    fn longest(&self, state: &State) -> Option<Context> {
        if self.is_deep() {
            return self.deepest(state).map(|deep| Context { len: deep.len, last: deep.last, position: deep.position });
        }
        let history = History::from(state);
        let (len, position) = self.longer(&history).next_back().map_or((1, 0), |(index, at)| (index + 2, at));
        history.word.filter(|_| self.order > 1).map(|last| Context { len, last, position })
    }

    fn backoff(&self, Context { len, last, position }: Context) -> f32 {
        if len == 1 { self.unigram(last).backoff } else { self.context(len, position).0 }
    }

    /// The back-off of the longest context of `state`, and the state without it.
    pub fn back_off(&self, state: &State) -> Option<(f32, State)> {
        let context = self.longest(state)?;
        let shorter = if context.len == 1 {
            State::default()
        } else if self.is_deep() {
            self.suffixes(self.deepest(state)?).next().map(State::from).unwrap_or_default()
        } else {
            let mut contexts = History::from(state).contexts;
            contexts[context.len - 2..].fill(0);
            self.state(context.last, contexts)
        };
        Some((self.backoff(context), shorter))
    }

    /// Calls `visit` with each word listed after the longest context of `state`, and its score.
    pub fn successors(&self, state: &State, mut visit: impl FnMut(Token, f32)) {
        match self.longest(state) {
            Some(context) => self
                .list(context)
                .filter(|&(token, ..)| token < self.words())
                .for_each(|(token, score, _)| visit(token, score)),
            None => self.unigrams.iter().zip(0..).for_each(|(unigram, token)| visit(token, unigram.score)),
        }
    }

    /// The word, score and context of each successor of `context`, in the order of their keys.
    fn list(&self, Context { len, last, position }: Context) -> impl Iterator<Item = (Token, f32, u64)> {
        let last = self.unigram(last);
        let list = (len > 1).then(|| self.context(len, position).1);
        (0..list.map_or(last.bigrams, |list| list.len)).map(move |index| {
            let (token, node) = match list.map(|list| self.successor(len + 1, list, index)) {
                Some((key, node)) => (self.token_of(&last, key), node),
                None => self.bigram(&last, index),
            };
            let (score, context) = self.node(len + 1, node);
            (token, score, context)
        })
    }

    /// The n-grams, of which there are `counts`, with their values as they were rounded.
    pub fn tables(&self, counts: &[u64], monitor: &Monitor) -> Result<Vec<Table>> {
        let damaged = || Error::bad_input("the model file is damaged: its n-grams do not match their counts");
        let tables = counts.iter().zip(1..).map(|(&count, order)| Table::zeroed(count as usize, order == self.order));
        let mut tables = tables.collect::<Result<Vec<_>>>()?;
        let mut lens = vec![0; self.order];
        // Depth first, which meets the n-grams of each order in sorted order.
        let mut stack = Vec::new();
        for (unigram, token) in self.unigrams.iter().zip(0..) {
            if token % 256 == 0 {
                monitor.progress("listing", token.into(), Some(counts[0]))?;
            }
            stack.push((unigram.score, Context { len: 1, last: token, position: 0 }));
            while let Some((score, context)) = stack.pop() {
                let (table, index) = (&mut tables[context.len - 1], lens[context.len - 1]);
                if index == table.len() || context.last >= self.words() {
                    return Err(damaged());
                }
                (table.words[index], table.scores[index]) = (context.last, score);
                lens[context.len - 1] += 1;
                if context.len == self.order {
                    continue;
                }
                let first = stack.len();
                if context.len == 1 || context.position != 0 {
                    table.backoffs[index] = self.backoff(context);
                    let len = context.len + 1;
                    stack.extend(
                        self.list(context).map(|(last, score, position)| (score, Context { len, last, position })),
                    );
                }
                stack[first..].sort_unstable_by_key(|(_, context)| std::cmp::Reverse(context.last));
                table.starts[index + 1] = (lens[context.len] + stack.len() - first) as u32;
            }
        }
        if lens.iter().zip(&tables).any(|(&len, table)| len != table.len()) { Err(damaged()) } else { Ok(tables) }
    }
}
