//! Reading all of a KenLM trie: to check it, or to turn it into sorted tables.

use super::header::damaged;
use super::trie::Trie;
use super::{Id, Kenlm, Search, Structure, Values, natural};
use crate::base::{Error, Monitor, Result, Threads, try_filled};
use crate::ngram::arpa::{Records, from_log10, into_tables};
use crate::ngram::parts::collect;
use crate::ngram::tables::Tables;
use crate::ngram::{END, MARKERS, MAX_ORDER, START, UNKNOWN};
use crate::text::{Token, Tokenizer, Vocabulary};

impl Kenlm {
    /// Calls `visit` with the ids and values of every n-gram of `trie`, and fails unless they make a sound trie.
    fn walk(&self, trie: &Trie, monitor: &Monitor, mut visit: impl FnMut(&[Id], Values) -> Result<()>) -> Result<()> {
        let broken = || damaged("its n-grams do not make a trie");
        // The n-gram in hand ends `path`, and `seen` counts each order's records, which must come in turn.
        let (mut path, mut seen, mut stack) = ([0; MAX_ORDER], [0; MAX_ORDER + 1], Vec::new());
        for last in 0..self.ids.len {
            if last % 256 == 0 {
                monitor.progress("listing", last.into(), Some(self.ids.len.into()))?;
            }
            let mut next = Some((last, trie.unigram(last)));
            while let Some((id, (values, longer))) = next.take() {
                let first = MAX_ORDER - 1 - stack.len();
                path[first] = id;
                if values.score.is_nan() || values.backoff.is_nan() || values.backoff == f32::INFINITY {
                    return Err(damaged("a value is not a number"));
                }
                visit(&path[first..], values)?;
                stack.push((longer, 0));
                while next.is_none()
                    && let order = stack.len() + 1
                    && let Some((records, least)) = stack.last_mut()
                {
                    let Some(index) = records.next() else {
                        stack.pop();
                        continue;
                    };
                    let id = trie.id(order, index);
                    if index != seen[order] || !(*least..self.ids.len).contains(&id) {
                        return Err(broken());
                    }
                    (seen[order], *least) = (index + 1, id + 1);
                    next = Some((id, trie.record(order, index)));
                }
            }
        }
        if seen[2..=self.counts.len()] == self.counts[1..] { Ok(()) } else { Err(broken()) }
    }

    /// Checks what can be checked in a file without checksums: the words against their hashes, and a trie's links.
    pub fn verify(&self, monitor: &Monitor) -> Result<()> {
        if self.hashed.is_none() {
            self.ids.verify(&self.vocabulary)?;
        }
        match &self.structure {
            Structure::Probing(_) => Ok(()),
            Structure::Trie(trie) => self.walk(trie, monitor, |_, _| Ok(())),
        }
    }

    /// The n-grams of a trie. Its words are in the order of their hashes; here the likeliest come first, as small
    /// numbers for common words keep the compact layout small.
    pub fn tables(&self, threads: &Threads, monitor: &Monitor) -> Result<Tables> {
        let Structure::Trie(trie) = &self.structure else {
            return Err(Error::unsupported(
                "a KenLM probing file holds only hashes of its n-grams, so it can be queried but not listed; \
                 use the ARPA file that it was built from, or a KenLM trie",
            ));
        };
        self.hashed.as_ref().map_or_else(|| self.ids.verify(&self.vocabulary), |hashed| hashed.check_spellings())?;
        let unigram = |token: Token| trie.unigram(self.ids.id(token)).0;
        let mut ranked = collect(0..self.ids.tokens())?;
        ranked[MARKERS.len()..].sort_by(|&a, &b| unigram(b).score.total_cmp(&unigram(a).score));
        let words: Vec<&[u8]> = ranked.iter().map(|&token| self.vocabulary.word(token)).collect();

        let mut orders: Vec<Records> = (1..=self.counts.len()).map(Records::new).collect();
        let mut push = |tokens: &[Token], Values { score, backoff }| {
            let score = natural(tokens[tokens.len() - 1], score.min(0.0));
            orders[tokens.len() - 1].push(tokens, score, from_log10(backoff.into()))
        };
        let mut tokens_by_id = try_filled(UNKNOWN, self.ids.len as usize)?;
        for (&old, new) in ranked.iter().zip(0..) {
            push(&[new], unigram(old))?;
            if self.ids.id(old) != 0 {
                tokens_by_id[self.ids.id(old) as usize] = new;
            }
        }
        // A marker that the file lacks is the unknown word there, so it gets copies of that word's n-grams.
        let [starts, ends] = [START, END].map(|marker| [Some(UNKNOWN), (self.ids.id(marker) == 0).then_some(marker)]);
        let mut tokens = Vec::new();
        self.walk(trie, monitor, |ids, values| {
            let &[first, .., last] = ids else { return Ok(()) };
            tokens.clear();
            tokens.extend(ids.iter().map(|&id| tokens_by_id[id as usize]));
            let names = |id: Id, aliases| if id == 0 { aliases } else { [Some(tokens_by_id[id as usize]), None] };
            for first in names(first, starts).into_iter().flatten() {
                for last in names(last, ends).into_iter().flatten() {
                    (tokens[0], tokens[ids.len() - 1]) = (first, last);
                    push(&tokens, values)?;
                }
            }
            Ok(())
        })?;
        into_tables(orders, Vocabulary::new(&words)?, threads, monitor)
    }
}
