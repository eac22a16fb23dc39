//! Back-off n-gram models: estimation, ARPA files, and layouts and KenLM binaries that are queried in place.
//!
//! Everything meets at `Tables`, the n-grams as sorted arrays. Estimation and the ARPA reader make
//! them; a layout is built from them and can give them back; the ARPA writer prints them.
//!
//! ```
//! use lugha::base::{Input, Monitor};
//! use lugha::lm::Lookup;
//! use lugha::ngram::{EstimateOptions, estimate};
//! use lugha::text::Lines;
//!
//! let text = Input::new("example", &b"the cat sat\nthe cat ran\na dog sat\n"[..]).map(Lines::new);
//! let model = estimate([text], &EstimateOptions::default(), &Monitor::default())?;
//! let (_, after_the) = model.step(&model.start(true), model.token(b"the"));
//! assert!(model.step(&after_the, model.token(b"cat")).0 > model.step(&after_the, model.token(b"dog")).0);
//! # Ok::<(), lugha::Error>(())
//! ```

mod arpa;
mod bits;
mod compact;
mod estimate;
mod fast;
mod kenlm;
mod linked;
mod mix;
mod model;
mod numbering;
mod parts;
mod prune;
mod save;
mod scorer;
mod sentences;
mod state;
mod storage;
mod tables;

pub use arpa::{ArpaOptions, read_arpa};
pub use estimate::{EstimateOptions, Estimator, Shard, estimate, read_word_list};
pub use mix::{MixOptions, fit_mix_weights, mix};
pub use model::NgramModel;
pub use prune::{PruneOptions, PruneTarget, prune};
pub use state::State;
pub use storage::Layout;

#[doc(hidden)]
pub use self::{mix::check_mix_weights, save::is_arpa_name};

pub(crate) use kenlm::has_magic as is_kenlm_binary;

use crate::base::Container;
use crate::text::{Block, Token};

/// The kind of container that holds an n-gram model.
#[doc(hidden)]
pub const KIND: &str = "ngram";
/// The kind of container that holds a shard of counts.
pub(crate) const COUNTS_KIND: &str = "counts";

/// The token of `<unk>` in every n-gram model.
pub const UNKNOWN: Token = 0;
/// The token of `<s>` in every n-gram model. It is never predicted: its score is minus infinity.
pub const START: Token = 1;
/// The token of `</s>` in every n-gram model.
pub const END: Token = 2;

/// The highest order that a model may have.
pub const MAX_ORDER: usize = 64;

/// The names of [`UNKNOWN`], [`START`] and [`END`].
const MARKERS: [&str; 3] = ["<unk>", "<s>", "</s>"];

/// What to call the file that `first` starts, if it is a model where text was expected.
pub(crate) fn model_kind(first: &Block) -> Option<&'static str> {
    match first.bytes() {
        bytes if Container::has_magic(bytes) => Some("a .lugha model"),
        bytes if is_kenlm_binary(bytes) => Some("a KenLM binary model"),
        _ => arpa::has_header(first).then_some("an ARPA model"),
    }
}
