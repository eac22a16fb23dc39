//! What only the inside of the trainer can show. `tests/train` runs the command.

use std::sync::Arc;

use clap::Parser;
use fastrand::Rng;
use lugha::base::{Input, Monitor, Precision};
use lugha::engine::sweep::Text;
use lugha::engine::{self, OpenOptions};
use lugha::lm::{Context, Rows, ScorerOptions};
use lugha::text::subwords::Subwords;
use lugha::text::{Segmenter, Tokenizer};
use tch::nn::{self, OptimizerConfig};
use tch::{Device, Kind, Tensor};

use crate::corpus::Corpus;
use crate::dropout::{Dropout, Noise};
use crate::export::Export;
use crate::fit::optimizer::{Method, Step, orthogonalised};
use crate::fit::{Defaults, Settings};
use crate::models::Family;
use crate::models::feed_forward::FeedForward;
use crate::models::transformer::Shape;
use crate::weights::{Parameter, Role, Weights};

pub const TEXT: &str = include_str!("../../../examples/data/harbour.txt");

pub fn parse<T: clap::Args>(options: &str) -> T {
    #[derive(Parser)]
    struct Alone<T: clap::Args> {
        #[command(flatten)]
        inner: T,
    }
    Alone::parse_from(std::iter::once("test").chain(options.split_whitespace())).inner
}

pub fn corpus(text: String) -> (Corpus, Arc<Subwords>) {
    let text = [Text::read(Input::new("text", std::io::Cursor::new(text)).unwrap()).unwrap()];
    let tokenizer = Subwords::over(&Segmenter::characters(), text.iter().map(Text::lines)).unwrap();
    (Corpus::read(&text, &tokenizer, "test", &Monitor::default()).unwrap(), Arc::new(tokenizer))
}

pub fn noise(shape: &[usize], random: &mut Rng) -> Tensor {
    Parameter::new("", shape, Role::Table(0.4)).initial(random, Device::Cpu)
}

pub fn distance(a: &Tensor, b: &Tensor) -> f64 {
    (a - b).abs().max().double_value(&[])
}

/// With no tensor at its first value, so that a bias or a gain that went astray would show.
fn check_parity<F: Family>(family: &F) {
    let ((corpus, tokenizer), random) = (corpus(TEXT.into()), &mut Rng::with_seed(1));
    let width = tokenizer.vocabulary().len();
    let drawn =
        |Parameter { name, shape, .. }| (name, noise(&Vec::from_iter(shape.iter().map(|&n| n as usize)), random));
    let weights: Weights = family.parameters(width).into_iter().map(drawn).collect();
    let folder = tempfile::tempdir().unwrap();
    let (file, export) = (folder.path().join("lm.lugha"), Export::over(tokenizer, family.config(), Precision::F32));
    export.write(&file, &family.published(&weights), &Monitor::default()).unwrap();
    let mut scorer = engine::open(&file, &OpenOptions::default()).unwrap().scorer(&ScorerOptions::default()).unwrap();

    let batch = family.batches(&corpus, 600, random).remove(0);
    let trained = family.logits(&weights, &corpus, &batch, &mut Noise::None).log_softmax(1, Kind::Float);
    assert!(trained.std(true).double_value(&[]) > 0.3);
    for (row, place) in (0..).zip(batch.into_iter().flatten()) {
        let prompt = corpus.tokens[..place as usize].rsplit(|&token| token == Subwords::END).next().unwrap();
        let (state, mut rows) = (scorer.start(&Context { prompt, ..Context::default() }).unwrap(), Rows::new(1, width));
        scorer.add_rows(&[state], 1.0, &mut rows).unwrap();
        let difference = distance(&Tensor::from_slice(&rows.to_vec(0)), &trained.get(row));
        assert!(difference < 2e-4, "place {place}: {difference}");
    }
}

#[test]
fn feed_forward_models_have_the_logits_of_the_library() {
    for (context, options) in [
        (4, "--embedding 8 --hidden 24 --layers 2 --activation relu"),
        (1, "--embedding 16 --hidden 16 --layers 1 --activation tanh --tied"),
        (7, "--embedding 12 --hidden 20 --layers 1 --activation gelu --tied"),
    ] {
        check_parity(&FeedForward { context, shape: parse(options) });
    }
}

#[test]
fn transformers_have_the_logits_of_the_library() {
    for options in ["--width 32 --heads 2 --layers 2", "--width 24 --heads 3 --layers 1 --hidden 10"] {
        check_parity(&parse::<Shape>(options));
    }
}

fn check_batches(family: &impl Family, corpus: &Corpus, tokens: usize) {
    let [first, second] = [1, 2].map(|seed| family.batches(corpus, tokens, &mut Rng::with_seed(seed)));
    assert!(first.len() == second.len() && first.iter().all(|batch| !batch.is_empty()));
    let mut places: Vec<_> = first.into_iter().flatten().flatten().collect();
    places.sort_unstable();
    assert_eq!(places, Vec::from_iter(1..=corpus.len()));
}

#[test]
fn an_epoch_has_each_token_once_in_as_many_batches_as_any_other() {
    for seed in 0..60 {
        let random = &mut Rng::with_seed(seed);
        let (longest, tokens) = (random.usize(1..60), random.usize(1..400));
        let (corpus, _) =
            corpus((0..random.usize(1..80)).map(|_| "a".repeat(random.usize(1..=longest)) + "\n").collect());
        check_batches(&FeedForward { context: 3, shape: parse("") }, &corpus, tokens);
        check_batches(&parse::<Shape>(&format!("--max-length {}", random.usize(2..70))), &corpus, tokens);
    }
}

#[test]
fn sgd_and_adamw_step_as_those_of_libtorch_do() {
    for (method, options) in [(Method::Adamw, "--optimizer adamw"), (Method::Sgd, "--optimizer sgd")] {
        let recipe = parse::<Settings>(&format!("{options} --weight-decay 0.2")).recipe(&Defaults {
            batch_tokens: 1,
            optimizer: Method::Muon,
            muon_rate: 1.0,
        });
        let (parameter, random) = (Parameter::new("w", &[5, 7], Role::Matrix(1.0)), &mut Rng::with_seed(1));
        let (mut ours, store) = (noise(&[5, 7], random), nn::VarStore::new(Device::Cpu));
        let theirs = store.root().var_copy("w", &ours);
        let mut reference = match method {
            Method::Sgd => nn::sgd(0.0, 0.0, 0.2, false).build(&store, 0.05),
            _ => nn::adamw(0.9, 0.99, 0.2).build(&store, 0.05),
        };
        let moments = method.moments(&parameter).into_iter().map(|name| (name, ours.zeros_like())).collect();
        for number in 1..30 {
            let gradient = noise(&[5, 7], random);
            reference.as_mut().unwrap().backward_step(&(&theirs * &gradient * 0.5).sum(Kind::Float));
            Step { recipe: &recipe, number, learning_rate: 0.05, scale: 0.5 }
                .apply(&parameter, &mut ours, gradient, &moments);
        }
        assert!(distance(&ours, &theirs) < 1e-5, "{options}");
    }
}

#[test]
fn orthogonalising_keeps_the_singular_vectors_and_evens_the_values() {
    for shape in [[12, 40], [40, 12]] {
        let matrix = noise(&shape, &mut Rng::with_seed(1)) * 100.0;
        let (left, _, right) = matrix.svd(true, true);
        let values = left.tr().mm(&orthogonalised(&matrix)).mm(&right);
        assert!(distance(&values, &values.diag(0).diag(0)) < 1e-3);
        assert!(distance(&values.diag(0), &Tensor::from(1.0)) < 0.35);
    }
}

#[test]
fn dropout_keeps_the_mean_and_does_not_depend_on_earlier_masks() {
    let ones = |len| Tensor::ones([len, 100], (Kind::Float, Device::Cpu));
    let mask = |dropout: &mut Dropout, seed, len| Noise::Training(dropout, Rng::with_seed(seed)).drop(ones(len));
    let (mut fresh, mut used) = (Dropout::new(0.3, 1), Dropout::new(0.3, 1));
    let (first, other) = (mask(&mut fresh, 1, 1000), mask(&mut used, 2, 5000));
    assert!(first.equal(&mask(&mut used, 1, 1000)) && !first.equal(&other.narrow(0, 0, 1000)));
    assert!((first.mean(Kind::Float).double_value(&[]) - 1.0).abs() < 0.01);
    assert!((first.eq(0.0).mean(Kind::Float).double_value(&[]) - 0.3).abs() < 0.01);
}
