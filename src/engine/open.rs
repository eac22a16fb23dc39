//! Opens a model of any kind, by what its bytes say it is.

use std::path::Path;
use std::sync::Arc;

use crate::base::{Bytes, Container, Device, Error, LoadMode, Monitor, Precision, Result};
use crate::lm::Model;

/// How to open a model. Settings that do not apply to its kind are ignored.
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    /// How a `.lugha` file comes into memory.
    pub load_mode: LoadMode,
    /// Where a network runs. N-grams always stay on the host.
    pub device: Device,
    /// A network's number format; `None` picks the device's default.
    pub precision: Option<Precision>,
    /// Hears warnings and progress, and may cancel.
    pub monitor: Monitor,
}

/// Opens the model at `path`.
pub fn open(path: &Path, options: &OpenOptions) -> Result<Arc<dyn Model>> {
    let container =
        Container::parse(&Bytes::open(path, options.load_mode)?).map_err(|error| error.at(path.display()))?;
    Err(Error::unsupported(format!("this build cannot open models of kind {:?}", container.kind())).at(path.display()))
}
