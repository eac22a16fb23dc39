//! Changing the sample rate of one channel, a chunk at a time.

use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Async, FixedAsync, Resampler as _, SincInterpolationParameters, SincInterpolationType, WindowFunction};

use crate::base::{Error, Result};

/// The rates that are accepted, in samples a second.
const RATES: std::ops::RangeInclusive<u32> = 1_000..=768_000;
/// Input samples that the filter takes at once.
const BLOCK: usize = 512;
/// The filter's length in samples of the lower rate. It passes about 90% of that rate's band.
const TAPS: usize = 128;
/// Phases of the filter that are tabulated for each sample of the lower rate.
const PHASES: usize = 256;
const WINDOW: WindowFunction = WindowFunction::BlackmanHarris;

/// A windowed-sinc resampler. The output does not depend on how the input is cut into chunks, is not delayed, and
/// has `ceil(input * to / from)` samples. Between equal rates, samples pass untouched.
pub struct Resampler {
    from: u32,
    to: u32,
    filter: Option<Async<f32>>,
    /// Input that does not yet fill a block.
    waiting: Vec<f32>,
    filtered: Vec<f32>,
    /// Output still to be dropped as the filter's delay.
    delay: usize,
    taken: u64,
    given: u64,
}

impl Resampler {
    /// Converts from `from` to `to` samples a second.
    pub fn new(from: u32, to: u32) -> Result<Self> {
        if let Some(rate) = [from, to].into_iter().find(|rate| !RATES.contains(rate)) {
            let (least, most) = RATES.into_inner();
            return Err(Error::bad_input(format!("the sample rate is {rate} Hz; it must be {least} to {most} Hz")));
        }
        let ratio = f64::from(to) / f64::from(from);
        let stretch = ratio.recip().max(1.0);
        let parameters = SincInterpolationParameters::new((TAPS as f64 * stretch / 8.0).ceil() as usize * 8, WINDOW)
            .f_cutoff(rubato::calculate_cutoff(TAPS, WINDOW))
            .oversampling_factor((PHASES as f64 / stretch).ceil() as usize)
            .interpolation(SincInterpolationType::Linear);
        let filter = (from != to).then(|| Async::new_sinc(ratio, 1.0, &parameters, BLOCK, 1, FixedAsync::Input));
        let filter = filter.transpose().map_err(Error::invalid)?;
        let (room, delay) =
            filter.as_ref().map_or((0, 0), |filter| (filter.output_frames_max(), filter.output_delay()));
        Ok(Self { from, to, filter, waiting: Vec::new(), filtered: vec![0.0; room], delay, taken: 0, given: 0 })
    }

    /// Takes the next `samples`, and appends the output that they complete.
    pub fn push(&mut self, mut samples: &[f32], out: &mut Vec<f32>) {
        if self.filter.is_none() {
            return out.extend_from_slice(samples);
        }
        self.taken += samples.len() as u64;
        while let Some((part, rest)) = samples.split_at_checked(BLOCK - self.waiting.len()) {
            self.waiting.extend_from_slice(part);
            self.filter_block(out);
            samples = rest;
        }
        self.waiting.extend_from_slice(samples);
    }

    /// Appends the rest of the output. The resampler is then ready for another recording.
    pub fn finish(&mut self, out: &mut Vec<f32>) {
        while self.given < self.due() {
            self.waiting.resize(BLOCK, 0.0);
            self.filter_block(out);
        }
        if let Some(filter) = &mut self.filter {
            filter.reset();
            self.delay = filter.output_delay();
        }
        (self.taken, self.given) = (0, 0);
    }

    /// The output samples that the input so far stands for.
    fn due(&self) -> u64 {
        (u128::from(self.taken) * u128::from(self.to)).div_ceil(self.from.into()) as u64
    }

    fn filter_block(&mut self, out: &mut Vec<f32>) {
        const FITS: &str = "the buffers have the sizes that the filter was made for";
        let (room, owed) = (self.filtered.len(), (self.due() - self.given) as usize);
        let Some(filter) = &mut self.filter else { return };
        let input = InterleavedSlice::new(&self.waiting[..], 1, BLOCK).expect(FITS);
        let mut output = InterleavedSlice::new_mut(&mut self.filtered[..], 1, room).expect(FITS);
        let (_, made) = filter.process_into_buffer(&input, &mut output, None).expect(FITS);
        let early = self.delay.min(made);
        let kept = (made - early).min(owed);
        out.extend_from_slice(&self.filtered[early..early + kept]);
        self.delay -= early;
        self.given += kept as u64;
        self.waiting.clear();
    }
}
