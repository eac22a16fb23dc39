//! Mixing channels into one, so that no speech cancels out or fades.
//!
//! Ordinary channels are averaged. One that is wired in opposite phase is turned over first, and silent ones are
//! left out of the count.

/// Frames that are judged and mixed together.
const BLOCK: usize = 1024;
/// What a block's statistics count for one block later: they span some seconds.
const MEMORY: f64 = 0.99;
/// A channel is turned over once its correlation with the others falls below this, and back once that is positive.
const OPPOSED: f64 = -0.5;
/// A channel is silent while it has less than this share of the loudest one's energy.
const SILENT: f64 = 1e-4;

#[derive(Clone, Default)]
struct Channel {
    /// Since the recording began.
    total_energy: f64,
    /// Recent sums of products of this channel and the mix of those before it.
    own_own: f64,
    own_mix: f64,
    mix_mix: f64,
    turned: bool,
}

/// The result does not depend on how the input is cut into chunks.
pub(super) struct Downmix {
    channels: Vec<Channel>,
    /// Interleaved samples that do not yet fill a block.
    waiting: Vec<f32>,
}

impl Downmix {
    pub fn new(channels: usize) -> Self {
        Self { channels: vec![Channel::default(); channels], waiting: Vec::new() }
    }

    /// Takes the next interleaved `samples`, and appends the frames of each block that they complete.
    pub fn push(&mut self, mut samples: &[f32], out: &mut Vec<f32>) {
        if self.channels.len() == 1 {
            return out.extend_from_slice(samples);
        }
        while let Some((part, rest)) = samples.split_at_checked(BLOCK * self.channels.len() - self.waiting.len()) {
            self.waiting.extend_from_slice(part);
            self.mix_block(out);
            samples = rest;
        }
        self.waiting.extend_from_slice(samples);
    }

    /// Appends the remaining frames, and forgets the recording.
    pub fn finish(&mut self, out: &mut Vec<f32>) {
        self.mix_block(out);
        self.channels.fill(Channel::default());
    }

    fn mix_block(&mut self, out: &mut Vec<f32>) {
        let (count, start) = (self.channels.len(), out.len());
        out.resize(start + self.waiting.len() / count, 0.0);
        let mix = &mut out[start..];
        for (index, channel) in self.channels.iter_mut().enumerate() {
            let own = self.waiting.chunks_exact(count).map(|frame| frame[index]);
            let (mut own_own, mut own_mix, mut mix_mix) = (0.0, 0.0, 0.0);
            for (own, &mix) in own.clone().zip(&*mix) {
                own_own += own * own;
                own_mix += own * mix;
                mix_mix += mix * mix;
            }
            channel.total_energy += f64::from(own_own);
            channel.own_own = MEMORY * channel.own_own + f64::from(own_own);
            channel.own_mix = MEMORY * channel.own_mix + f64::from(own_mix);
            channel.mix_mix = MEMORY * channel.mix_mix + f64::from(mix_mix);
            let bound = if channel.turned { 0.0 } else { OPPOSED * (channel.own_own * channel.mix_mix).sqrt() };
            channel.turned = channel.own_mix < bound;
            let sign = if channel.turned { -1.0 } else { 1.0 };
            mix.iter_mut().zip(own).for_each(|(mix, own)| *mix += sign * own);
        }
        let loudest = self.channels.iter().map(|channel| channel.total_energy).fold(0.0, f64::max);
        let live = self.channels.iter().filter(|channel| channel.total_energy >= SILENT * loudest).count();
        mix.iter_mut().for_each(|sample| *sample /= live as f32);
        self.waiting.clear();
    }
}
