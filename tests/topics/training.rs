//! The sampler, its priors and the words that it keeps.

use std::collections::BTreeMap;

use lugha::ErrorKind;
use lugha::base::Cancellation;
use lugha::topics::{Fit, Split, read_documents};

use crate::common::assert_close;
use crate::*;

#[test]
fn planted_topics_are_recovered() {
    let model = trained(&planted(600, 50, 1), &options(PLANTED, 100));
    let (table, words) = (table(&model), words(&model));
    for planted in 0..PLANTED {
        let truth = |word: &str| match word.strip_prefix(&format!("t{planted}w")) {
            Some(number) => (2 * (OWN_WORDS - number.parse::<usize>().unwrap()) - 1) as f32 / OWN_WORDS.pow(2) as f32,
            None => 0.0,
        };
        let overlap = |topic: usize| words.iter().zip(&table).map(|(word, row)| row[topic].min(truth(word))).sum();
        let best = (0..PLANTED).map(overlap).fold(0.0, f32::max);
        assert!(best > 0.95, "topic {planted} shares {best} with the nearest");
    }
    let curve = model.curve();
    assert_eq!(curve.iter().map(|point| point.iteration).take(3).collect::<Vec<_>>(), [1, 10, 20]);
    assert!(model.perplexity().unwrap() < 0.5 * curve[0].perplexity, "{curve:?}");
    assert!(model.shares().is_sorted_by(|a, b| a >= b));
}

/// Five words have 3^5 assignments, so the posterior can be written out. States are told apart by their counts.
#[test]
fn the_chain_visits_states_as_often_as_the_exact_posterior_says() {
    let (alpha, beta, runs) = (0.4, 0.3, 3000);
    let tokens = [(0, 0), (0, 0), (0, 1), (1, 0), (1, 1)];
    let rising = |prior: f64, count: usize| (0..count).map(|step| prior + step as f64).product::<f64>();
    let mut exact = BTreeMap::<Vec<[usize; 2]>, f64>::new();
    for assignment in 0..3_usize.pow(5) {
        let (mut in_document, mut of_word) = ([[0; 2]; 3], vec![[0; 2]; 3]);
        for (place, &(document, word)) in (0..).zip(&tokens) {
            let topic = assignment / 3_usize.pow(place) % 3;
            in_document[topic][document] += 1;
            of_word[topic][word] += 1;
        }
        let documents: f64 = in_document.as_flattened().iter().map(|&count| rising(alpha, count)).product();
        let topic = |&[a, b]: &[usize; 2]| rising(beta, a) * rising(beta, b) / rising(2.0 * beta, a + b);
        let weight = documents * of_word.iter().map(topic).product::<f64>();
        of_word.sort_unstable();
        *exact.entry(of_word).or_default() += weight;
    }

    let mut visits = BTreeMap::<Vec<[usize; 2]>, f64>::new();
    for seed in 0..runs {
        let options = TrainOptions { alpha, beta, fit: Fit::Neither, samples: 1, seed, ..options(3, 15) };
        let model = trained(&["a a b", "a b"], &options);
        let table = table(&model);
        let counts = |topic: usize| {
            let size = 5.0 * f64::from(model.shares()[topic]) + 2.0 * beta;
            [0, 1].map(|word| (f64::from(table[word][topic]) * size - beta).round() as usize)
        };
        let mut state: Vec<_> = (0..3).map(counts).collect();
        state.sort_unstable();
        *visits.entry(state).or_default() += 1.0;
    }
    assert!(visits.keys().all(|state| exact.contains_key(state)), "{visits:?}");
    let total: f64 = exact.values().sum();
    for (state, weight) in &exact {
        let (expected, seen) = (weight / total * runs as f64, visits.get(state).copied().unwrap_or(0.0));
        assert!((seen - expected).abs() < 3.5 * expected.sqrt(), "{state:?}: {seen} visits, against {expected}");
    }
}

/// The text is large enough to be sampled in four stripes.
#[test]
fn the_seed_alone_decides_the_model() {
    let corpus = corpus(&planted(3000, 100, 2));
    let model = |threads, seed| {
        let options = TrainOptions { threads, seed, fit: Fit::Both, ..options(10, 11) };
        train(corpus.clone(), None, &options, &Monitor::default()).unwrap()
    };
    let first = model(1, 1);
    assert!(saved(&first) == saved(&model(2, 1)) && saved(&first) == saved(&model(5, 1)));
    assert_ne!(table(&first), table(&model(1, 2)));
    assert!(first.perplexity().unwrap() < 60.0, "{:?}", first.curve());
}

#[test]
fn priors_are_fitted_only_when_asked() {
    let documents = planted(300, 50, 3);
    let model = |fit| trained(&documents, &TrainOptions { alpha: 1.0, beta: 0.5, fit, ..options(PLANTED, 100) });
    let (neither, alpha, both) = (model(Fit::Neither), model(Fit::Alpha), model(Fit::Both));
    assert_eq!((neither.alpha(), neither.beta(), alpha.beta()), (&[1.0; PLANTED][..], 0.5, 0.5));
    // Documents have two topics of the six, and topics a sixth of the words.
    assert!(alpha.alpha().iter().all(|&alpha| (0.03..0.2).contains(&alpha)), "{:?}", alpha.alpha());
    assert!(both.beta() < 0.1, "{}", both.beta());
    assert!(alpha.perplexity() < neither.perplexity());
}

#[test]
fn perplexity_is_that_of_each_second_half() {
    let held_out = planted(20, 31, 5);
    let model = train(corpus(&planted(200, 40, 4)), Some(&corpus(&held_out)), &options(4, 20), &Monitor::default());
    let (model, mut scores) = (model.unwrap(), Vec::new());
    let table = table(&model);
    for document in &held_out {
        let mut tokens = Vec::new();
        model.encode(document, &mut tokens);
        let (seen, unseen) = tokens.split_at(tokens.len() / 2);
        let mixture = model.infer(&seen.iter().map(|&token| (token, 1.0)).collect::<Vec<_>>()).unwrap();
        scores.extend(unseen.iter().map(|&token| dot(&table[token as usize], &mixture).ln()));
    }
    assert_close(
        model.perplexity().unwrap(),
        (-scores.iter().sum::<f32>() / scores.len() as f32).exp(),
        0.01,
        "perplexity",
    );
}

#[test]
fn limits_choose_the_words() {
    let kept = |change: fn(&mut TrainOptions)| {
        let mut options = options(2, 1);
        change(&mut options);
        words(&trained(&["The cat, the CAT; the dog", "the dog ran ran ran", "the end"], &options)).join(" ")
    };
    assert_eq!(kept(|_| {}), "the ran cat dog");
    assert_eq!(kept(|options| options.min_count = 1), "the ran cat dog end");
    assert_eq!(kept(|options| options.stop_words = vec!["THE".into(), "ran".into()]), "cat dog");
    assert_eq!(kept(|options| options.max_share = 0.5), "ran cat");
    assert_eq!(kept(|options| (options.drop_commonest, options.max_words) = (1, Some(2))), "ran cat");
}

#[test]
fn text_is_cut_into_documents() {
    let cut = |name: &str, text: &str, split: Split| {
        let mut found = Vec::new();
        read_documents(named_lines(name, text), &split, |text| {
            found.push(text.trim().to_owned());
            Ok::<_, lugha::Error>(())
        })
        .map_or_else(|error| error.to_string(), |()| found.join("|"))
    };
    let (text, column) = ("\u{feff}a\r\nb\r\n \r\n\r\nc\r\nd\r\ne", || Split::Column("text".into()));
    assert_eq!(cut("text", text, Split::Blocks), "a b|c d e");
    assert_eq!(cut("text", text, Split::Lines(1)), "a|b|c|d|e");
    assert_eq!(cut("text", text, Split::Lines(3)), "a b c|d e");
    assert_eq!(cut("text", text, Split::Files), "a b c d e");
    assert_eq!(cut("a.csv", "\u{feff}Text,id\r\n\"a, \"\"b\"\"\nc\",1\r\n\r\n,2\r\nd,3", column()), "a, \"b\" c||d");
    assert_eq!(cut("a.csv", "id;text\n  \n1;a, b\n", column()), "a, b");
    assert_eq!(cut("-", "id\ttext\n1\t\"a\n2\tb, c\n", column()), "\"a|b, c");
    assert!(cut("a.csv", "id,body\n1,a\n", column()).contains("id, body"));
    assert!(cut("a.csv", "id,text\n1,a,b\n", column()).contains("a.csv:2"));
    assert!(cut("a.TSV.gz", "id\ttext\n", Split::Blocks).contains("--column"));
}

#[test]
fn what_cannot_be_trained_is_refused() {
    let failure = |documents: &[&str], options: &TrainOptions, monitor: &Monitor| {
        train(corpus(documents), None, options, monitor).unwrap_err()
    };
    let (usual, silent) = (options(2, 5), Monitor::default());
    assert!(failure(&["", "?!"], &usual, &silent).to_string().contains("no documents"));
    assert!(failure(&["a a b b"], &usual, &silent).to_string().contains("one document"));
    assert!(failure(&["a", "b"], &usual, &silent).to_string().contains("no words"));
    for wrong in [options(0, 5), options(10_001, 5), options(2, 0), TrainOptions { alpha: f64::NAN, ..options(2, 5) }] {
        assert_eq!(failure(&["a a", "b b"], &wrong, &silent).kind(), ErrorKind::InvalidArgument);
    }
    let cancellation = Cancellation::default();
    cancellation.cancel();
    assert_eq!(failure(&["a a", "b b"], &usual, &silent.with_cancellation(cancellation)).kind(), ErrorKind::Cancelled);
}

#[test]
fn any_shape_of_corpus_gives_distributions() {
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..60 {
        let documents = planted(random.usize(2..12), random.usize(1..30), random.u64(..));
        let [alpha, beta] = [(); 2].map(|()| 10_f64.powi(random.i32(-4..3)));
        let options = TrainOptions { alpha, beta, min_count: 1, fit: Fit::Both, ..options(random.usize(1..40), 21) };
        let model = trained(&documents, &options);
        let table = table(&model);
        for topic in 0..model.topics() {
            assert_close(table.iter().map(|row| row[topic]).sum(), 1.0, 1e-4, "a topic");
        }
        assert_close(model.unigrams().iter().sum(), 1.0, 1e-4, "the unigrams");
        assert_close(model.infer_text(&documents[0]).unwrap().iter().sum(), 1.0, 1e-4, "a mixture");
    }
}
