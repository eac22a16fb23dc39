//! The layers of wav2vec2, and one user's runs through them.

use std::sync::Arc;

use super::checkpoint::Description;
use super::shape::{AcousticShape, Stage};
use super::waveform::{self, CHANNEL_EPSILON};
use crate::backend::{Activation, Addend, Backend, Batch, Buffer, Convolution, Linear, Norm, NormKind, Pool, Queue};
use crate::base::{Array, Error, Result, try_filled, try_reserve};
use crate::neural::loader::Loader;
use crate::neural::scorer::{RunRows, in_runs};
use crate::neural::transformer::{Buffers, Stack};

/// A frame's way through the convolutions takes about as much memory as this many rows of a transformer.
const ROWS_PER_FRAME: usize = 16;

pub struct Wav2Vec2<B: Backend> {
    shape: AcousticShape,
    normalises: bool,
    /// The first stage: `[taps and then biases, channels]`.
    filters: Array<f32>,
    /// The gain and bias of the first stage's norm, if that is over the window.
    window_norm: Option<[Array<f32>; 2]>,
    /// The other stages.
    convolutions: Vec<Convolution<B>>,
    /// One for each stage, or none.
    frame_norms: Vec<Norm<B>>,
    feature_norm: Norm<B>,
    projection: Linear<B>,
    positions: Convolution<B>,
    encoder: Stack<B>,
    head: Linear<B>,
    columns: usize,
}

impl<B: Backend> Wav2Vec2<B> {
    pub fn load(loader: &mut Loader<'_, B>, description: &Description) -> Result<Self> {
        let shape = &description.shape;
        shape.check()?;
        let (first, width, features) = (shape.stages[0], shape.encoder.width, shape.features());
        let (taps, groups, columns) = (shape.position_taps, shape.position_groups, description.tokens.names.len());
        let convolutions = (1..).zip(shape.stages.windows(2)).map(|(index, pair)| {
            let Stage { channels, taps, stride } = pair[1];
            let linear = loader.linear(&format!("convolution.{index}"), channels, taps * pair[0].channels)?;
            Ok(Convolution { linear, kernel: taps, stride, padding: [0, 0], groups: 1 })
        });
        let convolutions = convolutions.collect::<Result<_>>()?;
        let frame_norms = shape.stages.iter().enumerate().filter(|_| shape.norms_frames).map(|(index, stage)| {
            loader.norm(&format!("convolution.{index}.norm"), NormKind::Layer, stage.channels, CHANNEL_EPSILON)
        });
        let [gain, bias] =
            ["gain", "bias"].map(|part| loader.numbers(&format!("convolution.0.norm.{part}"), first.channels));
        Ok(Self {
            shape: shape.clone(),
            normalises: description.normalises,
            filters: loader.numbers("filters", (first.taps + 1) * first.channels)?,
            window_norm: Some([gain?, bias?]).filter(|_| !shape.norms_frames),
            convolutions,
            frame_norms: frame_norms.collect::<Result<_>>()?,
            feature_norm: loader.norm("features.norm", NormKind::Layer, features, shape.encoder.epsilon)?,
            projection: loader.linear("projection", width, features)?,
            positions: Convolution {
                linear: loader.linear("positions", width, taps * (width / groups))?,
                kernel: taps,
                stride: 1,
                padding: [taps / 2, (taps - 1) / 2],
                groups,
            },
            encoder: Stack::load(loader, "encoder", &shape.encoder, None)?,
            head: loader.linear("head", columns, width)?,
            columns,
        })
    }

    /// Runs `samples` of audio through every stage. `buffers` is the streams of samples and filters, and then each stage's output.
    fn convolve(&self, queue: &mut B::Queue, buffers: &[Buffer], samples: usize) -> Result<()> {
        let (activation, mut len) = (self.shape.activation, samples);
        let fused = if self.shape.norms_frames { Activation::Identity } else { activation };
        for (index, stage) in self.shape.stages.iter().enumerate() {
            let out = buffers[2 + index];
            match index.checked_sub(1) {
                None => queue.filter(buffers[0], buffers[1], stage.stride, fused, out)?,
                Some(before) => queue.convolve(buffers[2 + before], &[len], &self.convolutions[before], fused, out)?,
            }
            self.frame_norms.get(index).map_or(Ok(()), |norm| queue.norm_in_place(out, norm, activation))?;
            len = (len - stage.taps) / stage.stride + 1;
        }
        Ok(())
    }
}

pub struct Runner<B: Backend> {
    // First, so that a device finishes its work before the weights can go.
    queue: B::Queue,
    network: Arc<Wav2Vec2<B>>,
    /// See [`Wav2Vec2::convolve`].
    stages: Vec<Buffer>,
    buffers: Buffers,
    /// The convolution for positions, and the head's output.
    ordered: Buffer,
    logits: Buffer,
    /// One pool, named once for each layer: a layer's keys are spent when it ends.
    pools: Vec<Pool>,
    rows: RunRows,
}

impl<B: Backend> Runner<B> {
    pub fn new(network: Arc<Wav2Vec2<B>>, mut queue: B::Queue) -> Self {
        let Wav2Vec2 { shape, encoder, columns, .. } = &*network;
        let mut stages = vec![queue.stream(1), queue.stream(shape.stages[0].channels)];
        stages.extend(shape.stages.iter().map(|stage| queue.buffer(stage.channels)));
        let (buffers, pools) =
            (encoder.buffers(&mut queue), vec![queue.key_pool(&encoder.attention); encoder.shape.layers]);
        let (ordered, logits) = (queue.buffer(encoder.shape.width), queue.buffer(*columns));
        Self { queue, network, stages, buffers, ordered, logits, pools, rows: RunRows::default() }
    }

    /// See [`super::AcousticRunner::emit`].
    pub fn emit(&mut self, windows: &[&[f32]]) -> Result<Vec<Vec<f32>>> {
        let network = Arc::clone(&self.network);
        let (frames, limit) = (|window: &&[f32]| network.shape.frames(window.len()), network.encoder.shape.positions);
        if let Some(len) = windows.iter().map(frames).find(|&len| len > limit) {
            return Err(Error::invalid(format!("a window has {len} frames, and this model takes at most {limit}")));
        }
        let mut emissions = Vec::new();
        in_runs(windows, self.queue.row_budget(), frames, |part| {
            let mut logits = &self.run(part)?[..];
            let split = |window| logits.split_off(..frames(window) * network.columns).unwrap_or_default().to_vec();
            emissions.extend(part.iter().map(split));
            Ok(())
        })?;
        Ok(emissions)
    }

    /// The logits of `windows`, end to end.
    fn run(&mut self, windows: &[&[f32]]) -> Result<Vec<f32>> {
        let (mut features, mut lengths) = (Vec::new(), Vec::new());
        self.rows.clear();
        for window in windows {
            if let frames @ 1.. = self.network.shape.frames(window.len()) {
                self.extract(window, frames, &mut features)?;
                self.rows.push_sequence(frames);
                lengths.push(frames);
            }
        }
        let Self { queue, network, stages, buffers, ordered, logits, pools, rows } = self;
        if lengths.is_empty() {
            return Ok(Vec::new());
        }
        rows.slots.extend(0..rows.positions.len() as u32);
        rows.own.slots.extend_from_slice(&rows.slots);
        queue.reserve(pools[0], rows.slots.len())?;
        let input = stages[stages.len() - 1];
        queue.write(input, &features)?;
        queue.run(&rows.batch(), None, &|queue| {
            queue.norm_in_place(input, &network.feature_norm, Activation::Identity)?;
            queue.linear(input, &network.projection, Activation::Identity, buffers.states)?;
            queue.convolve(buffers.states, &lengths, &network.positions, network.shape.activation, *ordered)?;
            queue.begin(buffers.states, Addend::Rows(*ordered), buffers.stream)?;
            network.encoder.forward(queue, buffers, pools, &[])?;
            queue.linear(buffers.states, &network.head, Activation::Identity, *logits)
        })?;
        let logits = queue.read(*logits)?;
        match logits.iter().all(|logit| logit.is_finite()) {
            true => Ok(logits),
            false => Err(Error::bad_input(
                "the network gave a non-finite logit; its weights may be damaged, or it overflows f16",
            )),
        }
    }

    /// Appends the last stage's output for the `frames` of `window` to `features`, a few frames at a time.
    fn extract(&mut self, window: &[f32], frames: usize, features: &mut Vec<f32>) -> Result<()> {
        let Self { queue, network, stages, .. } = self;
        let (shape, mut samples, mut filters) =
            (&network.shape, try_filled(0.0, window.len())?, network.filters.to_vec());
        waveform::prepare(window, network.normalises, &mut samples)?;
        if let Some([gain, bias]) = &network.window_norm {
            waveform::fold_norm(&mut filters, [gain, bias], &samples, shape.stages[0].stride)?;
        }
        queue.write(stages[1], &filters)?;
        try_reserve(features, frames * shape.features())?;
        let step = (queue.row_budget() / ROWS_PER_FRAME).max(1);
        for first in (0..frames).step_by(step) {
            let piece = &samples[first * shape.hop()..][..shape.samples(step.min(frames - first))];
            queue.write(stages[0], piece)?;
            queue.run(&Batch::default(), None, &|queue| network.convolve(queue, stages, piece.len()))?;
            features.extend(queue.read(stages[stages.len() - 1])?);
        }
        Ok(())
    }
}
