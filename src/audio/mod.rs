//! Sound on its way to a recogniser: decoding files, mixing channels, resampling, and Whisper's features.
//!
//! Everything streams, so memory does not depend on a recording's length. Samples lie in -1 to 1.

mod convert;
mod downmix;
mod file;
mod formats;
mod mel;
mod recording;
mod resample;

pub use convert::Sample;
pub use mel::LogMel;
pub use recording::Recording;
pub use resample::Resampler;

#[doc(hidden)]
pub use self::{convert::Converter, formats::EXTENSIONS};
