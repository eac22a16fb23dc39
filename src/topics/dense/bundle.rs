//! The arithmetic of a bundle of documents: their weights, and the draws of each round.

use std::array::from_fn;
use std::hint::black_box;
use std::num::NonZero;

use bytemuck::{Pod, Zeroable};

use crate::base::prefetch;
use crate::topics::step::unit;

/// The most documents in a bundle.
pub const BUNDLE: usize = 16;

/// The topics that are summed side by side.
pub const LANES: usize = 16;

/// A value for each lane: one cache line.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Line([f32; LANES]);

/// Room for every topic that a `u8` can name.
const PLACES: usize = 256;

/// A value for each topic, and zero past the last.
type Topics = [f32; PLACES];

/// n(word, k).
pub struct Rows {
    pub counts: Vec<Line>,
    /// The lines in one word's row.
    pub lines: usize,
}

impl Rows {
    #[inline(always)]
    pub fn of(&self, word: u32) -> &[f32] {
        bytemuck::cast_slice(&self.counts[word as usize * self.lines..][..self.lines])
    }

    #[inline(always)]
    pub fn of_mut(&mut self, word: u32) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.counts[word as usize * self.lines..][..self.lines])
    }
}

/// One occurrence of a word.
#[derive(Clone, Copy)]
pub struct Occurrence {
    pub word: u32,
    pub topic: u8,
    /// The document's place in its bundle.
    pub seat: u8,
}

/// Working memory for one document of a bundle.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(64))]
struct Seat {
    /// c.
    weights: Topics,
    /// c, with one word of the topic left out.
    lowered: Topics,
    /// Where its n(document, k) start.
    counts: usize,
}

/// Working memory for a bundle.
#[derive(Zeroable)]
pub struct Bundle {
    seats: [Seat; BUNDLE],
    pub round: Round,
    pub alpha: Topics,
    /// The reciprocals of the denominators of `weights` and `lowered`.
    scales: [Topics; 2],
}

/// Working memory for a round, with a place for each of its words.
#[derive(Zeroable)]
pub struct Round {
    /// The topics' shares, summed by lane.
    sums: [Line; BUNDLE],
    /// The sums of every fourth lane.
    fours: [[f32; 4]; BUNDLE],
    /// The present topic's share in those sums.
    counted: [f32; BUNDLE],
    /// Its true share, with the word left out.
    stay: [f32; BUNDLE],
    /// A point in the shares of the other topics; below zero, the word stays.
    draws: [f32; BUNDLE],
}

impl Bundle {
    /// Works out the weights of the first of the `waiting` documents, and asks for the counts of the next.
    #[inline(always)]
    pub fn seat(&mut self, waiting: &[u32], documents: &[i32], totals: &[i32], beta_sum: f32) {
        let (topics, Self { seats, alpha, scales: [scales, lower_scales], .. }) = (totals.len().min(PLACES), self);
        for (topic, &total) in totals[..topics].iter().enumerate() {
            scales[topic] = 1.0 / (total as f32 + beta_sum);
            lower_scales[topic] = 1.0 / ((total - 1).max(0) as f32 + beta_sum);
        }
        let mut counts = [0; PLACES];
        for (index, (seat, &document)) in seats.iter_mut().zip(waiting).enumerate() {
            seat.counts = document as usize * topics;
            counts[..topics].copy_from_slice(&documents[seat.counts..][..topics]);
            for first in (0..topics).step_by(LANES) {
                let line = |values: &Topics| values.as_chunks::<LANES>().0[first / LANES];
                let (counts, alpha) = (counts.as_chunks::<LANES>().0[first / LANES], line(alpha));
                let weights = |less: i32, scales: [f32; LANES]| {
                    from_fn(|lane| ((counts[lane] - less) as f32 + alpha[lane]) * scales[lane])
                };
                seat.weights.as_chunks_mut::<LANES>().0[first / LANES] = weights(0, line(scales));
                seat.lowered.as_chunks_mut::<LANES>().0[first / LANES] = weights(1, line(lower_scales));
                // Without this the compiler makes vectors across lines.
                black_box(());
            }
            let later = *waiting.get(index + BUNDLE).unwrap_or(&document) as usize * topics;
            (0..topics + LANES).step_by(LANES).for_each(|topic| prefetch(documents, later + topic));
        }
    }

    /// Sums the shares for the first `size` of `words`, and asks for the rows of the next round.
    #[inline(always)]
    pub fn sum(&mut self, words: &[Occurrence], size: usize, rows: &Rows, beta: f32) {
        let (lines, rows) = (rows.lines, &rows.counts[..]);
        for (index, word) in words[..size].iter().enumerate() {
            let seat = &mut self.seats[usize::from(word.seat) % BUNDLE];
            let later = words.get(index + BUNDLE).unwrap_or(word).word as usize * lines;
            let mut sums = [0.0; LANES];
            let row = &rows[word.word as usize * lines..][..lines];
            for (line, (counts, c)) in row.iter().zip(seat.weights.as_chunks::<LANES>().0).enumerate() {
                prefetch(rows, later + line);
                sums = from_fn(|lane| sums[lane] + c[lane] * (counts.0[lane] + beta));
            }
            self.round.sums[index % BUNDLE].0 = sums;
            let old = usize::from(word.topic);
            let count = row[old / LANES].0[old % LANES];
            self.round.counted[index % BUNDLE] = seat.weights[old] * (count + beta);
            self.round.stay[index % BUNDLE] = seat.lowered[old] * (count - 1.0 + beta);
        }
    }

    /// Gives new topics to the `moving` words of a round. A draw picks four lanes, one of those, and one of its topics.
    #[inline(always)]
    pub fn shift(
        &mut self,
        round: &mut [Occurrence],
        moving: u32,
        rows: &mut Rows,
        documents: &mut [i32],
        totals: &mut [i32],
        beta: f32,
    ) {
        // Short loops, so that the processor's window holds several words.
        let mut places = [0; BUNDLE];
        for index in bits(moving) {
            let word = round[index];
            let (old, Round { sums, fours, counted, draws, .. }) = (usize::from(word.topic), &mut self.round);
            self.seats[usize::from(word.seat) % BUNDLE].weights[old] = 0.0;
            fours[index][old % 4] -= counted[index];
            sums[index].0[old % LANES] -= counted[index];
            let (first, left) = pick(fours[index][..3].iter().copied(), draws[index]);
            let (passed, left) = pick((0..3).map(|four| sums[index].0[4 * four + first % 4]), left);
            (places[index], draws[index]) = (first + 4 * passed, left);
        }
        for index in bits(moving) {
            let (word, lane) = (round[index], places[index] % LANES);
            let row = rows.of(word.word).as_chunks::<LANES>().0;
            let lines = row.iter().zip(self.seats[usize::from(word.seat) % BUNDLE].weights.as_chunks::<LANES>().0);
            places[index] +=
                LANES * pick(lines.map(|(counts, c)| c[lane] * (counts[lane] + beta)), self.round.draws[index]).0;
        }
        for index in bits(moving) {
            let word = &mut round[index];
            let (seat, old) = (&mut self.seats[usize::from(word.seat) % BUNDLE], usize::from(word.topic));
            let row = rows.of_mut(word.word);
            // Rounding may carry a draw past the last topic.
            if places[index] < totals.len() {
                word.topic = places[index] as u8;
            }
            for (topic, change) in [(old, -1), (usize::from(word.topic), 1)] {
                let count = &mut documents[seat.counts + topic];
                *count += change;
                totals[topic] += change;
                row[topic] += change as f32;
                seat.weights[topic] = (*count as f32 + self.alpha[topic]) * self.scales[0][topic];
                seat.lowered[topic] = ((*count - 1) as f32 + self.alpha[topic]) * self.scales[1][topic];
            }
        }
    }
}

impl Round {
    /// Draws for every place, and gives a bit for each whose word leaves its topic.
    #[inline(always)]
    pub fn draw(&mut self, random: &mut fastrand::Rng) -> u32 {
        for (fours, Line(sums)) in self.fours.iter_mut().zip(&self.sums) {
            *fours = from_fn(|lane| (sums[lane] + sums[lane + 8]) + (sums[lane + 4] + sums[lane + 12]));
            // Without this the compiler makes vectors across words, which is far slower.
            black_box(());
        }
        let pairs: [u64; BUNDLE / 2] = from_fn(|_| random.u64(..));
        let mut moving = 0;
        for (index, bits) in bytemuck::cast::<_, [u32; BUNDLE]>(pairs).into_iter().enumerate() {
            let ([a, b, c, d], stay) = (self.fours[index], self.stay[index]);
            self.draws[index] = unit(bits) * ((a + b) + (c + d) + (stay - self.counted[index])) - stay;
            moving |= u32::from(self.draws[index].is_sign_positive()) << index;
        }
        moving
    }
}

/// The places whose bits are set.
#[inline(always)]
fn bits(mut set: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = NonZero::new(set)?.trailing_zeros() as usize % BUNDLE;
        set &= set - 1;
        Some(lowest)
    })
}

/// How many of `shares` lie wholly below `draw`, and what is left of it after them.
#[inline(always)]
fn pick(shares: impl Iterator<Item = f32>, mut draw: f32) -> (usize, f32) {
    // As integers, negative numbers lie above all others.
    let (mut passed, mut left) = (0, draw.to_bits());
    for share in shares {
        draw -= share;
        passed += usize::from(draw.is_sign_positive());
        left = left.min(draw.to_bits());
    }
    (passed, f32::from_bits(left))
}
