//! Topic models: latent Dirichlet allocation, trained by collapsed Gibbs sampling.
//!
//! ```
//! use lugha::base::{Input, Monitor};
//! use lugha::text::Lines;
//! use lugha::topics::{Corpus, Split, TrainOptions, train};
//!
//! let text = "goal match team goal\nrain wind storm rain\n".repeat(10);
//! let mut corpus = Corpus::default();
//! corpus.read(Lines::new(Input::new("example", std::io::Cursor::new(text))?), &Split::Lines(1), &Monitor::default())?;
//! let model = train(corpus, None, &TrainOptions { topics: 2, ..TrainOptions::default() }, &Monitor::default())?;
//! let (sport, weather) = (model.infer_text("GOAL!").unwrap(), model.infer_text("Rain.").unwrap());
//! assert_ne!(sport[0] > 0.5, weather[0] > 0.5);
//! # Ok::<(), lugha::Error>(())
//! ```

mod corpus;
mod dense;
mod documents;
mod grid;
mod infer;
mod language;
mod model;
mod page;
mod priors;
mod sparse;
mod step;
mod train;

pub use corpus::Corpus;
pub use documents::{Split, read_documents};
pub use model::{Checkpoint, TopicModel};
pub use page::page;
pub use train::{Fit, TrainOptions, train};

#[doc(hidden)]
pub use documents::files_in;

pub(crate) use language::Familiarity;

/// The kind of container that holds a topic model.
#[doc(hidden)]
pub const KIND: &str = "topics";

/// The most topics that a model may have.
pub const MAX_TOPICS: usize = 10_000;
