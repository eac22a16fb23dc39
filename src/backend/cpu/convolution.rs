//! A convolution as a product with its input's windows.

use super::kernels::Isa;
use super::kernels::tile::TILE_ROWS;
use super::product::Product;
use super::team::{Scratch, Team};
use super::{Cpu, check_size};
use crate::backend::{Activation, Convolution};
use crate::base::{Error, Result, try_reserve};

/// The most numbers in the windows that one thread holds at a time, so that they stay in its second-level cache.
const CACHED: usize = 128 << 10;

/// What each output frame of a convolution reads.
pub struct Windows<'a> {
    convolution: &'a Convolution<Cpu>,
    channels: usize,
    /// Each output frame's sequence, and the frame of its first tap, counting the padding.
    starts: Vec<(&'a [f32], usize)>,
}

impl<'a> Windows<'a> {
    /// `input` is sequences of `frames` rows of `channels`.
    pub fn new(
        convolution: &'a Convolution<Cpu>,
        mut input: &'a [f32],
        channels: usize,
        frames: &[usize],
    ) -> Result<Self> {
        let &Convolution { ref linear, kernel, stride, groups, .. } = convolution;
        let outputs = linear.weight.rows;
        if !channels.is_multiple_of(groups) || !outputs.is_multiple_of(groups) {
            return Err(Error::invalid(format!(
                "a convolution of {channels} channels to {outputs} cannot have {groups} groups"
            )));
        }
        check_size("weights for each output", linear.weight.columns, kernel.saturating_mul(channels / groups))?;
        let mut starts = Vec::new();
        for &len in frames {
            let sequence = input.split_off(..len * channels).expect("the frames were counted");
            try_reserve(&mut starts, convolution.output_frames(len))?;
            starts.extend((0..convolution.output_frames(len)).map(|frame| (sequence, frame * stride)));
        }
        Ok(Self { convolution, channels, starts })
    }

    /// Lays the taps of one group of output frame `row` side by side.
    fn unfold(&self, row: usize, group: usize, out: &mut [f32]) {
        let ((sequence, first), width) = (self.starts[row], self.channels / self.convolution.groups);
        for (frame, tap) in (first..).zip(out.chunks_exact_mut(width)) {
            let start =
                frame.checked_sub(self.convolution.padding[0]).map(|frame| frame * self.channels + group * width);
            match start.and_then(|start| sequence.get(start..start + width)) {
                Some(frame) => tap.copy_from_slice(frame),
                None => tap.fill(0.0),
            }
        }
    }

    /// Writes all output frames. Each thread takes bands of them from start to finish.
    pub fn convolve(&self, isa: Isa, team: &mut Team, activation: Activation, out: &mut [f32]) -> Result<()> {
        let Convolution { linear, groups, .. } = self.convolution;
        let (outputs, depth) = (linear.weight.rows, linear.weight.columns);
        let band = team.band(self.starts.len(), (CACHED / depth).clamp(32, TILE_ROWS));
        team.for_rows(out.chunks_mut(band * outputs), band * depth * groups, |index, out, scratch| {
            let Scratch { tile, floats, wide, rounded, .. } = scratch;
            for (group, width) in (0..*groups).map(|group| (group, outputs / groups)) {
                let unfolded = wide.reuse(out.len() / outputs * depth)?;
                let rows = (index * band..).zip(unfolded.chunks_exact_mut(depth));
                rows.for_each(|(row, taps)| self.unfold(row, group, taps));
                let mut product = Product::alone(isa, floats, linear, unfolded, rounded)?;
                product.activation = activation;
                let mut out: Vec<_> = out.chunks_exact_mut(outputs).map(|row| &mut row[group * width..]).collect();
                product.compute(0, group * width..(group + 1) * width, &mut out, tile);
            }
            Ok(())
        })
    }
}
