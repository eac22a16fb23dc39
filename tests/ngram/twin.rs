//! Slow, obvious models: a map from n-grams to log10 values, and Kneser-Ney straight from its definition.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

pub type Ngram = Vec<String>;

pub struct Twin {
    pub order: usize,
    /// Each n-gram's log10 probability and back-off.
    pub ngrams: BTreeMap<Ngram, (f64, f64)>,
}

impl Twin {
    /// Reads well-formed ARPA with tabs.
    pub fn parse(arpa: &str) -> Self {
        let entry = |line: &str| {
            let fields: Vec<&str> = line.split('\t').collect();
            let values = (fields[0].parse().unwrap(), fields.get(2).map_or(0.0, |field| field.parse().unwrap()));
            (fields[1].split(' ').map(String::from).collect(), values)
        };
        let ngrams = arpa.lines().filter(|line| line.contains('\t')).map(entry).collect();
        Self { order: arpa.matches("-grams:").count(), ngrams }
    }

    /// ARPA, with each section's lines shuffled.
    pub fn to_arpa(&self, random: &mut fastrand::Rng) -> String {
        let (mut header, mut body) = (String::from("\\data\\\n"), String::new());
        for order in 1..=self.order {
            let mut entries: Vec<_> = self.ngrams.iter().filter(|(ngram, _)| ngram.len() == order).collect();
            random.shuffle(&mut entries);
            writeln!(header, "ngram {order}={}", entries.len()).unwrap();
            writeln!(body, "\n\\{order}-grams:").unwrap();
            for (ngram, (score, backoff)) in entries {
                writeln!(body, "{score}\t{}\t{backoff}", ngram.join(" ")).unwrap();
            }
        }
        header + &body + "\\end\\\n"
    }

    pub fn words(&self) -> Vec<String> {
        self.ngrams.keys().filter(|ngram| ngram.len() == 1).map(|ngram| ngram[0].clone()).collect()
    }

    /// The log10 probability of the last of `words` after the others.
    pub fn score(&self, words: &[String]) -> f64 {
        let words = &words[words.len().saturating_sub(self.order)..];
        let (last, context) = words.split_last().unwrap();
        match self.ngrams.get(words) {
            _ if last == "<s>" => f64::NEG_INFINITY,
            Some(&(score, _)) => score,
            None => self.ngrams.get(context).map_or(0.0, |values| values.1) + self.score(&words[1..]),
        }
    }

    /// The longest suffix of `history` that has a back-off or starts a longer n-gram.
    pub fn context<'a>(&self, history: &'a [String]) -> &'a [String] {
        let matters = |suffix: &&[String]| {
            let mut from_here = self.ngrams.range(suffix.to_vec()..).take_while(|(ngram, _)| ngram.starts_with(suffix));
            from_here.any(|(ngram, values)| ngram.len() > suffix.len() || values.1 != 0.0)
        };
        (history.len().saturating_sub(self.order - 1)..history.len())
            .map(|start| &history[start..])
            .find(matters)
            .unwrap_or(&[])
    }

    /// A model with arbitrary values, in which contexts and suffixes may be missing and tokens forbidden.
    pub fn random(order: usize, words: usize, random: &mut fastrand::Rng) -> Self {
        let names: Vec<String> = ["<unk>", "<s>", "</s>"]
            .map(String::from)
            .into_iter()
            .chain((0..words).map(|word| format!("w{word}")))
            .collect();
        let mut listed: BTreeSet<Ngram> = names.iter().map(|name| vec![name.clone()]).collect();
        let skewed = |random: &mut fastrand::Rng| (random.f64().powi(3) * names.len() as f64) as usize;
        let text: Vec<String> = (0..60 + 3 * words).map(|_| names[names.len() - 1 - skewed(random)].clone()).collect();
        listed.extend((2..=order).flat_map(|len| text.windows(len)).filter(|_| random.u8(..4) > 0).map(<[_]>::to_vec));
        let mut value = |shift: f64, zeros: u8| match random.u8(..60) {
            0 => f64::NEG_INFINITY,
            draw if draw <= zeros => 0.0,
            _ => shift - f64::from(random.u16(..3000)) / 1000.0,
        };
        let entry = |ngram: Ngram| {
            // A score of zero for </s> alone would stand for a model that lacks it.
            let values =
                (value(0.0, u8::from(ngram != ["</s>"])), if ngram.len() < order { value(0.5, 25) } else { 0.0 });
            (ngram, values)
        };
        Self { order, ngrams: listed.into_iter().map(entry).collect() }
    }

    /// Interpolated modified Kneser-Ney.
    pub fn estimate(text: &str, order: usize, prune: &[u64]) -> Self {
        let mut raw: BTreeMap<Ngram, u64> = BTreeMap::from([(vec!["<unk>".into()], 0)]);
        for line in text.lines() {
            let words: Ngram = format!("<s> {line} </s>").split(' ').map(String::from).collect();
            (1..=order).flat_map(|len| words.windows(len)).for_each(|ngram| *raw.entry(ngram.into()).or_default() += 1);
        }
        let mut preceding: BTreeMap<&[String], u64> = BTreeMap::new();
        raw.keys().for_each(|ngram| *preceding.entry(&ngram[1..]).or_default() += 1);
        let adjusted = |ngram: &[String]| match ngram {
            [only] if only == "<s>" => 0,
            _ if ngram.len() == order || ngram[0] == "<s>" => raw[ngram],
            _ => preceding.get(ngram).copied().unwrap_or(0),
        };
        let is_kept = |ngram: &[String]| {
            let threshold = prune.get(ngram.len() - 1).or(prune.last()).copied().unwrap_or(0);
            raw[ngram] > threshold || (ngram.len() == 1 && ngram[0].starts_with('<'))
        };
        let predictable = raw.keys().filter(|ngram| ngram.len() == 1 && is_kept(ngram)).count() - 1;

        let mut ngrams: BTreeMap<Ngram, (f64, f64)> = BTreeMap::new();
        for len in 1..=order {
            let all: Vec<&Ngram> = raw.keys().filter(|ngram| ngram.len() == len).collect();
            let t = [0, 1, 2, 3, 4].map(|k| all.iter().filter(|ngram| adjusted(ngram) == k).count() as f64);
            let y = t[1] / (t[1] + 2.0 * t[2]);
            let mut d = [0.0, 1.0 - 2.0 * y * t[2] / t[1], 2.0 - 3.0 * y * t[3] / t[2], 3.0 - 4.0 * y * t[4] / t[3]];
            if !(1..=3).all(|k| t[k] > 0.0 && d[k] > 0.0 && d[k] <= k as f64) {
                d = [0.0, 0.5, 1.0, 1.5];
            }
            let left = |ngram: &[String]| adjusted(ngram) as f64 - d[adjusted(ngram).min(3) as usize];
            for family in all.chunk_by(|a, b| a[..len - 1] == b[..len - 1]) {
                let total: f64 = family.iter().map(|ngram| adjusted(ngram) as f64).sum();
                let kept = || family.iter().filter(|ngram| is_kept(ngram));
                let backoff = 1.0 - kept().map(|ngram| left(ngram)).sum::<f64>() / total;
                if let Some(context) = ngrams.get_mut(&family[0][..len - 1]) {
                    context.1 = backoff.log10();
                }
                for ngram in kept() {
                    let shorter = if len == 1 { 1.0 / predictable as f64 } else { 10_f64.powf(ngrams[&ngram[1..]].0) };
                    ngrams.insert(ngram.to_vec(), ((left(ngram) / total + backoff * shorter).log10(), 0.0));
                }
            }
        }
        Self { order, ngrams }
    }

    #[track_caller]
    pub fn assert_same(&self, expected: &Self, tolerance: f64) {
        assert_eq!(self.order, expected.order);
        assert!(self.ngrams.keys().eq(expected.ngrams.keys()), "the n-grams differ");
        for ((ngram, actual), expected) in self.ngrams.iter().zip(expected.ngrams.values()) {
            let is_score_close = ngram == &["<s>"] || (actual.0 - expected.0).abs() <= tolerance;
            let is_close = is_score_close && (actual.1 - expected.1).abs() <= tolerance;
            assert!(is_close, "{ngram:?} has {actual:?}, expected {expected:?}");
        }
    }
}
