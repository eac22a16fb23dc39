//! Failures, warnings and progress, on standard error.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use lugha::base::{Level, Monitor, Progress};

/// Why a subcommand stopped.
pub enum Failure {
    /// The library refused the input.
    Input(lugha::Error),
    /// The arguments do not go together.
    Usage(String),
    /// Standard output could not be written.
    Output(io::Error),
}

impl Failure {
    /// Says what went wrong, and gives the exit status for it.
    pub fn report(self) -> ExitCode {
        let (message, status) = match self {
            // The reader, such as `head`, has all that it wants.
            Self::Output(cause) if cause.kind() == io::ErrorKind::BrokenPipe => return ExitCode::SUCCESS,
            Self::Output(cause) => (format!("standard output: {cause}"), 1),
            Self::Input(error) => (error.to_string(), 1),
            Self::Usage(message) => (message, 2),
        };
        let _ = writeln!(io::stderr(), "error: {message}");
        ExitCode::from(status)
    }
}

impl From<lugha::Error> for Failure {
    fn from(error: lugha::Error) -> Self {
        Self::Input(error)
    }
}

impl From<io::Error> for Failure {
    fn from(cause: io::Error) -> Self {
        Self::Output(cause)
    }
}

/// Standard error: warnings, and a progress bar once the work has taken a moment.
pub struct Terminal {
    bar: ProgressBar,
    monitor: Monitor,
}

impl Terminal {
    /// A `quiet` terminal shows nothing.
    pub fn new(quiet: bool) -> Self {
        let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr());
        if quiet {
            return Self { bar, monitor: Monitor::default() };
        }
        let (log_bar, progress_bar) = (bar.clone(), bar.clone());
        let (started, shown) = (Instant::now(), Mutex::new((String::new(), Instant::now())));
        let monitor = Monitor::default()
            .with_log(move |level, message| {
                let label = if level == Level::Warning { "warning" } else { "note" };
                let _ = log_bar.suspend(|| writeln!(io::stderr(), "{label}: {message}"));
            })
            .with_progress(move |progress| {
                if let (true, Ok(mut shown)) = (started.elapsed() > Duration::from_millis(500), shown.lock()) {
                    show(&progress_bar, progress, &mut shown);
                }
            });
        Self { bar, monitor }
    }

    /// The monitor to hand to long calls.
    pub fn monitor(&self) -> &Monitor {
        &self.monitor
    }

    /// Runs `print` with the progress bar out of its way.
    pub fn aside<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }

    /// Takes the progress bar off the screen, before results are printed there.
    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }
}

/// Draws the bar or, where standard error is a log file, writes a line every ten seconds.
fn show(bar: &ProgressBar, Progress { stage, done, total }: Progress<'_>, (shown, logged): &mut (String, Instant)) {
    if bar.is_hidden() {
        if logged.elapsed() > Duration::from_secs(10) {
            *logged = Instant::now();
            let of_total = total.map(|total| format!(" of {total}")).unwrap_or_default();
            let _ = writeln!(io::stderr(), "{stage}: {done}{of_total}");
        }
        return;
    }
    if shown != stage || bar.is_finished() {
        stage.clone_into(shown);
        let template = if total.is_some() { "{msg} {wide_bar} {percent}% {eta} left" } else { "{msg} {human_pos}" };
        bar.set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
        bar.set_message(stage.to_owned());
        bar.reset();
    }
    bar.set_length(total.unwrap_or(u64::MAX));
    bar.set_position(done);
}
