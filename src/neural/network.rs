//! A checkpoint on a back end: the [`Model`] of every neural family.

use std::any::Any;
use std::sync::Arc;

use super::checkpoint::{Checkpoint, Description};
use super::feed_forward::FeedForward;
use super::generation::Generation;
use super::languages::Direction;
use super::loader::Loader;
use super::scorer::{Head, NetworkScorer, Prefixes, Windows};
use super::shape::{Body, Order, StackShape};
use super::transformer::{Stack, Transformer};
use super::whisper::{Listener, WhisperConfig};
use crate::backend::Backend;
use crate::backend::cpu::Cpu;
use crate::base::{Device, Error, Monitor, Precision, Result};
use crate::lm::{Info, Model, Scorer, ScorerOptions};
use crate::text::subwords::Subwords;
use crate::text::{Token, Tokenizer};

/// Makes a scorer with so many threads. It holds the weights, and hides the type of their back end.
type MakeScorer = Box<dyn Fn(usize) -> Result<Box<dyn Scorer>> + Send + Sync>;

/// The back end that a device and a precision come to.
pub(super) enum Chosen {
    Cpu(Cpu, Precision),
    #[cfg(feature = "cuda")]
    Cuda(crate::backend::cuda::Cuda),
}

impl Chosen {
    /// For a checkpoint that was converted to `stored`, and whose activations may need a `wide_range`.
    #[cfg_attr(not(feature = "cuda"), expect(unused_variables))]
    pub fn new(device: Device, asked: Option<Precision>, stored: Option<Precision>, wide_range: bool) -> Result<Self> {
        match device {
            Device::Cpu => {
                let precision = asked.or(stored.filter(|&stored| stored == Precision::F32)).unwrap_or(Precision::Int8);
                Ok(Self::Cpu(Cpu::new(precision)?, precision))
            }
            #[cfg(feature = "cuda")]
            Device::Cuda(index) => Ok(Self::Cuda(crate::backend::cuda::Cuda::new(index, asked, wide_range)?)),
            #[cfg(not(feature = "cuda"))]
            Device::Cuda(_) => Err(Error::unsupported("this build has no CUDA back end")),
        }
    }
}

/// A neural language model, translator or Whisper, ready to score.
pub struct Network {
    info: Info,
    description: Description,
    source_tokenizer: Arc<Subwords>,
    precision: Option<Precision>,
    make_scorer: MakeScorer,
}

impl Network {
    /// Puts `checkpoint` on `device`. Without a `precision`, the CPU computes in int8, unless the
    /// checkpoint was converted to f32, and a GPU in half precision.
    pub fn open(
        checkpoint: &Checkpoint,
        device: Device,
        precision: Option<Precision>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let (precision, network) =
            match Chosen::new(device, precision, checkpoint.precision(), checkpoint.needs_wide_range())? {
                Chosen::Cpu(cpu, precision) => (precision, Self::new(checkpoint, cpu, monitor)?),
                #[cfg(feature = "cuda")]
                Chosen::Cuda(cuda) => (cuda.precision(), Self::new(checkpoint, cuda, monitor)?),
            };
        Ok(Self { precision: Some(precision), ..network })
    }

    /// Puts `checkpoint` on any back end.
    #[doc(hidden)]
    pub fn new<B: Backend>(checkpoint: &Checkpoint, backend: B, monitor: &Monitor) -> Result<Self> {
        let Checkpoint { description, tokenizers, parameters } = checkpoint;
        let Description { start, end, ref shape, .. } = *description;
        let (width, unknown) = (shape.vocabulary(), tokenizers.target.unknown());
        let markers_fit = [start, end].into_iter().chain(unknown).all(|token| (token as usize) < width);
        if !markers_fit || tokenizers.target.vocabulary().len() != width {
            return Err(Error::bad_input("the model file is damaged: its tokeniser does not fit its network"));
        }
        let mut info = Info {
            tokenizer: tokenizers.target.clone(),
            end,
            unknown,
            normalised: true,
            context_length: None,
            max_length: None,
            device: backend.device(),
        };
        let mut loader = Loader::new(&backend, parameters, monitor);
        // The largest matrix goes first, while there is the most room for its unconverted form.
        let head = Arc::new(Head { linear: loader.head(&shape.head, width, shape.state_width())?, width, end });
        let make_scorer: MakeScorer = match &shape.body {
            Body::FeedForward(shape) => {
                let network = Arc::new(FeedForward::load(&mut loader, shape)?);
                info.context_length = Some(shape.context);
                Box::new(move |threads| {
                    let mut queue = backend.queue(threads)?;
                    let windows = Windows::new(Arc::clone(&network), start, unknown, &mut queue);
                    Ok(Box::new(NetworkScorer::new(queue, windows, Arc::clone(&head))))
                })
            }
            Body::Transformer { encoder, decoder } => {
                let listener = match (&description.whisper, encoder) {
                    (Some(config), Some(encoder)) => Some(Listener::load(&mut loader, config, encoder, decoder)?),
                    (None, _) if encoder.iter().chain([decoder]).all(|stack| stack.order != Order::Given) => None,
                    _ => return Err(Error::bad_input("the model file is damaged: it is only in part a speech model")),
                };
                let network = Arc::new(Transformer {
                    listener,
                    encoder: encoder
                        .as_ref()
                        .map(|shape| Stack::load(&mut loader, "encoder", shape, None))
                        .transpose()?,
                    decoder: Stack::load(&mut loader, "decoder", decoder, encoder.as_ref())?,
                });
                // Whisper has no start token beside its prompt.
                info.max_length = Some(decoder.positions - usize::from(network.listener.is_none()));
                Box::new(move |threads| {
                    let mut queue = backend.queue(threads)?;
                    let prefixes = Prefixes::new(Arc::clone(&network), start, &mut queue);
                    Ok(Box::new(NetworkScorer::new(queue, prefixes, Arc::clone(&head))))
                })
            }
        };
        let source_tokenizer = Arc::clone(&tokenizers.source);
        Ok(Self { info, description: description.clone(), source_tokenizer, precision: None, make_scorer })
    }

    /// The network that `model` is, if it is one.
    pub fn of(model: &Arc<dyn Model>) -> Option<Arc<Self>> {
        (Arc::clone(model) as Arc<dyn Any + Send + Sync>).downcast().ok()
    }

    /// The `model_type` of the network's configuration, such as "marian".
    pub fn family(&self) -> &str {
        &self.description.family
    }

    /// The number format that [`Self::open`] chose; `None` on a back end that the caller made.
    pub fn precision(&self) -> Option<Precision> {
        self.precision
    }

    /// Whether the network has an encoder of text, and so needs a source sentence.
    pub fn is_translator(&self) -> bool {
        self.description.shape.encoder().is_some() && self.whisper().is_none()
    }

    /// The shapes of the encoder and the decoder, if the network has both.
    #[doc(hidden)]
    pub fn stacks(&self) -> Option<[&StackShape; 2]> {
        match &self.description.shape.body {
            Body::Transformer { encoder: Some(encoder), decoder } => Some([encoder, decoder]),
            _ => None,
        }
    }

    /// Whisper's settings, if the network is one.
    pub fn whisper(&self) -> Option<&WhisperConfig> {
        self.description.whisper.as_ref()
    }

    /// The most tokens in a source, markers included; `None` for a language model.
    pub fn max_source_length(&self) -> Option<usize> {
        self.description.shape.encoder().map(|encoder| encoder.positions)
    }

    /// The token that the network sees before every history.
    pub fn start_token(&self) -> Token {
        self.description.start
    }

    /// A translator's own search settings.
    pub fn generation(&self) -> &Generation {
        &self.description.generation
    }

    /// The name and prefix of each task that a T5 model lists.
    pub fn tasks(&self) -> Vec<(&str, &str)> {
        self.description.languages.tasks()
    }

    /// The conventions for translating between two languages. Those that the model does not need may be left out.
    #[doc(hidden)]
    pub fn direction(&self, source: Option<&str>, target: Option<&str>) -> Result<Direction> {
        if self.whisper().is_some() {
            return Err(Error::invalid("this is a speech model, not a translator; use it with `lugha transcribe`"));
        }
        if !self.is_translator() {
            return Err(Error::invalid(format!("this {} model is a language model, not a translator", self.family())));
        }
        self.description.languages.direction(&self.source_tokenizer, self.description.end, source, target)
    }
}

impl Model for Network {
    fn info(&self) -> &Info {
        &self.info
    }

    fn scorer(self: Arc<Self>, options: &ScorerOptions) -> Result<Box<dyn Scorer>> {
        (self.make_scorer)(options.threads)
    }
}
