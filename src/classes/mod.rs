//! Word classes: finding them in text, their files, and language models over them.
//!
//! ```
//! use lugha::base::{Input, Monitor};
//! use lugha::classes::{InduceOptions, Text, induce};
//! use lugha::text::Lines;
//!
//! let sentences = "the cat ran\na dog sat\nthe dog ran\na cat sat\nthe cat sat\na dog ran\n";
//! let text = Text::read([Input::new("example", sentences.as_bytes()).map(Lines::new)], &Monitor::default())?;
//! let classes = induce(&text, &InduceOptions { classes: Some(3), ..Default::default() }, &Monitor::default())?;
//! assert_eq!(classes.class_of("cat"), classes.class_of("dog"));
//! assert_ne!(classes.class_of("cat"), classes.class_of("ran"));
//! # Ok::<(), lugha::Error>(())
//! ```

mod exchange;
mod file;
mod induce;
mod lists;
mod lm;
mod network;
mod spelling;
mod text;

pub use file::{Classes, Members};
pub use induce::{InduceOptions, Method, induce};
pub use lm::ClassModel;
pub use network::{Graph, Link, Network};
pub use text::Text;

pub(crate) use lm::Tagged;

/// The kind of container that holds a class language model.
#[doc(hidden)]
pub const KIND: &str = "classes";

/// The most words in one member of a class.
pub const MAX_PHRASE: usize = 32;
