//! Builds the layout from sorted tables: plan where each context's successors go, then fill the buckets.
//! Both steps work on parts whose bounds depend only on the tables, so threads do not change the bytes.
//! They take the parts in waves, so tables and buckets that lie in files are never resident as a whole.

use std::ops::RangeInclusive;

use bytemuck::Zeroable;

use super::bucket::{Bucket, Inner, LANES, Leaf, MAX_WORDS, SHAPES, SPILLED, Shape, Span, Word};
use super::{Layout, unigram_slot};
use crate::base::{ArrayBuilder, Draft, Error, Monitor, Result, Threads, try_filled};
use crate::ngram::tables::{Table, Tables};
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
    fn end(&self) -> usize {
        self.bucket_bounds[self.bucket_bounds.len() - 1]
    }
}

struct Builder<'a> {
    tables: &'a Tables,
    shapes: [Shape; SHAPES],
    threads: &'a Threads,
    monitor: &'a Monitor,
    /// For each order below the top, once it is planned.
    plans: Vec<Plan>,
}

impl Builder<'_> {
    /// The parts that are worked on at once, as ranges of the indices of their `bounds`.
    fn waves(&self, bounds: usize) -> impl Iterator<Item = RangeInclusive<usize>> + use<> {
        let size = self.tables.wave().div_ceil(PART);
        (0..bounds - 1).step_by(size).map(move |first| first..=(first + size).min(bounds - 1))
    }

    /// Ends a wave of step `done`, which is one of three for each order.
    fn rest(&self, done: usize) -> Result<()> {
        self.tables.release();
        for plan in &self.plans {
            plan.firsts.release();
            plan.shapes.release();
        }
        self.monitor.progress("laying out", done as u64, Some(3 * self.tables.orders.len() as u64))
    }

    /// Bounds of parts of at most [`PART`] contexts, with about that many successors at most.
    fn context_bounds(&self, contexts: &Table) -> Vec<usize> {
        let (mut bounds, mut first) = (vec![0], 0);
        while first < contexts.len() {
            let starts = &contexts.starts[first..contexts.len().min(first + PART)];
            first += starts.partition_point(|&start| ((start - starts[0]) as usize) < PART);
            bounds.push(first);
            if bounds.len().is_multiple_of(self.tables.wave().div_ceil(PART)) {
                contexts.starts.release();
            }
        }
        bounds
    }

    /// Places the successors of the next order's n-grams, from bucket `start` on.
    fn plan(&self, start: usize) -> Result<Plan> {
        let (lower, scratch) = (self.plans.len(), &self.tables.scratch);
        let (contexts, words) = (&self.tables.orders[lower], &self.tables.orders[lower + 1].words[..]);
        let (starts, backoffs) = (&contexts.starts[..], &contexts.backoffs[..]);
        let (context_bounds, mut bucket_bounds) = (self.context_bounds(contexts), vec![start]);
        let (mut firsts, mut shapes) = (Draft::new(scratch, contexts.len())?, Draft::new(scratch, contexts.len())?);
        for wave in self.waves(context_bounds.len()) {
            let bounds = &context_bounds[wave.clone()];
            let planned = self.threads.map(bounds.windows(2).collect(), |part| {
                let (mut packer, mut loads) = (Packer::default(), Vec::new());
                let place = |context: usize| {
                    let words = &words[starts[context] as usize..starts[context + 1] as usize];
                    match words.len() {
                        0 => (u32::MAX, if backoffs[context] == 0.0 { 0 } else { WHOLE_BUCKET }),
                        len @ 1..=LANES => packer.lanes(len),
                        _ => {
                            let shape = table_shape(words, &self.shapes, &mut loads);
                            (packer.buckets(self.shapes[shape].buckets), shape as u8)
                        }
                    }
                };
                let places: (Vec<u32>, Vec<u8>) = (part[0]..part[1]).map(place).unzip();
                (places, packer.len as usize)
            });
            planned.iter().for_each(|(_, size)| bucket_bounds.push(bucket_bounds[bucket_bounds.len() - 1] + size));
            if bucket_bounds[*wave.end()] > u32::MAX as usize / LANES {
                let message = "the model needs more than 2^32 slots (64 GiB); prune it or lower its order";
                return Err(Error::unsupported(message));
            }
            let outputs = firsts.parts(bounds).into_iter().zip(shapes.parts(bounds)).zip(&bucket_bounds[wave]);
            let written = self.threads.map(outputs.zip(planned).collect(), |((mut out, &offset), (places, _))| {
                let moved = |first: u32| if first == u32::MAX { 0 } else { first + offset as u32 };
                out.0.extend(places.0.into_iter().map(moved))?;
                out.1.extend(places.1.into_iter())
            });
            written.into_iter().collect::<Result<()>>()?;
            self.rest(lower)?;
        }
        Ok(Plan { firsts: firsts.finish()?, shapes: shapes.finish()?, context_bounds, bucket_bounds })
    }

    /// Claims a lane for each successor of order `lower + 1`, and has `write` fill it given the successor's index.
    fn fill<B: Bucket>(
        &self,
        lower: usize,
        out: &mut Draft<B>,
        write: impl Fn(&mut B, usize, usize) + Sync,
    ) -> Result<()> {
        let (plan, orders) = (&self.plans[lower], &self.tables.orders);
        let (firsts, shapes) = (&plan.firsts[..], &plan.shapes[..]);
        let (starts, words) = (&orders[lower].starts[..], &orders[lower + 1].words[..]);
        for wave in self.waves(plan.context_bounds.len()) {
            let (context_bounds, bucket_bounds) = (&plan.context_bounds[wave.clone()], &plan.bucket_bounds[wave]);
            let jobs = context_bounds.windows(2).zip(bucket_bounds.windows(2)).zip(out.parts(bucket_bounds)).collect();
            let written = self.threads.map(jobs, |((contexts, room), mut out)| {
                out.fill(room[1] - room[0], |buckets| {
                    for context in contexts[0]..contexts[1] {
                        let first = firsts[context].wrapping_sub(room[0] as u32);
                        let span = Span { first, shape: self.shapes[shapes[context] as usize] };
                        let successors = starts[context] as usize..starts[context + 1] as usize;
                        for (index, &word) in successors.clone().zip(&words[successors]) {
                            let (bucket, lane) = claim(buckets, span, Word::new(word));
                            write(&mut buckets[bucket], lane, index);
                        }
                    }
                })
            });
            written.into_iter().collect::<Result<()>>()?;
            self.rest(orders.len() + 2 * lower)?;
        }
        Ok(())
    }

    /// The empty bucket and the unigrams.
    fn unigrams(&self) -> Result<Vec<Inner>> {
        let table = &self.tables.orders[0];
        let mut buckets = try_filled(Inner::zeroed(), 1 + table.len().div_ceil(LANES))?;
        let write = inner_writer(table, self.plans.first());
        for token in 0..table.len() {
            let (bucket, lane) = (&mut buckets[unigram_slot(token as Token) as usize / LANES], token % LANES);
            bucket.keys[lane] = Word::new(token as Token).key();
            write(bucket, lane, token);
        }
        Ok(buckets)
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

    /// Lays out `tables`, within their budget. Only the links of a linked model need all of it at hand.
    pub fn build(tables: &Tables, threads: &Threads, monitor: &Monitor) -> Result<Self> {
        let (order, words) = (tables.orders.len(), tables.orders[0].len());
        Self::check_words(words)?;
        let mut builder = Builder { tables, shapes: shapes(words), threads, monitor, plans: Vec::new() };
        // Where each order starts among the inner buckets, and where the last ends.
        let mut bounds = vec![1, 1 + words.div_ceil(LANES)];
        for lower in 0..order - 1 {
            let is_top = lower + 2 == order;
            let plan = builder.plan(if is_top { 1 } else { bounds[lower + 1] })?;
            bounds.extend((!is_top).then(|| plan.end()));
            builder.plans.push(plan);
        }

        let mut inner = Draft::<Inner>::new(&tables.scratch, bounds[bounds.len() - 1])?;
        let mut leaves = Draft::<Leaf>::new(&tables.scratch, builder.plans.last().map_or(1, Plan::end))?;
        inner.write(0, &builder.unigrams()?)?;
        for (lower, table) in tables.orders[1..].iter().enumerate() {
            let scores = &table.scores[..];
            match builder.plans.get(lower + 1) {
                Some(next) => builder.fill(lower, &mut inner, inner_writer(table, Some(next)))?,
                None => builder.fill(lower, &mut leaves, |leaf, lane, index| leaf.scores[lane] = scores[index])?,
            }
        }
        let mut layout = Self {
            order,
            words: words as u32,
            inner: inner.finish()?.freeze(),
            leaves: leaves.finish()?.freeze(),
            links: ArrayBuilder::zeroed(0)?.freeze(),
            last_contexts: (bounds[bounds.len() - 2] * LANES) as u32,
            shapes: builder.shapes,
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
