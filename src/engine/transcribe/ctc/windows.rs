//! Cutting sound into overlapping windows for the network.
//!
//! Neighbours both score a *seam*, each with context on either side of it, and one takes over from the other
//! somewhere inside it. Windows start on whole frames, so that their frames coincide.
//!
//! ```text
//! | before | seam |        | seam | after |
//!                 | before | seam |        | seam | after |
//!          |<---- step --->|
//! ```

use crate::neural::AcousticModel;

/// The parts of a window, in seconds.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    before: f64,
    seam: f64,
    after: f64,
    step: f64,
    /// How much longer the last window may be.
    slack: f64,
}

impl Shape {
    /// Windows of 20 s, of which a fifth is heard twice. A recording of up to 30 s stays whole.
    pub const RECORDED: Self = Self { before: 1.5, seam: 1.0, after: 1.5, step: 16.0, slack: 11.5 };
    /// A window of the last 6 s, every second.
    pub const LIVE: Self = Self { before: 4.0, seam: 0.4, after: 0.6, step: 1.0, slack: 0.0 };
}

/// Sound for the network, and which of its frames count.
pub(super) struct Window {
    pub samples: Vec<f32>,
    /// The first frame of its seam with the window before.
    pub opening: usize,
    /// The frames of its seam with the next window, unless it is the last.
    pub closing: Option<std::ops::Range<usize>>,
}

/// The same windows come out however the sound comes in.
pub(super) struct Cutter {
    /// The sound from the start of the next window on. Append to it.
    pub samples: Vec<f32>,
    /// Samples in a frame; all the lengths below are in frames.
    hop: usize,
    before: usize,
    seam: usize,
    after: usize,
    step: usize,
    slack: usize,
    opening: usize,
}

/// Frames of `model` in `seconds`.
pub(super) fn frames_in(model: &AcousticModel, seconds: f64) -> usize {
    (seconds * f64::from(model.sampling_rate()) / model.samples_per_frame() as f64).ceil() as usize
}

impl Cutter {
    pub fn new(model: &AcousticModel, Shape { before, seam, after, step, slack }: Shape) -> Self {
        let [before, seam, after, step, slack] = [before, seam, after, step, slack].map(|part| frames_in(model, part));
        Self { samples: Vec::new(), hop: model.samples_per_frame(), before, seam, after, step, slack, opening: 0 }
    }

    fn length(&self) -> usize {
        self.opening + self.step + self.seam + self.after
    }

    /// How many more samples show that the next window is not the last.
    pub fn wanted(&self) -> usize {
        ((self.length() + self.slack) * self.hop + 1).saturating_sub(self.samples.len())
    }

    /// The next window, if it is not the last.
    pub fn cut(&mut self) -> Option<Window> {
        if self.wanted() > 0 {
            return None;
        }
        let (opening, closing) = (self.opening, self.opening + self.step);
        let samples = self.samples[..self.length() * self.hop].to_vec();
        self.opening = closing.min(self.before);
        self.samples.drain(..(closing - self.opening) * self.hop);
        Some(Window { samples, opening, closing: Some(closing..closing + self.seam) })
    }

    /// The last window. The cutter is then ready for another recording.
    pub fn finish(&mut self) -> Window {
        Window { samples: std::mem::take(&mut self.samples), opening: std::mem::take(&mut self.opening), closing: None }
    }
}
