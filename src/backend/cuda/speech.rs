//! The checked launches of the operations that only speech networks use.

use super::arguments::{Begin, Filter, NormaliseInPlace, Weights, function};
use super::head::check_slots;
use super::layout::Index;
use super::memory::Format;
use super::queue::View;
use super::seam::Address;
use super::{Cuda, CudaQueue, Vector, expect_size};
use crate::backend::{Activation, Addend, Attention, Buffer, Norm, NormKind};
use crate::base::{Error, Result};

impl CudaQueue {
    pub(super) fn launch_begin(&mut self, input: Buffer, addend: &Addend<'_, Cuda>, out: Buffer) -> Result<()> {
        let (input, out) = (self.batch_input(input)?, self.output(out, Format::F32, None)?);
        expect_size(input.columns, out.columns, "the start of a stream")?;
        let (others, by_position) = match *addend {
            Addend::Positions(table) => {
                self.require(Index::Position, table.len / out.columns)?;
                (Address::NULL, table.memory.address())
            }
            Addend::Rows(others) => {
                let others = self.batch_input(others)?;
                expect_size(others.columns, out.columns, "rows to be added")?;
                (others.address, Address::NULL)
            }
        };
        let arguments = Begin {
            input: input.address,
            others,
            positions: self.batch_at(self.layout.positions),
            by_position,
            out: out.address,
            rows: out.padded() as i32,
            width: out.columns as i32,
        };
        self.stream.cells("begin", out.padded(), out.columns, &arguments)
    }

    pub(super) fn launch_norm_in_place(
        &mut self,
        buffer: Buffer,
        norm: &Norm<Cuda>,
        activation: Activation,
    ) -> Result<()> {
        let view = self.input(buffer, self.format)?;
        let arguments = NormaliseInPlace {
            values: view.address,
            gain: norm.gain.expect(view.columns, "a norm's gain")?,
            bias: Vector::optional(norm.bias.as_ref(), view.columns, "a norm's bias")?,
            width: view.columns as i32,
            centred: (norm.kind == NormKind::Layer).into(),
            function: function(activation),
            epsilon: norm.epsilon,
        };
        self.stream.blocks("normalise_in_place", [view.padded(), 1], 32 * view.columns.div_ceil(256).min(8), &arguments)
    }

    pub(super) fn launch_filter(
        &mut self,
        samples: Buffer,
        filters: Buffer,
        hop: usize,
        activation: Activation,
        out: Buffer,
    ) -> Result<()> {
        let (samples, filters) = (self.input(samples, Format::F32)?, self.input(filters, Format::F32)?);
        let taps = filters.rows.saturating_sub(1);
        if taps == 0 || hop == 0 {
            return Err(Error::invalid("a filter needs at least one tap and a stride"));
        }
        let rows = samples.rows.checked_sub(taps).map_or(0, |span| span / hop + 1);
        let out = self.output(out, self.format, Some(rows))?;
        expect_size(samples.columns, 1, "the channels of a waveform")?;
        expect_size(out.columns, filters.columns, "a filter's output")?;
        let arguments = Filter {
            samples: samples.address,
            filters: filters.address,
            out: out.address,
            rows: rows as i32,
            width: out.columns as i32,
            taps: taps as i32,
            hop: hop.min(samples.rows) as i32,
            function: function(activation),
            unused: 0,
        };
        self.stream.cells("filter", rows, out.columns, &arguments)
    }

    pub(super) fn download_weights(
        &mut self,
        queries: View,
        attention: &Attention<Cuda>,
        head: usize,
        pool: View,
        slots: &[u32],
        out: &mut [f32],
    ) -> Result<()> {
        let &Attention { heads, kv_heads, head_width: width, scale, .. } = attention;
        attention.check_weights(head, queries.rows, slots, out)?;
        expect_size(queries.columns, heads * width, "queries")?;
        expect_size(pool.columns, 2 * kv_heads * width, "a pool of keys and values")?;
        expect_size(heads.checked_rem(kv_heads).unwrap_or(heads), 0, "heads left without keys")?;
        check_slots(slots, pool)?;
        let size = self.format.size();
        let results = self.scratch((size_of_val(out) + size_of_val(slots)) / size)?;
        let arguments = Weights {
            queries: queries.address + head * width * size,
            keys: pool.address + head / (heads / kv_heads) * width * size,
            slots: results + size_of_val(out),
            out: results,
            query_stride: queries.columns as i32,
            key_stride: pool.columns as i32,
            width: width as i32,
            len: slots.len() as i32,
            scale,
            unused: 0,
        };
        self.stream.upload(arguments.slots, bytemuck::cast_slice(slots))?;
        self.stream.blocks("attention_weights", [queries.rows, 1], 256, &arguments)?;
        self.stream.download(results, bytemuck::cast_slice_mut(out))
    }
}
