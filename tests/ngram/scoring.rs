//! Scoring sentences and whole texts.

use lugha::engine::score::{score_sentences, top_k};
use lugha::lm::{Context, Info, Lookup, Rows, Scorer, StateId};
use lugha::ngram::END;
use lugha::text::Token;

use crate::*;

/// An n-gram that is not known to be one, so that it is scored as a network is, and has a network's limits.
struct Disguised {
    model: Arc<dyn Model>,
    info: Info,
}

/// Runs out of memory if asked for more than 50 scores at once.
struct SmallScorer(Box<dyn Scorer>);

impl Model for Disguised {
    fn info(&self) -> &Info {
        &self.info
    }

    fn scorer(self: Arc<Self>, options: &ScorerOptions) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(SmallScorer(Arc::clone(&self.model).scorer(options)?)))
    }
}

impl Scorer for SmallScorer {
    fn start(&mut self, context: &Context<'_>) -> Result<StateId> {
        self.0.start(context)
    }

    fn score(&mut self, from: &[StateId], tokens: &[Token], out: &mut [f32]) -> Result<()> {
        if from.len() > 50 { Err(lugha::Error::out_of_memory(1)) } else { self.0.score(from, tokens, out) }
    }

    fn advance(&mut self, from: &[StateId], tokens: &[Token], next: &mut [StateId]) -> Result<()> {
        self.0.advance(from, tokens, next)
    }

    fn finish(&mut self, from: &[StateId], out: &mut [f32]) -> Result<()> {
        self.0.finish(from, out)
    }

    fn add_rows(&mut self, from: &[StateId], weight: f32, rows: &mut Rows) -> Result<()> {
        self.0.add_rows(from, weight, rows)
    }

    fn retain(&mut self, live: &[StateId]) -> Result<()> {
        self.0.retain(live)
    }
}

fn disguised(model: &Arc<dyn Model>, max_length: usize) -> Arc<dyn Model> {
    Arc::new(Disguised {
        model: Arc::clone(model),
        info: Info { max_length: Some(max_length), ..model.info().clone() },
    })
}

#[test]
fn batches_of_sentences_equal_single_steps() {
    let ngram = Arc::new(estimated(&corpus(), 4));
    let mut random = fastrand::Rng::with_seed(11);
    let sentences: Vec<Vec<Token>> =
        (0..600).map(|_| (0..random.usize(..30)).map(|_| random.u32(3..20)).collect()).collect();
    let alone = |sentence: &Vec<Token>| {
        let mut state = ngram.start(true);
        let step = |&token| {
            let score;
            (score, state) = ngram.step(&state, token);
            score
        };
        sentence.iter().chain(&[END]).map(step).collect::<Vec<f32>>()
    };
    let expected: Vec<_> = sentences.iter().map(alone).collect();
    let sentences: Vec<&[Token]> = sentences.iter().map(Vec::as_slice).collect();
    let model: Arc<dyn Model> = ngram;
    for model in [disguised(&model, 30), model] {
        assert_eq!(score_sentences(&model, &sentences, &ScorerOptions::default()).unwrap(), expected);
        assert!(score_sentences(&model, &[], &ScorerOptions::default()).unwrap().is_empty());
    }
}

#[test]
fn an_over_long_line_is_refused_by_its_number() {
    let model = disguised(&open(&case("plain.arpa")).unwrap(), 2);
    let mut scorer = TextScorer::new(&model, &ScorerOptions::default()).unwrap();
    assert_error(scorer.next_lines(&mut lines("a b\n\na b c\n"), &Monitor::default()), &["text:3: ", "at most 2"]);
    assert_error(score_sentences(&model, &[&[3], &[3, 4, 5]], &ScorerOptions::default()), &["sentence 2"]);
}

#[test]
fn markers_in_capitals_and_the_marks_of_joined_files_are_no_words() {
    let model = open(&case("plain.arpa")).unwrap();
    let score = |text: &str| totals(&model, lines(text), 1);
    let clean = score("a b\nc a\n");
    for text in ["<S> a b </S>\nc a\n", "\u{feff}a b\n\u{feff}c a\n"] {
        let sums = score(text);
        assert_eq!((sums.tokens, sums.oov, sums.log10), (clean.tokens, 0, clean.log10), "{text:?}");
    }
}

#[test]
fn totals_count_ends_and_unknown_words_but_no_blank_lines() {
    let model = open(&case("plain.arpa")).unwrap();
    let sums = totals(&model, lines("a b c\n\n <s> c  a zé </s>\n"), 1);
    assert_eq!((sums.sentences, sums.tokens, sums.oov, sums.characters), (2, 8, 1, 13));
    assert_eq!(totals(&model, lines("<S> a b c </S>\n"), 1).characters, 6);
    // The unknown word costs the back-off of "a" and the unigram: -0.3 - 1.5.
    let expected = [10_f64.powf(5.57 / 8.0), 10_f64.powf(3.77 / 7.0), 5.57 * 10_f64.log2() / 13.0];
    for (actual, expected) in
        [sums.perplexity(), sums.perplexity_without_oov(), sums.bits_per_character()].into_iter().zip(expected)
    {
        assert!((actual - expected).abs() < 1e-5, "{actual} against {expected}");
    }
    let (model, text) = (shared(estimated(&corpus(), 3)), corpus().repeat(50));
    assert_eq!(totals(&model, lines(&text), 1), totals(&model, lines(&text), 3));
}

#[test]
fn top_k_lists_the_best_allowed_tokens() {
    let model = open(&case("plain.arpa")).unwrap();
    let best = |k| {
        let winners = top_k(&model, &Context { prompt: &[3], ..Context::default() }, k, &ScorerOptions::default());
        winners.unwrap().iter().map(|winner| winner.token).collect::<Vec<_>>()
    };
    assert_eq!((best(0), best(2), best(usize::MAX)), (vec![], vec![4, 3], vec![4, 3, END, 5, 0]));
}
