//! BLEU with sacreBLEU's defaults: one reference, mixed case, the 13a tokeniser and exponential smoothing.

use std::iter::Sum;
use std::ops::Add;

use super::overlap::{Overlap, is_space};
use crate::text::nfc;

/// The counts behind BLEU, for one sentence or a sum of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bleu {
    /// Word n-grams of orders 1 to 4.
    pub orders: [Overlap; 4],
}

impl Bleu {
    /// Counts one sentence of plain, untokenised text, in Unicode NFC.
    pub fn of(reference: &str, hypothesis: &str) -> Self {
        fn tokens(spaced: &str) -> Vec<&str> {
            spaced.split(is_space).filter(|token| !token.is_empty()).collect()
        }
        let [reference, hypothesis] = [reference, hypothesis].map(|text| spaced_13a(&nfc(text)));
        Self { orders: Overlap::orders(&tokens(&reference), &tokens(&hypothesis)) }
    }

    /// Each order's precision, in percent. The k-th order with no match counts as 1 / 2^k of one.
    pub fn precisions(&self) -> [f64; 4] {
        let mut floor = if self.orders[0].shared > 0 { 1.0 } else { 0.0 };
        self.orders.map(|order| match order {
            Overlap { hypothesis: 0, .. } => 0.0,
            Overlap { shared: 0, hypothesis, .. } => {
                floor /= 2.0;
                100.0 * floor / hypothesis as f64
            }
            Overlap { shared, hypothesis, .. } => 100.0 * shared as f64 / hypothesis as f64,
        })
    }

    /// The factor, from 0 to 1, that punishes a hypothesis shorter than its reference.
    pub fn brevity_penalty(&self) -> f64 {
        let Overlap { reference, hypothesis, .. } = self.orders[0];
        if hypothesis < reference { (1.0 - reference as f64 / hypothesis as f64).exp() } else { 1.0 }
    }

    /// The score, in percent.
    pub fn score(&self) -> f64 {
        self.brevity_penalty() * self.precisions().iter().product::<f64>().sqrt().sqrt()
    }
}

impl Add for Bleu {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { orders: Overlap::sums(self.orders, other.orders) }
    }
}

impl Sum for Bleu {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}

/// Puts spaces round punctuation by the rules of NIST's mteval, version 13a.
fn spaced_13a(text: &str) -> String {
    const CLEANING: [(&str, &str); 6] =
        [("<skipped>", ""), ("-\n", ""), ("&quot;", "\""), ("&amp;", "&"), ("&lt;", "<"), ("&gt;", ">")];
    let padded = format!(" {} ", text.trim_end_matches(is_space));
    let mut spaced = String::new();
    for character in CLEANING.iter().fold(padded, |text, (from, to)| text.replace(from, to)).chars() {
        if character.is_ascii_punctuation() && !matches!(character, '\'' | ',' | '-' | '.') {
            spaced.extend([' ', character, ' ']);
        } else {
            spaced.push(character);
        }
    }
    let (stop, digit) = (|c| matches!(c, '.' | ','), |c: char| c.is_ascii_digit());
    let spaced = rewrite_pairs(&spaced, |a, b| (!digit(a) && stop(b)).then_some([a, ' ', b, ' ']));
    let spaced = rewrite_pairs(&spaced, |a, b| (stop(a) && !digit(b)).then_some([' ', a, ' ', b]));
    rewrite_pairs(&spaced, |a, b| (digit(a) && b == '-').then_some([a, ' ', b, ' ']))
}

/// Replaces the pairs of characters that `rule` accepts, from left to right and without overlap.
fn rewrite_pairs(text: &str, rule: impl Fn(char, char) -> Option<[char; 4]>) -> String {
    let mut rewritten = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(first) = characters.next() {
        if let Some(replacement) = characters.peek().and_then(|&second| rule(first, second)) {
            rewritten.extend(replacement);
            characters.next();
        } else {
            rewritten.push(first);
        }
    }
    rewritten
}
