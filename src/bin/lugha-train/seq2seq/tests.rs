//! The trainer's encoder-decoders against the library's, and its short cuts against the long ways.

use std::path::Path;

use lugha::base::Precision;
use lugha::lm::{Context, Model, Rows, ScorerOptions};
use lugha::text::Tokenizer;
use lugha::text::subwords::Subwords;
use tch::{Kind, Reduction};

use super::head::Head;
use super::pretrained::Pretrained;
use super::tuning::Frozen;
use super::*;
use crate::fit::optimizer::Method;
use crate::fit::{Gradients, Metric, Point};
use crate::tests::{TEXT, corpus, distance, noise, parse};
use crate::translator::Shape;
use crate::weights::Role;

/// Random tokens, with random frames for sources if `window` is given.
struct Drawn<const ARE_LARGE: bool> {
    pairs: Vec<[Vec<Token>; 2]>,
    prompt: Vec<Token>,
    window: Option<[usize; 2]>,
}

impl<const ARE_LARGE: bool> Drawn<ARE_LARGE> {
    /// Sides have fewer than `longest` tokens.
    fn new(count: usize, longest: usize, vocabulary: usize, random: &mut Rng) -> Self {
        let mut side = || (0..random.usize(1..longest)).map(|_| random.u32(3..vocabulary as u32)).collect();
        Self { pairs: (0..count).map(|_| [side(), side()]).collect(), prompt: vec![0], window: None }
    }

    fn for_network(opened: &lugha::neural::Network) -> Self {
        // Longer than the distances that the fixtures tell apart.
        let drawn = Self::new(5, 30, opened.info().tokenizer.vocabulary().len(), &mut Rng::with_seed(1));
        let window = opened.whisper().map(|whisper| [2 * whisper.positions, whisper.mel_bins]);
        let prompt = [opened.start_token()].into_iter().chain(opened.whisper().map(|own| own.no_timestamps)).collect();
        Self { prompt, window, ..drawn }
    }
}

impl<const ARE_LARGE: bool> Examples for Drawn<ARE_LARGE> {
    const ARE_LARGE: bool = ARE_LARGE;

    fn len(&self) -> usize {
        self.pairs.len()
    }

    fn source_len(&self, index: usize) -> usize {
        self.window.map_or(self.pairs[index][0].len(), |window| window[0] / 2)
    }

    fn source(&self, index: usize, _: Option<&mut Rng>) -> Result<Source<'_>> {
        let frames = |window: [usize; 2]| Source::Frames(noise(&window, &mut Rng::with_seed(index as u64)));
        Ok(self.window.map_or(Source::Tokens(&self.pairs[index][0]), frames))
    }

    fn prompt(&self) -> &[Token] {
        &self.prompt
    }

    fn target(&self, index: usize) -> &[Token] {
        &self.pairs[index][1]
    }

    fn checksum(&self, index: usize) -> u64 {
        index as u64
    }

    fn score(&self, _: Arc<lugha::neural::Network>, _: usize, _: &Monitor) -> Result<Score> {
        Err(Error::invalid("random tokens have no score"))
    }
}

fn data(folder: &Path) -> Data {
    parse(&format!("--train a b --dev c d -o {}", folder.join("net.lugha").display()))
}

fn learning<'a>(
    opened: &lugha::neural::Network,
    export: Export,
    data: &'a Data,
    tuning: impl FnOnce(&Network) -> Tuning,
) -> Learning<'a, Drawn<false>> {
    let (network, [train, dev]) = (Network::new(opened, &export.config).unwrap(), [opened; 2].map(Drawn::for_network));
    let (defaults, identity) = (Defaults { batch_tokens: 1, optimizer: Method::Sgd, muon_rate: 1.0 }, Value::Null);
    Learning { tuning: tuning(&network), network, export, train, dev, data, defaults, identity, device: Device::Cpu }
}

fn finetuning<'a>(fixture: &str, rank: usize, frozen: &str, data: &'a Data) -> Learning<'a, Drawn<false>> {
    let folder = Path::new("tests/neural/fixtures").join(fixture);
    let model = Pretrained::read(&folder, Precision::F32, &Monitor::default()).unwrap();
    let frozen: Vec<Frozen> = frozen.split_whitespace().map(|part| part.parse().unwrap()).collect();
    let opened = model.open(&data.output.output).unwrap();
    learning(&opened, model.export, data, |network| Tuning::of(network, model.weights, rank, &frozen, 3).unwrap())
}

/// With no tensor at its first value, so that one that went astray would show.
fn moved(parameters: &[Parameter], spread: f32) -> Weights {
    let random = &mut Rng::with_seed(2);
    let draw = |one: &Parameter| {
        let step = Parameter { role: Role::Table(spread), ..one.clone() }.initial(random, Device::Cpu);
        (one.name.clone(), (one.initial(random, Device::Cpu) + step).set_requires_grad(true))
    };
    parameters.iter().map(draw).collect()
}

/// Each row of the trainer's, from padded groups, against the library's from the file.
fn check_parity(task: &Learning<'_, Drawn<false>>, weights: &Weights, what: &str) {
    let (file, monitor, examples) = (&task.data.output.output, &Monitor::default(), &task.train);
    task.export.write(file, &task.published(&crate::weights::copy(weights)), monitor).unwrap();
    let container = lugha::base::Container::parse(&lugha::base::Bytes::open(file, Default::default()).unwrap());
    let checkpoint = lugha::neural::Checkpoint::from_container(&container.unwrap()).unwrap();
    let opened = Arc::new(lugha::neural::Network::open(&checkpoint, lugha::base::Device::Cpu, None, monitor).unwrap());
    let mut scorer = opened.scorer(&ScorerOptions::default()).unwrap();

    let inputs = Inputs::new(examples, &[vec![0, 1, 2], vec![3], vec![4]], None, Device::Cpu).unwrap();
    let (states, head) = task.network.forward(&task.tuning.view(weights), &inputs, &mut Noise::None);
    let trained = states.mm(&head.matrix.tr()).log_softmax(1, Kind::Float);
    assert!(trained.std(true).double_value(&[]) > 0.3, "{what}");
    let places = (0..5).flat_map(|index| (0..examples.target(index).len()).map(move |len| (index, len)));
    for (row, (index, len)) in (0..).zip(places) {
        let (source, frames, skipped) = match examples.source(index, None).unwrap() {
            Source::Tokens(tokens) => (tokens, Vec::new(), 1),
            Source::Frames(frames) => (&[][..], Vec::try_from(frames.view([-1])).unwrap(), 0),
        };
        let prompt = &[&examples.prompt[skipped..], &examples.target(index)[..len]].concat();
        let state = scorer.start(&Context { prompt, source, frames: &frames, ..Context::default() }).unwrap();
        let mut rows = Rows::new(1, trained.size()[1] as usize);
        scorer.add_rows(&[state], 1.0, &mut rows).unwrap();
        let difference = distance(&Tensor::from_slice(&rows.to_vec(0)), &trained.get(row));
        assert!(difference < 1e-3, "{what}, example {index}, token {len}: {difference}");
        assert_eq!(inputs.labels.int64_value(&[row]), i64::from(examples.target(index)[len]));
    }
}

#[test]
fn translators_have_the_logits_of_the_library() {
    for options in ["--width 32 --heads 2 --layers 2", "--width 15 --heads 3 --layers 1 --decoder-layers 2 --hidden 10"]
    {
        let (folder, shape, (_, tokenizer)) =
            (tempfile::tempdir().unwrap(), parse::<Shape>(options), corpus(TEXT.into()));
        let (data, parameters) = (data(folder.path()), shape.parameters(tokenizer.vocabulary().len()));
        let (weights, export) = (moved(&parameters, 0.2), Export::over(tokenizer, shape.config(64), Precision::F32));
        let opened = export.open(&data.output.output, &crate::weights::copy(&weights)).unwrap();
        assert_eq!(opened.start_token(), Subwords::START);
        check_parity(&learning(&opened, export, &data, |_| Tuning::afresh(parameters)), &weights, options);
    }
}

#[test]
fn fine_tuned_models_have_the_logits_of_the_library() {
    for (fixture, rank) in ["t5", "mt5", "whisper-old"].into_iter().flat_map(|fixture| [(fixture, 0), (fixture, 4)]) {
        let folder = tempfile::tempdir().unwrap();
        let data = data(folder.path());
        let task = finetuning(fixture, rank, "", &data);
        check_parity(&task, &moved(&task.parameters(), 0.02), &format!("{fixture}, rank {rank}"));
    }
}

#[test]
fn fine_tuning_starts_from_the_model_and_changes_only_what_is_not_frozen() {
    let folder = tempfile::tempdir().unwrap();
    let data = data(folder.path());
    let never = ["model.encoder.embed_positions"];
    let lowest = ["model.encoder.conv", "model.encoder.embed", "model.encoder.layers.0", "model.encoder.layers.1"];
    for (fixture, rank, frozen, fixed) in [
        ("whisper-old", 0, "", &never[..]),
        ("whisper-old", 0, "Encoder:2", &lowest),
        ("t5", 0, "decoder embeddings", &["decoder", "encoder.block.0.layer.0.SelfAttention.relative"]),
        ("mt5", 2, "encoder", &["encoder", "layer_norm", "relative"]),
    ] {
        let (task, random) = (finetuning(fixture, rank, frozen, &data), &mut Rng::with_seed(1));
        let first = task.parameters().iter().map(|one| (one.name.clone(), one.initial(random, Device::Cpu))).collect();
        let (before, after) = (task.published(&first), task.published(&moved(&task.parameters(), 0.1)));
        for stored in lugha::neural::read_tensors(&Path::new("tests/neural/fixtures").join(fixture)).unwrap() {
            let (name, _, values) = stored.unwrap();
            assert!(before[&name].view([-1]).equal(&Tensor::from_slice(&values)), "{fixture}: {name}");
            let is_fixed = fixed.iter().any(|part| name.contains(part));
            assert_eq!(after[&name].equal(&before[&name]), is_fixed, "{fixture}, {frozen}: {name}");
        }
    }
}

#[test]
fn a_batch_in_parts_has_the_gradients_of_the_whole_and_reaches_every_parameter() {
    for (fixture, rank) in [("t5", 0), ("mt5", 2), ("whisper-old", 0)] {
        let folder = tempfile::tempdir().unwrap();
        let data = data(folder.path());
        let task = finetuning(fixture, rank, "", &data);
        let (parameters, weights) = (task.parameters(), moved(&task.parameters(), 0.02));
        let of = |batch: &[Vec<Group>]| Gradients::of(&task, &parameters, &weights, batch, &mut Noise::None).unwrap();
        let (whole, parts) =
            (of(&[vec![vec![0, 1, 2, 3]]]), of(&[vec![vec![0]], vec![vec![3], vec![1]], vec![vec![2]]]));
        assert!(whole.tokens == parts.tokens && (whole.loss - parts.loss).abs() < 1e-4);
        for ((a, b), parameter) in whole.gradients.iter().zip(&parts.gradients).zip(&parameters) {
            let size = a.abs().max().double_value(&[]);
            assert!(size > 0.0 && distance(a, b) < 1e-3 * size, "{fixture}: {}", parameter.name);
        }
    }
}

#[test]
fn the_head_has_the_loss_and_gradients_of_libtorch() {
    for (rows, smoothing, first_learned) in [(7, 0.0, 0), (600, 0.1, 0), (300, 0.3, 45)] {
        let random = &mut Rng::with_seed(1);
        let [states, matrix] = [[rows, 12], [50, 12]].map(|shape| noise(&shape, random).set_requires_grad(true));
        let labels = crate::torch::indices((0..rows).map(|_| random.u32(..50)), Device::Cpu);
        let ours =
            head::cross_entropy(&states, &Head { matrix: matrix.shallow_clone(), first_learned }, &labels, smoothing);
        let theirs =
            states.mm(&matrix.tr()).cross_entropy_loss::<Tensor>(&labels, None, Reduction::Mean, -1, smoothing);
        assert!(distance(&ours, &theirs) < 1e-5);
        let [ours, theirs] =
            [ours, theirs].map(|loss| Tensor::run_backward(&[loss], &[&states, &matrix], false, false));
        let learned = |gradients: &[Tensor]| gradients[1].slice(0, first_learned, None, 1);
        assert!(distance(&ours[0], &theirs[0]) < 1e-6 && distance(&learned(&ours), &learned(&theirs)) < 1e-6);
    }
}

fn check_batches<const ARE_LARGE: bool>(random: &mut Rng) {
    let (count, longest, tokens) = (random.usize(1..200), random.usize(2..60), random.usize(1..900));
    let examples = Drawn::<ARE_LARGE>::new(count, longest, 9, random);
    let [first, second] = [1, 2].map(|seed| batches::epoch(&examples, tokens, &mut Rng::with_seed(seed)));
    assert!(first.len() == second.len() && first.iter().all(|batch| !batch.concat().is_empty()));
    assert!(!ARE_LARGE || first.concat().iter().all(|part| part.concat().len() == 1));
    let mut all = first.concat().concat().concat();
    all.sort_unstable();
    assert_eq!(all, Vec::from_iter(0..count));
}

#[test]
fn an_epoch_has_each_example_once_in_as_many_batches_as_any_other() {
    for random in &mut (0..60).map(Rng::with_seed).collect::<Vec<_>>() {
        check_batches::<false>(random);
        check_batches::<true>(random);
    }
}

#[test]
fn batches_have_about_their_size_and_little_padding() {
    let examples = Drawn::<false>::new(20_000, 60, 9, &mut Rng::with_seed(1));
    let (mut used, mut all) = (0, 0);
    for batch in batches::epoch(&examples, 4096, &mut Rng::with_seed(1)) {
        let blocks = Inputs::new(&examples, &batch[0], None, Device::Cpu).unwrap().blocks;
        let size: i64 = blocks.iter().map(|block| block.count * block.lengths[0].max(block.lengths[1])).sum();
        assert!((3400..4800).contains(&size), "{size}");
        all += blocks.iter().map(|block| block.count * (block.lengths[0] + block.lengths[1])).sum::<i64>();
        used += batch[0].concat().iter().map(|&index| examples.pairs[index].concat().len() as i64).sum::<i64>();
    }
    assert!(used * 100 > all * 94, "{used} of {all}");
}

#[test]
fn the_score_picks_the_best_point_and_either_figure_shows_a_gain() {
    let point = |dev, metric, percent| Point {
        epochs: 0.0,
        seconds: 0.0,
        train: None,
        dev,
        score: Some(Score { metric, percent }),
    };
    let (bleu, cer) =
        (|dev, percent| point(dev, Metric::Bleu, percent), |dev, percent| point(dev, Metric::Cer, percent));
    assert!(bleu(5.0, 9.0).compare(&bleu(4.0, 8.0)).is_lt() && cer(5.0, 8.0).compare(&cer(4.0, 9.0)).is_lt());
    assert!(bleu(4.0, 0.0).compare(&bleu(5.0, 0.0)).is_lt());
    let earlier = [bleu(4.0, 0.0), bleu(5.0, 8.0)];
    assert!(
        bleu(3.9, 0.0).gains_on(&earlier) && bleu(6.0, 8.1).gains_on(&earlier) && !bleu(4.0, 8.0).gains_on(&earlier)
    );
    assert!(!bleu(4.0, 0.0).gains_on(&earlier[..1]));
}
