//! What Whisper has beyond a translator: its control tokens, and the convolutions that take the place of embeddings.

mod config;

pub use config::WhisperConfig;

use super::loader::Loader;
use super::shape::{Order, SIZE_LIMIT, StackShape};
use crate::backend::{Activation, Addend, Backend, Buffer, Convolution, Queue};
use crate::base::{Error, Result};

/// The taps of both convolutions.
pub const TAPS: usize = 3;

/// The log-mel frames for each of the encoder's positions.
const STRIDE: usize = 2;

/// The way from log-mel frames to the encoder's stream.
pub struct Listener<B: Backend> {
    convolutions: [Convolution<B>; 2],
    positions: B::Vector,
    /// The frames and bins of one window.
    window: [usize; 2],
    width: usize,
    /// The layer and number of each head that follows the speech.
    pub alignment_heads: Vec<[usize; 2]>,
}

impl<B: Backend> Listener<B> {
    pub fn load(
        loader: &mut Loader<'_, B>,
        config: &WhisperConfig,
        encoder: &StackShape,
        decoder: &StackShape,
    ) -> Result<Self> {
        encoder.check()?;
        let (width, bins) = (encoder.width, config.mel_bins);
        let fits = config.positions == encoder.positions
            && encoder.order == Order::Given
            && decoder.order == Order::Added
            && bins <= SIZE_LIMIT;
        if !fits || !config.fits(decoder) {
            return Err(Error::bad_input("the model file is damaged: Whisper's settings do not fit its network"));
        }
        let mut convolution = |index: usize, inputs: usize, stride: usize| {
            let linear = loader.linear(&format!("convolution.{index}"), width, TAPS * inputs)?;
            Ok::<_, Error>(Convolution { linear, kernel: TAPS, stride, padding: [1, 1], groups: 1 })
        };
        Ok(Self {
            convolutions: [convolution(0, bins, 1)?, convolution(1, width, STRIDE)?],
            positions: loader.vector("encoder.positions", encoder.positions * width)?,
            window: [STRIDE * encoder.positions, bins],
            width,
            alignment_heads: config.alignment_heads.clone(),
        })
    }

    /// Fails unless `frames` is one window.
    pub fn check(&self, frames: &[f32]) -> Result<()> {
        let ([rows, bins], len) = (self.window, frames.len());
        if len == 0 {
            Err(Error::invalid("this is a speech model, which scores text only against audio; use `lugha transcribe`"))
        } else if len != rows * bins {
            Err(Error::invalid(format!("a window is {rows} frames of {bins} mel bins, but this has {len} numbers")))
        } else if !frames.iter().all(|value| value.is_finite()) {
            Err(Error::bad_input("the log-mel frames hold a number that is not finite"))
        } else {
            Ok(())
        }
    }

    /// Buffers for the frames, and for the first convolution's output.
    pub fn buffers(&self, queue: &mut B::Queue) -> [Buffer; 2] {
        [self.window[1], self.width].map(|columns| queue.buffer(columns))
    }

    /// Starts `stream` from the `windows` in `frames`. `spare` is as wide as the stream.
    pub fn forward(
        &self,
        queue: &mut B::Queue,
        [frames, inner]: [Buffer; 2],
        windows: usize,
        spare: Buffer,
        stream: Buffer,
    ) -> Result<()> {
        let lengths = vec![self.window[0]; windows];
        queue.convolve(frames, &lengths, &self.convolutions[0], Activation::Gelu, inner)?;
        queue.convolve(inner, &lengths, &self.convolutions[1], Activation::Gelu, spare)?;
        queue.begin(spare, Addend::Positions(&self.positions), stream)
    }
}
