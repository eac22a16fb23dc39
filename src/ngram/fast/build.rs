//! Builds the layout from sorted tables: plan where each context's successors go, then fill the buckets.
//! Both steps work on parts whose bounds depend only on the tables, so threads do not change the bytes.

use super::bucket::{Bucket, Inner, LANES, Leaf, MAX_WORDS, SHAPES, SPILLED, Shape, Span, Word};
use super::{Layout, unigram_slot};
use crate::base::{ArrayBuilder, Error, Monitor, Result, Threads};
use crate::ngram::parts::{self, cut};
use crate::ngram::tables::Table;
use crate::text::Token;

/// The n-grams in a part.
const PART: usize = 1 << 16;
/// Shapes below this are a set of lanes in one bucket; the others are tables of two buckets or more.
const FIRST_TABLE: usize = 1 << LANES;
/// All lanes of one bucket. With the empty bucket, it is the shape of a context that only has a back-off.
const WHOLE_BUCKET: u8 = FIRST_TABLE as u8 - 1;

/// The shapes of a model with this many `words`. Tables grow by the smallest ratio that lets the last hold them all.
fn shapes(words: usize) -> [Shape; SHAPES] {
    let with_growth = |percent: u64| {
        let mut buckets = 1;
        std::array::from_fn(|shape| {
            if shape < FIRST_TABLE {
                return Shape { buckets: 1, lanes: shape as u32 };
            }
            buckets += (buckets * percent / 100).max(1);
            Shape { buckets: buckets as u32, lanes: WHOLE_BUCKET.into() }
        })
    };
    let holds_all = |shapes: &[Shape; SHAPES]| 2 * shapes[SHAPES - 1].buckets as usize >= words;
    (1..).map(with_growth).find(holds_all).expect("some growth is enough")
}

/// The smallest table in which at most one word in 32 misses its own bucket, unless that would leave it more than half empty.
fn table_shape(words: &[Token], shapes: &[Shape; SHAPES], loads: &mut Vec<u32>) -> usize {
    let lanes = |shape: usize| shapes[shape].buckets as usize * LANES;
    let is_roomy = |shape: usize, loads: &mut Vec<u32>| {
        loads.clear();
        loads.resize(shapes[shape].buckets as usize, 0);
        words.iter().for_each(|&word| loads[Word::new(word).home(shapes[shape].buckets) as usize] += 1);
        loads.iter().map(|load| load.saturating_sub(LANES as u32) as usize).sum::<usize>() * 32 <= words.len()
    };
    (FIRST_TABLE..SHAPES - 1)
        .filter(|&shape| 7 * lanes(shape) >= 8 * words.len())
        .find(|&shape| 9 * lanes(shape + 1) > 20 * words.len() || is_roomy(shape, loads))
        .unwrap_or(SHAPES - 1)
}

/// Where the successors of one order's n-grams go.
struct Plan {
    /// For each context, its successors' first bucket.
    firsts: ArrayBuilder<u32>,
    /// For each context, its successors' shape; zero if it has none and no back-off.
    shapes: ArrayBuilder<u8>,
    /// The parts of the contexts, and the buckets that each part fills.
    context_bounds: Vec<usize>,
    bucket_bounds: Vec<usize>,
}

impl Plan {
    /// Places the successors of `contexts`, whose last words are `words`, from bucket `start` on.
    fn new(contexts: &Table, words: &[Token], start: usize, all: &[Shape; SHAPES], threads: &Threads) -> Result<Self> {
        let (starts, backoffs) = (&contexts.starts[..], &contexts.backoffs[..]);
        let context_bounds = parts::by_load(starts, PART);
        let (mut firsts, mut shapes) = (ArrayBuilder::zeroed(contexts.len())?, ArrayBuilder::zeroed(contexts.len())?);
        let outputs = cut(&mut firsts, context_bounds.clone()).zip(cut(&mut shapes, context_bounds.clone()));
        let sizes = threads.map(context_bounds.iter().zip(outputs).collect(), |(&offset, (firsts, shapes))| {
            let (mut packer, mut loads) = (Packer::default(), Vec::new());
            for (context, (first, shape)) in (offset..).zip(firsts.iter_mut().zip(shapes)) {
                let words = &words[starts[context] as usize..starts[context + 1] as usize];
                (*first, *shape) = match words.len() {
                    0 => (u32::MAX, if backoffs[context] == 0.0 { 0 } else { WHOLE_BUCKET }),
                    len @ 1..=LANES => packer.lanes(len),
                    _ => {
                        let shape = table_shape(words, all, &mut loads);
                        (packer.buckets(all[shape].buckets), shape as u8)
                    }
                };
            }
            packer.len as usize
        });
        let mut bucket_bounds = vec![start];
        sizes.iter().for_each(|size| bucket_bounds.push(bucket_bounds[bucket_bounds.len() - 1] + size));
        if bucket_bounds[sizes.len()] > u32::MAX as usize / LANES {
            return Err(Error::unsupported(
                "the model needs more than 2^32 slots (64 GiB); prune it or lower its order",
            ));
        }
        threads.map(cut(&mut firsts, context_bounds.clone()).zip(&bucket_bounds).collect(), |(firsts, &offset)| {
            firsts.iter_mut().for_each(|first| *first = if *first == u32::MAX { 0 } else { *first + offset as u32 });
        });
        Ok(Self { firsts, shapes, context_bounds, bucket_bounds })
    }

    fn end(&self) -> usize {
        self.bucket_bounds[self.bucket_bounds.len() - 1]
    }

    /// Claims a lane of `buckets` for each of `words`, and has `write` fill it given the n-gram's index.
    fn fill<B: Bucket>(
        &self,
        buckets: &mut [B],
        (starts, words): (&[u32], &[Token]),
        all: &[Shape; SHAPES],
        threads: &Threads,
        write: impl Fn(&mut B, usize, usize) + Sync,
    ) {
        let parts = cut(&mut buckets[self.bucket_bounds[0]..], self.bucket_bounds.clone());
        let (firsts, shapes) = (&self.firsts[..], &self.shapes[..]);
        let jobs = self.context_bounds.windows(2).zip(&self.bucket_bounds).zip(parts).collect();
        threads.map(jobs, |((contexts, &offset), buckets)| {
            for context in contexts[0]..contexts[1] {
                let first = firsts[context].wrapping_sub(offset as u32);
                let span = Span { first, shape: all[shapes[context] as usize] };
                let successors = starts[context] as usize..starts[context + 1] as usize;
                for (index, &word) in successors.clone().zip(&words[successors]) {
                    let (bucket, lane) = claim(buckets, span, Word::new(word));
                    write(&mut buckets[bucket], lane, index);
                }
            }
        });
    }
}

/// Writes the key of `word` into the first free lane of `span` from its own bucket on.
#[inline]
fn claim<B: Bucket>(buckets: &mut [B], span: Span, word: Word) -> (usize, usize) {
    let mut index = span.home(word);
    loop {
        let keys = buckets[index as usize].keys_mut();
        let free = (0..LANES).map(|lane| u32::from(keys[lane] == 0) << lane).sum::<u32>() & span.shape.lanes;
        if free != 0 {
            let lane = free.trailing_zeros() as usize;
            keys[lane] = word.key();
            return (index as usize, lane);
        }
        keys[0] |= SPILLED;
        index = if index + 1 == span.first + span.shape.buckets { span.first } else { index + 1 };
    }
}

/// Hands out buckets, and lanes of buckets that contexts with few successors share.
#[derive(Default)]
struct Packer {
    len: u32,
    /// `open[n]` lists the buckets whose last `n` lanes are free.
    open: [Vec<u32>; LANES],
}

impl Packer {
    fn buckets(&mut self, count: u32) -> u32 {
        self.len += count;
        self.len - count
    }

    /// The tightest room for `count` n-grams, as a bucket and a shape.
    #[inline]
    fn lanes(&mut self, count: usize) -> (u32, u8) {
        let shared = (count..LANES).find_map(|free| Some((self.open[free].pop()?, free)));
        let (bucket, free) = shared.unwrap_or_else(|| (self.buckets(1), LANES));
        if free > count {
            self.open[free - count].push(bucket);
        }
        (bucket, ((1 << count) - 1) << (LANES - free))
    }
}

/// Gives the function that writes all of an inner n-gram but its word.
fn inner_writer<'a>(table: &'a Table, plan: Option<&'a Plan>) -> impl Fn(&mut Inner, usize, usize) + Sync + 'a {
    let (scores, backoffs) = (&table.scores[..], &table.backoffs[..]);
    let plan = plan.map(|plan| (&plan.firsts[..], &plan.shapes[..]));
    move |bucket, lane, index| {
        bucket.scores[lane] = scores[index];
        if let Some((firsts, shapes)) = plan {
            bucket.keys[lane] |= u32::from(shapes[index]);
            (bucket.backoffs[lane], bucket.successors[lane]) = (backoffs[index], firsts[index]);
        }
    }
}

impl Layout {
    /// Fails if a vocabulary of this many `words` is too large.
    pub fn check_words(words: usize) -> Result<()> {
        if words > MAX_WORDS {
            return Err(Error::unsupported(format!("there are over {MAX_WORDS} distinct words, which is the limit")));
        }
        Ok(())
    }

    /// Lays out `tables`, one for each order.
    pub fn build(tables: &[Table], threads: &Threads, monitor: &Monitor) -> Result<Self> {
        let (order, words) = (tables.len(), tables[0].len());
        Self::check_words(words)?;
        let shapes = shapes(words);
        // Where each order starts among the inner buckets, and where the last ends.
        let mut bounds = vec![1, 1 + words.div_ceil(LANES)];
        let mut plans = Vec::new();
        for (index, pair) in tables.windows(2).enumerate() {
            monitor.progress("laying out", index as u64, Some(3 * order as u64))?;
            let is_top = index + 2 == order;
            let plan =
                Plan::new(&pair[0], &pair[1].words, if is_top { 1 } else { bounds[index + 1] }, &shapes, threads)?;
            bounds.extend((!is_top).then(|| plan.end()));
            plans.push(plan);
        }

        let mut inner = ArrayBuilder::<Inner>::zeroed(bounds[bounds.len() - 1])?;
        let mut leaves = ArrayBuilder::<Leaf>::zeroed(plans.last().map_or(1, Plan::end))?;
        let write = inner_writer(&tables[0], plans.first());
        for token in 0..words {
            let (bucket, lane) = (&mut inner[unigram_slot(token as Token) as usize / LANES], token % LANES);
            bucket.keys[lane] = Word::new(token as Token).key();
            write(bucket, lane, token);
        }
        for (index, (pair, plan)) in tables.windows(2).zip(&plans).enumerate() {
            monitor.progress("laying out", (order + 2 * index) as u64, Some(3 * order as u64))?;
            let (ngrams, scores) = ((&pair[0].starts[..], &pair[1].words[..]), &pair[1].scores[..]);
            match plans.get(index + 1) {
                Some(next) => plan.fill(&mut inner, ngrams, &shapes, threads, inner_writer(&pair[1], Some(next))),
                None => {
                    plan.fill(&mut leaves, ngrams, &shapes, threads, |leaf, lane, at| leaf.scores[lane] = scores[at])
                }
            }
        }
        let mut layout = Self {
            order,
            words: words as u32,
            inner: inner.freeze(),
            leaves: leaves.freeze(),
            links: ArrayBuilder::zeroed(0)?.freeze(),
            last_contexts: (bounds[bounds.len() - 2] * LANES) as u32,
            shapes,
        };
        if layout.is_linked() {
            layout.links = layout.find_links(&bounds, threads, monitor)?.freeze();
        }
        Ok(layout)
    }

    /// As in Aho and Corasick's automaton, an n-gram's link is where its last word leads from its context's link.
    fn find_links(&self, bounds: &[usize], threads: &Threads, monitor: &Monitor) -> Result<ArrayBuilder<u32>> {
        let mut links = ArrayBuilder::zeroed(self.inner.len() * LANES)?;
        for order in bounds[..bounds.len() - 1].windows(2) {
            let parts: Vec<usize> = (order[0] * LANES..order[1] * LANES).step_by(PART).collect();
            for wave in parts.chunks(4 * threads.count()) {
                monitor.check()?;
                let known = &links[..];
                let found = threads.map(wave.to_vec(), |start| {
                    let mut found = Vec::new();
                    for context in start..(start + PART).min(order[1] * LANES) {
                        let visit = |token, _, slot| found.push((slot, self.walk(known[context], token, known).1));
                        self.list(context as u32, visit);
                    }
                    found
                });
                found.into_iter().flatten().for_each(|(slot, link)| links[slot as usize] = link);
            }
        }
        Ok(links)
    }
}
