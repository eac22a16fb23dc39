//! Adaptation while running: topics, a cache, mixture weights and hot words.
//!
//! A [`Session`] holds what one user's text has shown so far. [`Fitted`] puts a session on the tokens of a
//! search. A recipe is a file that describes a session, and opens as a model.
//!
//! ```
//! use lugha::base::Monitor;
//! use lugha::engine::adapt::{HotWords, Session};
//! use lugha::engine::decode::{Decoder, Settings};
//! use lugha::text::alphabet::Alphabet;
//!
//! let (monitor, alphabet) = (Monitor::default(), Alphabet::new(&["<blank>", "|", "j", "o", "y"], &Default::default())?);
//! let decoder = Decoder::new(alphabet, &[], None, &Settings::default(), &monitor)?;
//! let frames = [[0.0, 0.0, 0.4, 0.0, 0.6], [0.0, 0.0, 0.0, 1.0, 0.0]];
//! assert_eq!(decoder.decode(frames.as_flattened(), 5)?[0].text, "yo");
//!
//! let mut session = Session::default();
//! session.set_hot_words(HotWords::new([("Jo", 1.0)])?);
//! assert_eq!(decoder.with_session(&session, &monitor)?.decode(frames.as_flattened(), 5)?[0].text, "jo");
//! # Ok::<(), lugha::Error>(())
//! ```

mod adapted;
mod fitted;
mod options;
mod recipe;
mod session;
mod topics;

pub use crate::compose::phrases::HotWords;
pub(super) use adapted::is_look_up;
pub(super) use fitted::run_all;
pub use fitted::{Fitted, Part};
pub use options::{Adaptation, CacheOptions, TopicOptions};
pub use recipe::mix;
pub(super) use recipe::{describe as describe_recipe, is_recipe, open as open_recipe};
pub use session::Session;

#[doc(hidden)]
pub use recipe::files_of;
