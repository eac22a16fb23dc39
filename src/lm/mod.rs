//! The interfaces that join every source of scores to every search. Scores are natural logarithms.
//!
//! Every [`Scorer`] obeys these laws, which one test suite checks for all of them:
//!
//! 1. A state never changes, and can be extended many times in any order.
//! 2. Equal states have equal futures, so search may merge on them.
//! 3. A row's entry equals the pair's score; the end token's entry equals `finish`.
//! 4. Batch size, batch order and `retain` change no score beyond a stated tolerance.
//! 5. Step scores plus `finish` equal the whole sequence's score.
//! 6. A model that says it is normalised sums to one.
//! 7. Minus infinity forbids a token; NaN is an error; a weight of zero changes nothing.

pub mod backoff;
#[doc(hidden)]
pub mod expectation;
mod exponential;
mod lookup;
mod rows;
mod scorer;
mod states;
mod weights;

pub(crate) use exponential::exp;
pub use lookup::{Lookup, LookupScorer};
pub use rows::{Candidate, Entry, Rows, Term, Vector};
pub use scorer::{Alignment, Context, Info, Model, Scorer, ScorerOptions, StateId, check_batch};

#[doc(hidden)]
pub use self::{rows::select_best, weights::mixture_weights};

pub(crate) use states::StateTable;
pub(crate) use weights::{add_responsibilities, weights_of};
