//! What is done to text before training: cleaning, splitting, selecting, and comparing languages.
//!
//! Text goes through as rows: one line, or the lines of a parallel corpus that belong together.
//!
//! ```
//! use lugha::base::{Input, Monitor};
//! use lugha::corpus::{CleanOptions, Rows, clean};
//! use lugha::text::Lines;
//!
//! let text = Input::new("example", &b"<p>En ng'ama? See www.example.org</p>\nEn ng'ama?\n"[..]).map(Lines::new);
//! let mut kept = Vec::new();
//! let mut keep = |row: &[String]| Ok(kept.push(row[0].clone()));
//! clean(Rows::in_turn([text]), CleanOptions::default(), &Monitor::default(), &mut keep, &mut |_| Ok(()))?;
//! assert_eq!(kept, ["En ng'ama?", "See"]);
//! # Ok::<(), lugha::Error>(())
//! ```

mod clean;
mod distance;
mod lexicon;
mod rows;
mod split;

pub use clean::{CleanOptions, Leak, Removal, Report, Rule, Spelling, WordRules, clean};
pub use distance::{Columns, Distances, WordLists};
pub use lexicon::{Lexicon, Matching};
pub use rows::{Held, Rows, Sink};
pub use split::{Amount, Part, Partition, SplitOptions, Unit};
