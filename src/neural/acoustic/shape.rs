//! The sizes and settings of a wav2vec2 network.

use serde::{Deserialize, Serialize};

use crate::backend::Activation;
use crate::base::{Error, Result};
use crate::neural::shape::{Order, SIZE_LIMIT, StackShape};

/// The most taps of any convolution, and the most convolutions from samples to frames.
const TAP_LIMIT: usize = 1024;
const STAGE_LIMIT: usize = 32;

/// The most samples that one frame may see, or that may lie between two.
const REACH_LIMIT: usize = 1 << 16;

/// One convolution on the way from samples to frames.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Stage {
    pub channels: usize,
    pub taps: usize,
    pub stride: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AcousticShape {
    pub stages: Vec<Stage>,
    /// Whether every stage normalises each frame. If not, the first normalises each channel over the whole window.
    pub norms_frames: bool,
    /// What follows each convolution.
    pub activation: Activation,
    /// The convolution that gives frames their order.
    pub position_taps: usize,
    pub position_groups: usize,
    pub encoder: StackShape,
}

impl AcousticShape {
    /// The samples from one frame to the next.
    pub fn hop(&self) -> usize {
        self.stages.iter().map(|stage| stage.stride).fold(1, usize::saturating_mul)
    }

    /// The samples that `frames` see, of which there is at least one.
    pub fn samples(&self, frames: usize) -> usize {
        self.stages.iter().rfold(frames, |len, stage| (len - 1).saturating_mul(stage.stride).saturating_add(stage.taps))
    }

    pub fn frames(&self, samples: usize) -> usize {
        samples.checked_sub(self.samples(1)).map_or(0, |rest| rest / self.hop() + 1)
    }

    /// The channels of the last stage.
    pub fn features(&self) -> usize {
        self.stages[self.stages.len() - 1].channels
    }

    /// Refuses sizes that make no sense together, before anything is computed from them.
    pub fn check(&self) -> Result<()> {
        self.encoder.check()?;
        let is_sound = |stage: &Stage| {
            (1..=SIZE_LIMIT).contains(&stage.channels) && (1..=TAP_LIMIT).contains(&stage.taps) && stage.stride > 0
        };
        let fits = (1..=STAGE_LIMIT).contains(&self.stages.len()) && self.stages.iter().all(is_sound);
        if !fits || self.samples(1).max(self.hop()) > REACH_LIMIT || self.encoder.order != Order::Given {
            return Err(Error::bad_input(format!(
                "a network cannot have the convolutions {:.200}",
                format!("{:?}", self.stages)
            )));
        }
        let (taps, groups, width) = (self.position_taps, self.position_groups, self.encoder.width);
        if !(1..=TAP_LIMIT).contains(&taps) || !width.is_multiple_of(groups) {
            return Err(Error::bad_input(format!(
                "positions of width {width} cannot have {taps} taps and {groups} groups"
            )));
        }
        Ok(())
    }
}
