//! A long call's contact with its caller: cancellation, log messages and progress.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Error, ErrorKind, Result};

/// A flag that any thread may raise to stop the calls that watch it. Clones share the flag.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// Asks the watching calls to stop soon, with [`ErrorKind::Cancelled`].
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether [`Self::cancel`] has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// How much a log message matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// A choice that the call made by itself.
    Note,
    /// Something in the input is probably not what its author meant.
    Warning,
}

/// How far one stage of a long call has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// What is being done, such as "counting".
    pub stage: &'a str,
    /// Units of work done in this stage.
    pub done: u64,
    /// Units of work in this stage, where known.
    pub total: Option<u64>,
}

type LogFn = dyn Fn(Level, &str) + Send + Sync;
type ProgressFn = dyn Fn(Progress<'_>) + Send + Sync;

/// Hears from a long call, on any of its threads. The default is silent and never cancels.
#[derive(Clone, Default)]
pub struct Monitor {
    cancellation: Option<Cancellation>,
    log: Option<Arc<LogFn>>,
    progress: Option<Arc<ProgressFn>>,
}

impl Monitor {
    /// Stops the call once `cancellation` is raised.
    #[must_use]
    pub fn with_cancellation(self, cancellation: Cancellation) -> Self {
        Self { cancellation: Some(cancellation), ..self }
    }

    /// Sends notes and warnings to `log`.
    #[must_use]
    pub fn with_log(self, log: impl Fn(Level, &str) + Send + Sync + 'static) -> Self {
        Self { log: Some(Arc::new(log)), ..self }
    }

    /// Sends progress to `progress`.
    #[must_use]
    pub fn with_progress(self, progress: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(progress)), ..self }
    }

    /// Fails if the call has been cancelled.
    pub fn check(&self) -> Result<()> {
        match &self.cancellation {
            Some(flag) if flag.is_cancelled() => Err(Error::new(ErrorKind::Cancelled, "cancelled")),
            _ => Ok(()),
        }
    }

    /// Reports progress, then fails if the call has been cancelled.
    pub fn progress(&self, stage: &str, done: u64, total: Option<u64>) -> Result<()> {
        if let Some(progress) = &self.progress {
            progress(Progress { stage, done, total });
        }
        self.check()
    }

    /// Logs at [`Level::Note`].
    pub fn note(&self, message: impl fmt::Display) {
        self.log(Level::Note, &message);
    }

    /// Logs at [`Level::Warning`].
    pub fn warn(&self, message: impl fmt::Display) {
        self.log(Level::Warning, &message);
    }

    fn log(&self, level: Level, message: &dyn fmt::Display) {
        if let Some(log) = &self.log {
            log(level, &message.to_string());
        }
    }
}

impl fmt::Debug for Monitor {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Monitor").field("cancellation", &self.cancellation).finish_non_exhaustive()
    }
}
