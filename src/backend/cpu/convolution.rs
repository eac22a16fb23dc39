//! A convolution as a product with its input's windows.

use super::kernels::Isa;
use super::kernels::tile::TILE_ROWS;
use super::memory::Grid;
use super::product::{Product, Source};
use super::team::Team;
use super::{Cpu, check_size};
use crate::backend::{Activation, Convolution};
use crate::base::{Error, Result, try_reserve};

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

    /// Writes all output frames. Each thread takes one group of a band of them from start to finish.
    pub fn convolve(&self, isa: Isa, team: &mut Team, activation: Activation, out: &mut [f32]) -> Result<()> {
        let Convolution { linear, groups, .. } = self.convolution;
        let (rows, width, grid) = (self.starts.len(), linear.weight.rows / groups, Grid::new(out, linear.weight.rows));
        let band = team.band(rows, TILE_ROWS);
        let bands = rows.div_ceil(band);
        team.run(groups * bands, |task, scratch| {
            let (group, first) = (task / bands, task % bands * band);
            let (rows, columns) = (first..rows.min(first + band), group * width..(group + 1) * width);
            let source = Group { windows: self, first, group };
            let mut product = Product::gather(isa, linear, &source, rows.len(), &mut scratch.gathered)?;
            product.activation = activation;
            // SAFETY: each task has its own band of rows or its own group of columns.
            let mut out = unsafe { grid.rectangle(rows, columns.clone()) };
            product.compute(0, columns, &mut out, &mut scratch.tile);
            Ok(())
        })
    }
}

/// The taps of one group of channels side by side, for the output frames from `first` on.
struct Group<'a> {
    windows: &'a Windows<'a>,
    first: usize,
    group: usize,
}

impl Source for Group<'_> {
    fn row<'a>(&'a self, index: usize, spare: &'a mut [f32]) -> &'a [f32] {
        let &Windows { convolution: &Convolution { padding: [before, _], groups, .. }, channels, ref starts } =
            self.windows;
        let ((sequence, first), width) = (starts[self.first + index], channels / groups);
        let numbers = |frame: usize, len: usize| {
            let start = frame.checked_sub(before)? * channels + self.group * width;
            sequence.get(start..start + len)
        };
        if let Some(window) = numbers(first, spare.len()).filter(|_| groups == 1) {
            return window;
        }
        for (frame, tap) in (first..).zip(spare.chunks_exact_mut(width)) {
            match numbers(frame, width) {
                Some(frame) => tap.copy_from_slice(frame),
                None => tap.fill(0.0),
            }
        }
        spare
    }
}
