//! Builds the compact layout from sorted tables, each of which it reads from front to back; only the bigrams are
//! searched. A job is some blocks of bigrams with all that extends them. Jobs depend only on the tables, so threads
//! do not change the bytes, and only a wave of them is in memory at a time.

use std::ops::Range;

use super::codes::{BLOCK, POSITION_BITS, Sequence, WIDTH_BITS, write_count, write_key};
use super::quantise::{Codebook, Histogram};
use super::{Coding, Compact, Unigram};
use crate::base::{Array, Container, Error, Monitor, Result, Sink, Threads};
use crate::ngram::bits::{BitWriter, width_of};
use crate::ngram::fast;
use crate::ngram::parts::collect;
use crate::ngram::tables::Tables;
use crate::text::Token;

/// The bit that is all of a context's header if it has one successor and its order's usual back-off.
pub const USUAL: u64 = 1;
/// The two bits that are all of a context if it has neither successors nor a back-off.
pub const BARE: u64 = 0b10;
/// The two bits before any other context's back-off and number of successors.
const SPELLED_OUT: u64 = 0b00;

/// The n-grams in a job, unless one block has more.
const JOB: usize = 1 << 16;
const JOBS_PER_WAVE: usize = 16;

/// One order above the first, and its codes.
struct Order<'a> {
    words: &'a [Token],
    scores: &'a [f32],
    backoffs: &'a [f32],
    starts: &'a [u32],
    score_codes: Codebook,
    backoff_codes: Codebook,
}

/// What the lists of one order reuse.
#[derive(Default)]
struct Buffers {
    /// A list's keys, each with the index of its n-gram.
    entries: Vec<(u32, u32)>,
    blocks: BitWriter,
    nodes: BitWriter,
}

/// Writes one job. Its methods take the orders and buffers from that of the n-grams in question up.
struct Encoder<'a> {
    bigram_starts: &'a [u32],
    bigram_words: &'a [Token],
    has_gaps: bool,
}

impl Encoder<'_> {
    /// Writes the n-gram at `index` and all that extends it.
    fn node(&mut self, out: &mut BitWriter, orders: &[Order<'_>], buffers: &mut [Buffers], index: usize) {
        let Order { words, scores, backoffs, starts, score_codes, backoff_codes } = &orders[0];
        out.write(score_codes.code(scores[index]).into(), score_codes.width);
        if orders.len() == 1 {
            return;
        }
        let (successors, code) = (starts[index]..starts[index + 1], backoff_codes.code(backoffs[index]));
        match successors.len() {
            0 if backoffs[index] == 0.0 => out.write(BARE, 2),
            1 if code == backoff_codes.usual => out.write(USUAL, 1),
            len => {
                out.write(SPELLED_OUT | u64::from(code) << 2, 2 + backoff_codes.width);
                write_count(out, len as u32);
            }
        }
        if !successors.is_empty() {
            self.list(out, &orders[1..], buffers, words[index], successors);
        }
    }

    /// Writes `successors`, whose context ends in `previous`.
    fn list(
        &mut self,
        out: &mut BitWriter,
        orders: &[Order<'_>],
        buffers: &mut [Buffers],
        previous: Token,
        successors: Range<u32>,
    ) {
        let (Buffers { entries, blocks, nodes }, deeper) = buffers.split_first_mut().expect("each order has buffers");
        let [first, end] = [previous, previous + 1].map(|word| self.bigram_starts[word as usize] as usize);
        let bigrams = &self.bigram_words[first..end];
        entries.clear();
        entries.extend(successors.map(|index| {
            let token = orders[0].words[index as usize];
            let rank = bigrams.binary_search(&token);
            self.has_gaps |= rank.is_err();
            (rank.unwrap_or(bigrams.len() + token as usize) as u32, index)
        }));
        if self.has_gaps {
            entries.sort_unstable();
        }
        if entries.len() <= BLOCK as usize {
            return self.block(out, orders, (nodes, deeper), entries, 0);
        }
        let mut directory = Vec::new();
        for (index, entries) in entries.chunks(BLOCK as usize).enumerate() {
            let base = if index == 0 { 0 } else { entries[0].0 };
            directory.push([base.into(), blocks.position()]);
            self.block(blocks, orders, (nodes, deeper), entries, base);
        }
        let widths = directory[directory.len() - 1].map(width_of);
        widths.into_iter().for_each(|width| out.write(width.into(), WIDTH_BITS));
        directory[1..]
            .iter()
            .flat_map(|entry| entry.iter().zip(widths))
            .for_each(|(&field, width)| out.write(field, width));
        out.append(blocks);
    }

    /// Writes up to [`BLOCK`] `entries`, with their keys counted from `base`.
    fn block(
        &mut self,
        out: &mut BitWriter,
        orders: &[Order<'_>],
        (nodes, deeper): (&mut BitWriter, &mut [Buffers]),
        entries: &[(u32, u32)],
        base: u32,
    ) {
        if let &[(key, index)] = entries {
            write_key(out, key - base);
            return self.node(out, orders, deeper, index as usize);
        }
        let (mut keys, mut offsets) = ([0; BLOCK as usize], [0; BLOCK as usize]);
        for (lane, &(key, index)) in entries.iter().enumerate() {
            (keys[lane], offsets[lane]) = ((key - base).into(), nodes.position());
            self.node(nodes, orders, deeper, index as usize);
        }
        Sequence::write(out, &keys[..entries.len()]);
        // The nodes of the top order are all of one size.
        if orders.len() > 1 {
            Sequence::write(out, &offsets[1..entries.len()]);
        }
        out.append(nodes);
    }
}

/// What a job gives.
struct Encoded {
    bits: Vec<u64>,
    /// For each block, its first token above its position in `bits`.
    blocks: Vec<u64>,
    has_gaps: bool,
}

/// Writes these `blocks` of bigrams.
fn encode(orders: &[Order<'_>], bigram_starts: &[u32], blocks: Vec<Range<u32>>) -> Encoded {
    let words = orders[0].words;
    let mut encoder = Encoder { bigram_starts, bigram_words: words, has_gaps: false };
    let mut buffers: Vec<Buffers> = orders.iter().map(|_| Buffers::default()).collect();
    let (Buffers { entries, nodes, blocks: out }, deeper) = buffers.split_first_mut().expect("there are bigrams");
    let blocks = blocks.into_iter().map(|bigrams| {
        entries.clear();
        entries.extend(bigrams.map(|index| (words[index as usize], index)));
        let (base, position) = (entries[0].0, out.position());
        encoder.block(out, orders, (nodes, deeper), entries, base);
        u64::from(base) << POSITION_BITS | position
    });
    Encoded { blocks: blocks.collect(), bits: std::mem::take(out).finish(), has_gaps: encoder.has_gaps }
}

/// The blocks of each job in turn.
fn jobs<'a>(orders: &'a [Order<'_>], bigram_starts: &'a [u32]) -> impl Iterator<Item = Vec<Range<u32>>> + 'a {
    let mut blocks = bigram_starts.windows(2).flat_map(|own| {
        (own[0]..own[1]).step_by(BLOCK as usize).map(|first| first..own[1].min(first.saturating_add(BLOCK)))
    });
    std::iter::from_fn(move || {
        let (mut job, mut size) = (Vec::new(), 0);
        while size < JOB
            && let Some(mut ngrams) = blocks.next()
        {
            job.push(ngrams.clone());
            size += ngrams.len();
            for Order { starts, .. } in &orders[..orders.len() - 1] {
                ngrams = starts[ngrams.start as usize]..starts[ngrams.end as usize];
                size += ngrams.len();
            }
        }
        (size > 0).then_some(job)
    })
}

/// The orders above the first, with codes of at most `bits` bits.
fn quantise<'a>(tables: &'a Tables, bits: u8, threads: &Threads, monitor: &Monitor) -> Result<Vec<Order<'a>>> {
    let codebook = |values: &[f32]| -> Result<Codebook> {
        let mut histogram = Histogram::new(bits);
        for values in values.chunks(JOB * JOBS_PER_WAVE) {
            monitor.check()?;
            histogram.add(values);
            tables.release();
        }
        Ok(histogram.into_codebook())
    };
    let orders = tables.orders[1..].iter().zip(0..).map(|(table, done)| {
        monitor.progress("quantising", done, Some(tables.orders.len() as u64 - 1))?;
        let (words, starts) = (&table.words[..], &table.starts[..]);
        let (scores, backoffs) = (&table.scores[..], &table.backoffs[..]);
        let codes = threads.join(|| codebook(scores), || codebook(backoffs));
        Ok(Order { words, scores, backoffs, starts, score_codes: codes.0?, backoff_codes: codes.1? })
    });
    orders.collect()
}

impl Compact {
    /// Adds the sections of `tables` to `container`, with values of at most `bits` bits.
    pub fn build(
        tables: &Tables,
        bits: u8,
        container: &mut Container,
        threads: &Threads,
        monitor: &Monitor,
    ) -> Result<()> {
        let words = &tables.orders[0];
        fast::Layout::check_words(words.len())?;
        let orders = quantise(tables, bits, threads, monitor)?;
        let mut block_count = 0;
        let unigrams = collect((0..words.len()).map(|token| {
            let backoff = words.backoffs.get(token).copied();
            let bigrams = backoff.map_or(0, |_| words.successors(token).len() as u32);
            let first_block = block_count;
            block_count += bigrams.div_ceil(BLOCK);
            Unigram { score: words.scores[token], backoff: backoff.unwrap_or(0.0), first_block, bigrams }
        }))?;

        let (mut nodes, mut blocks, mut has_gaps) = (Sink::new(&tables.scratch), Sink::new(&tables.scratch), false);
        let mut jobs = jobs(&orders, &words.starts).peekable();
        while jobs.peek().is_some() {
            monitor.progress("laying out", blocks.len() as u64, Some(block_count.into()))?;
            let wave = jobs.by_ref().take(JOBS_PER_WAVE).collect();
            for mut job in threads.map(wave, |job| encode(&orders, &words.starts, job)) {
                let position = nodes.len() as u64 * 64;
                if (position + job.bits.len() as u64 * 64) >> POSITION_BITS != 0 {
                    return Err(Error::unsupported("the model needs more than 64 GiB; prune it or lower its order"));
                }
                job.blocks.iter_mut().for_each(|block| *block += position);
                blocks.extend(&job.blocks)?;
                nodes.extend(&job.bits)?;
                has_gaps |= job.has_gaps;
            }
            tables.release();
        }
        // The spare bytes that readers need.
        nodes.extend(&[0])?;

        let (mut directory, mut values) = (vec![u32::from(has_gaps)], Vec::<f32>::new());
        for Order { score_codes, backoff_codes, .. } in &orders {
            let [scores, backoffs] = [score_codes, backoff_codes].map(|codes| {
                values.extend(&codes.values);
                (values.len() - codes.values.len()) as u32
            });
            let (score_width, backoff_width) = (score_codes.width as u8, backoff_codes.width as u8);
            let coding = Coding { scores, backoffs, usual: backoff_codes.usual as u16, score_width, backoff_width };
            directory.extend_from_slice(bytemuck::cast_slice(&[coding]));
        }
        container.insert("ngram.blocks", blocks.finish()?.bytes().clone());
        container.insert("ngram.directory", Array::copy_of(&directory)?.bytes().clone());
        container.insert("ngram.nodes", nodes.finish()?.bytes().clone());
        container.insert("ngram.unigrams", unigrams.freeze().bytes().clone());
        container.insert("ngram.values", Array::copy_of(&values)?.bytes().clone());
        Ok(())
    }
}
