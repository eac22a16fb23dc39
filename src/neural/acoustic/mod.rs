//! wav2vec2 with a CTC head: from samples to a row of logits for each frame.

mod checkpoint;
mod network;
mod shape;
mod tokens;
mod waveform;

use std::sync::Arc;

pub use checkpoint::{ACOUSTIC_KIND, AcousticCheckpoint};
pub(super) use shape::{AcousticShape, Stage};
#[cfg(feature = "hub")]
pub(super) use tokens::Tokens;

use self::checkpoint::Description;
use self::network::{Runner, Wav2Vec2};
use super::loader::Loader;
use super::network::Chosen;
use crate::backend::Backend;
use crate::base::{Device, Monitor, Precision, Result};
use crate::text::alphabet::Alphabet;

type Emit = Box<dyn FnMut(&[&[f32]]) -> Result<Vec<Vec<f32>>> + Send>;

/// A CTC acoustic model on a back end: immutable, and shared between threads.
pub struct AcousticModel {
    description: Description,
    alphabet: Alphabet,
    device: Device,
    precision: Option<Precision>,
    /// Makes a runner with so many threads. It holds the weights, and hides the type of their back end.
    make_runner: Box<dyn Fn(usize) -> Result<Emit> + Send + Sync>,
}

/// One user's working memory for an [`AcousticModel`], whose weights it keeps alive.
pub struct AcousticRunner(Emit);

impl AcousticRunner {
    /// The logits of each of `windows`, `[frames, alphabet]`; none for a window that is too short for one frame. Each
    /// window is normalised by itself if the model expects that, and its result does not depend on the others.
    pub fn emit(&mut self, windows: &[&[f32]]) -> Result<Vec<Vec<f32>>> {
        self.0(windows)
    }
}

impl AcousticModel {
    /// Puts `checkpoint` on `device`, in a precision chosen as for [`super::Network::open`].
    pub fn open(
        checkpoint: &AcousticCheckpoint,
        device: Device,
        precision: Option<Precision>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let (precision, model) = match Chosen::new(device, precision, checkpoint.precision(), false)? {
            Chosen::Cpu(cpu, precision) => (precision, Self::new(checkpoint, cpu, monitor)?),
            #[cfg(feature = "cuda")]
            Chosen::Cuda(cuda) => (cuda.precision(), Self::new(checkpoint, cuda, monitor)?),
        };
        Ok(Self { precision: Some(precision), ..model })
    }

    /// Puts `checkpoint` on any back end.
    #[doc(hidden)]
    pub fn new<B: Backend>(checkpoint: &AcousticCheckpoint, backend: B, monitor: &Monitor) -> Result<Self> {
        let (description, device) = (checkpoint.description.clone(), backend.device());
        let alphabet = description.tokens.alphabet()?;
        let network =
            Arc::new(Wav2Vec2::load(&mut Loader::new(&backend, &checkpoint.parameters, monitor), &description)?);
        let make_runner = Box::new(move |threads| {
            let mut runner = Runner::new(Arc::clone(&network), backend.queue(threads)?);
            Ok(Box::new(move |windows: &[&[f32]]| runner.emit(windows)) as Emit)
        });
        Ok(Self { description, alphabet, device, precision: None, make_runner })
    }

    /// A runner that uses `threads` on the CPU: zero means one for each core, and one spawns none.
    pub fn runner(&self, threads: usize) -> Result<AcousticRunner> {
        (self.make_runner)(threads).map(AcousticRunner)
    }

    /// The token of each column of logits.
    pub fn alphabet(&self) -> &Alphabet {
        &self.alphabet
    }

    /// Samples in a second.
    pub fn sampling_rate(&self) -> u32 {
        self.description.sampling_rate
    }

    /// The samples from the start of one frame to the start of the next.
    pub fn samples_per_frame(&self) -> usize {
        self.description.shape.hop()
    }

    /// The frames of a window of `samples`.
    pub fn frames(&self, samples: usize) -> usize {
        self.description.shape.frames(samples)
    }

    /// The language whose adapter is loaded, if the model has one for each.
    pub fn language(&self) -> Option<&str> {
        self.description.tokens.language.as_deref()
    }

    /// The `model_type` of the model's configuration.
    pub fn family(&self) -> &str {
        &self.description.family
    }

    /// Where the model computes.
    pub fn device(&self) -> Device {
        self.device
    }

    /// The number format that [`Self::open`] chose; `None` on a back end that the caller made.
    pub fn precision(&self) -> Option<Precision> {
        self.precision
    }
}
