//! Finding classes, against slow twins and planted ones.

use std::collections::{BTreeMap, HashMap, HashSet};

use lugha::base::{Cancellation, Monitor};
use lugha::classes::{Classes, InduceOptions, Method, Network, induce};

use crate::{grammar, lines, text};

const METHODS: [Method; 5] =
    [Method::Exchange, Method::Morphological, Method::Contextual, Method::EditDistance, Method::Random];

fn induced(sentences: &str, options: &InduceOptions) -> Classes {
    induce(&text(sentences), options, &Monitor::default()).unwrap()
}

fn options(method: Method, classes: usize) -> InduceOptions {
    InduceOptions { method, classes: Some(classes), ..InduceOptions::default() }
}

type Kind = fn(&str) -> &str;

/// The share of the words that have the same `kind` as most of their class.
fn purity(classes: &Classes, kind: Kind) -> f64 {
    let mut counts = HashMap::<&str, HashMap<_, usize>>::new();
    classes.iter().for_each(|(word, class)| *counts.entry(class).or_default().entry(kind(word)).or_default() += 1);
    counts.values().map(|kinds| kinds.values().max().unwrap()).sum::<usize>() as f64 / classes.iter().len() as f64
}

#[test]
fn planted_classes_are_found_at_any_thread_count() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut paradigm = |_| {
        let stem: String = (0..6).map(|_| random.lowercase()).collect();
        ["o", "a", "i"].map(|person| format!("{person}{stem} {person}{stem}re\n")).concat()
    };
    let (paradigms, sentences): (String, _) = ((0..30).map(&mut paradigm).collect(), grammar(300, 1));
    let (stem, ending): (Kind, Kind) = (|word| &word[1..7], |word| &word[word.len() - 1..]);
    for (method, sentences, count, kind, bounds) in [
        (Method::Exchange, &sentences, 4, ending, 0.999..1.1),
        (Method::Contextual, &sentences, 30, ending, 0.85..1.1),
        (Method::Random, &sentences, 30, ending, 0.0..0.65),
        (Method::Morphological, &paradigms, 30, stem, 0.95..1.1),
        (Method::EditDistance, &paradigms, 30, stem, 0.95..1.1),
        (Method::Random, &paradigms, 30, stem, 0.0..0.4),
    ] {
        let found = induced(sentences, &options(method, count));
        assert_eq!(found, induced(sentences, &InduceOptions { threads: 3, ..options(method, count) }), "{method:?}");
        assert_eq!((found.names().len(), found.iter().len()), (count, text(sentences).words().len()), "{method:?}");
        assert!(bounds.contains(&purity(&found, kind)), "{method:?}: {}", purity(&found, kind));
    }
}

#[test]
fn any_number_of_classes_is_met() {
    let mut random = fastrand::Rng::with_seed(3);
    for round in 0..40 {
        let mut word = || (0..random.usize(1..4)).map(|_| random.char('a'..='c')).chain([' ']).collect::<String>();
        let sentences: String =
            (0..=round).map(|line| (0..=line % 4).map(|_| word()).collect::<String>() + "\n").collect();
        let (words, count) = (text(&sentences).words().len(), random.usize(1..30));
        for method in METHODS {
            let settings = InduceOptions { depth: 1 + round % 3, iterations: 3, ..options(method, count) };
            assert_eq!(induced(&sentences, &settings).names().len(), count.min(words), "{method:?} {sentences:?}");
        }
    }
}

/// The log-likelihood of `sentences` under a bigram model of `classes`, less a constant.
fn likelihood(sentences: &str, classes: &HashMap<&str, &str>) -> f64 {
    let (mut pairs, mut totals) = (HashMap::<_, f64>::new(), HashMap::<_, f64>::new());
    for line in sentences.lines() {
        let sequence: Vec<_> =
            ["|"].into_iter().chain(line.split(' ').map(|word| classes[word])).chain(["|"]).collect();
        for pair in sequence.windows(2) {
            *pairs.entry((pair[0], pair[1])).or_default() += 1.0;
            *totals.entry(pair[0]).or_default() += 1.0;
        }
    }
    pairs.iter().map(|((a, b), count)| count * (count / totals[a] / totals[b]).ln()).sum()
}

#[test]
fn no_single_move_improves_on_the_classic_exchange() {
    for seed in 0..5 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut sentence =
            || (0..6).map(|_| random.u8(..20).min(random.u8(..20)).to_string()).collect::<Vec<_>>().join(" ");
        let sentences: String = (0..40).map(|_| sentence() + "\n").collect();
        let found = induced(&sentences, &InduceOptions { spelling_weight: 0.0, ..options(Method::Exchange, 5) });
        let classes: HashMap<_, _> = found.iter().collect();
        let reached = likelihood(&sentences, &classes);
        for (&word, other) in classes.keys().flat_map(|word| found.names().iter().map(move |name| (word, name))) {
            let mut moved = classes.clone();
            moved.insert(word, other);
            assert!(likelihood(&sentences, &moved) < reached + 0.03, "seed {seed}: {word} to {other}");
        }
    }
}

/// Dense iterative scaling, and then each word's mean probability of each other word.
fn dense_links(words: &[String], instances: &[(usize, HashSet<String>)], rounds: usize) -> Vec<Vec<f64>> {
    let mut observed = BTreeMap::<(&str, usize), f64>::new();
    for (word, features) in instances {
        features.iter().for_each(|feature| *observed.entry((feature, *word)).or_default() += 1.0);
    }
    let mut weights: BTreeMap<_, f64> = observed.keys().map(|&pair| (pair, 0.0)).collect();
    let probabilities = |weights: &BTreeMap<(&str, usize), f64>, features: &HashSet<String>| -> Vec<f64> {
        let score = |word| features.iter().filter_map(|feature| weights.get(&(&**feature, word))).sum::<f64>().exp();
        let total: f64 = (0..words.len()).map(score).sum();
        (0..words.len()).map(|word| score(word) / total).collect()
    };
    let own = |word: usize| instances.iter().zip(0_usize..).filter(move |(instance, _)| instance.0 == word);
    let rows = |weights: &_| instances.iter().map(|(_, features)| probabilities(weights, features)).collect::<Vec<_>>();
    for _ in 0..rounds {
        let rows = rows(&weights);
        for (&(feature, word), weight) in &mut weights {
            let having = instances.iter().zip(&rows).filter(|(instance, _)| instance.1.contains(feature));
            let most = instances.iter().map(|instance| instance.1.len()).max().unwrap();
            *weight += (observed[&(feature, word)] / having.map(|(_, row)| row[word]).sum::<f64>()).ln() / most as f64;
        }
    }
    let rows = rows(&weights);
    let mean = |word, other: usize| own(word).map(|(_, at)| rows[at][other]).sum::<f64>() / own(word).count() as f64;
    (0..words.len()).map(|word| (0..words.len()).map(|other| mean(word, other)).collect()).collect()
}

#[test]
fn sparse_training_equals_a_dense_twin() {
    let sentences = "andiko gindiko somo\ngisomo ndiko andiko somo\nasomo gindiko somo\nondiko andiko ndik\n";
    let corpus = text(sentences);
    let (words, mut contexts) = (corpus.words(), Vec::new());
    for line in sentences.lines() {
        let padded: Vec<_> = ["|", "|"].into_iter().chain(line.split(' ')).chain(["|", "|"]).collect();
        let context = |five: &[&str]| [0, 1, 3, 4].map(|at| format!("{at}={}", five[at])).into();
        contexts.extend(padded.windows(5).map(|five| (corpus.find(five[2]).unwrap(), context(five))));
    }
    let substrings = |word: &String| -> HashSet<String> {
        let spans = (0..word.len()).flat_map(|start| (start + 1..=word.len()).map(move |end| (start, end)));
        let kinds = |(start, end)| [("B", start == 0), ("I", start > 0 && end < word.len()), ("E", end == word.len())];
        let named = |span: (usize, usize)| {
            kinds(span)
                .into_iter()
                .filter(|kind| kind.1)
                .map(move |kind| format!("{}={}", kind.0, &word[span.0..span.1]))
        };
        spans.flat_map(named).collect()
    };
    let is_shared = |feature: &String| words.iter().filter(|word| substrings(word).contains(feature)).count() > 1;
    let shapes: Vec<_> =
        words.iter().map(|word| substrings(word).into_iter().filter(is_shared).collect()).enumerate().collect();
    for (method, instances) in [(Method::Contextual, contexts), (Method::Morphological, shapes)] {
        let settings = InduceOptions { iterations: 8, neighbours: 1, ..options(method, 2) };
        let network = Network::of(&corpus, &settings, &Monitor::default()).unwrap();
        for (word, expected) in dense_links(words, &instances, 8).into_iter().enumerate() {
            let best = (0..words.len()).filter(|&other| other != word).map(|other| expected[other]).fold(0.0, f64::max);
            let link = network.links(word)[0];
            for strength in [f64::from(link.strength), expected[link.to as usize]] {
                assert!((strength / best - 1.0).abs() < 1e-4, "{method:?} {}: {strength} for {best}", words[word]);
            }
        }
    }
}

#[test]
fn a_graph_keeps_words_as_text_and_boxes_apart() {
    let file = "a&b\t<i>\t0.5\n<i>\ta&b\t0.9\na&b\t\"q\\\t0.1\n<i>\tfar\t0.2\nfar\tfurther\t0.2\n";
    let network = Network::read(lines(file)).unwrap();
    let graph = network.around("A&B", 2, 5, &Monitor::default()).unwrap();
    let (svg, dot) = (graph.svg(), graph.dot());
    assert!(
        svg.contains(">a&amp;b<") && svg.contains(">&lt;i&gt;<") && !svg.contains("<i>") && !svg.contains("further")
    );
    assert!(
        dot.contains(r#"label="&quot;q\\""#) && dot.matches(" -- ").count() == 3 && dot.contains("9.00e-1"),
        "{dot}"
    );
    assert!(network.around("fur", 1, 5, &Monitor::default()).err().unwrap().to_string().contains("there are far"));

    let settings = InduceOptions { neighbours: 8, ..options(Method::Morphological, 1) };
    let network = Network::of(&text(&grammar(200, 1)), &settings, &Monitor::default()).unwrap();
    let svg = network.around("bator", 3, 8, &Monitor::default()).unwrap().svg();
    let numbers = |line: &str| line.split('"').skip(1).step_by(2).take(4).map(|field| field.parse().unwrap()).collect();
    let boxes: Vec<Vec<f64>> = svg.lines().filter(|line| line.contains("rx=")).map(numbers).collect();
    assert!(boxes.len() > 30);
    for (a, b) in boxes.iter().enumerate().flat_map(|(at, a)| boxes[..at].iter().map(move |b| (a, b))) {
        assert!((0..2).any(|axis| a[axis] + a[axis + 2] < b[axis] || b[axis] + b[axis + 2] < a[axis]), "{a:?} {b:?}");
    }
}

#[test]
fn every_long_method_can_be_cancelled() {
    let cancellation = Cancellation::default();
    cancellation.cancel();
    for &method in &METHODS[..4] {
        let outcome = induce(
            &text(&grammar(9, 1)),
            &options(method, 2),
            &Monitor::default().with_cancellation(cancellation.clone()),
        );
        assert_eq!(outcome.unwrap_err().kind(), lugha::ErrorKind::Cancelled);
    }
}
