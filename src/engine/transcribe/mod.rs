//! Speech to text.

mod settings;
mod transcript;

pub use settings::{Settings, Task};
pub use transcript::{Event, Segment, Segmenter, Summary, Transcript, Word, text_of};
