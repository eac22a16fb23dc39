//! The suite's cases for operations without memory: embeddings, norms, products and convolutions.

use lugha::backend::{Activation, Backend, Batch, Convolution, Embedding, NormKind, Placement, Queue};

use super::ACTIVATIONS;
use super::rig::{Rig, singles};
use super::twin::{self, Table};

pub fn embeddings<B: Backend>(rig: &mut Rig<'_, B>) {
    for (width, context, with_positions) in [(37, 1, true), (64, 1, false), (5, 3, false)] {
        let (table, places) = (rig.table(21, width), rig.table(9, width));
        let positions = with_positions.then(|| rig.vector(&places.concat()));
        let embedding = Embedding { table: rig.matrix(&table), scale: 1.5, positions };
        let (tokens, positions) = (&[20, 0, 7, 7, 16, 3, 15, 1, 19][..3 * context], [8, 0, 3]);
        let out = rig.queue.stream(width * context);
        let batch = Batch { tokens, positions: &positions, slots: &[0, 1, 2], ..Batch::default() };
        rig.queue.run(&batch, None, &|queue| queue.embed(&embedding, out)).unwrap();
        let mut expected: Table = tokens.iter().map(|&t| table[t as usize].iter().map(|x| 1.5 * x).collect()).collect();
        if with_positions {
            expected = twin::add(&expected, &positions.iter().map(|&at| places[at as usize].clone()).collect());
        }
        rig.expect(out, &expected, &format!("{context} embeddings of width {width}"));
    }
}

pub fn norms<B: Backend>(rig: &mut Rig<'_, B>) {
    for (kind, columns, bias, placement) in [
        (Some(NormKind::Layer), 37, true, Placement::Branch),
        (Some(NormKind::Layer), 3, false, Placement::Stream),
        (Some(NormKind::Rms), 1100, false, Placement::Branch),
        (Some(NormKind::Rms), 64, true, Placement::Stream),
        (None, 19, false, Placement::Branch),
    ] {
        let mut input = rig.table(4, columns);
        input[1].fill(0.0);
        input[2].iter_mut().for_each(|x| *x += 8.0);
        if kind.is_some() {
            // T5's streams go beyond the range of f16.
            input[3].iter_mut().for_each(|x| *x *= 65536.0);
        }
        let (norm, twin) = kind.map(|kind| rig.norm(kind, columns, bias)).unzip();
        let (stream, out) = (rig.queue.stream(columns), rig.queue.buffer(columns));
        rig.write(stream, &input);
        rig.run(4, &|queue| queue.norm(stream, norm.as_ref(), placement, out));
        let expected = twin.map_or(input.clone(), |twin| twin.apply(&input));
        rig.expect(out, &expected, &format!("{kind:?} norm of {columns}"));
        match placement {
            Placement::Branch => assert_eq!(rig.queue.read(stream).unwrap(), singles(&input.concat())),
            Placement::Stream => rig.expect(stream, &expected, "the normalised stream"),
        }
    }
}

pub fn products<B: Backend>(rig: &mut Rig<'_, B>) {
    let shapes = [[1, 1, 1], [1, 67, 130], [7, 17, 33], [4, 64, 64], [35, 70, 9], [2, 5, 200], [18, 3, 65]];
    for (index, [rows, outputs, inputs]) in shapes.into_iter().enumerate() {
        for (activation, bias) in [(ACTIVATIONS[index % 6], true), (ACTIVATIONS[(index + 2) % 6], false)] {
            let ((layer, twin), table) = (rig.linear(outputs, inputs, bias), rig.table(rows, inputs));
            let (input, out) = (rig.filled(&table), rig.queue.buffer(outputs));
            rig.run(rows, &|queue| queue.linear(input, &layer, activation, out));
            rig.expect(out, &twin.apply(&table, activation), &format!("{activation:?} of {rows}×{inputs}×{outputs}"));
        }
    }
}

pub fn gates<B: Backend>(rig: &mut Rig<'_, B>) {
    for (activation, rows, half, bias) in
        [(Activation::Silu, 3, 21, false), (Activation::GeluTanh, 6, 32, true), (Activation::Identity, 1, 1, true)]
    {
        let ((layer, twin), table) = (rig.linear(2 * half, 27, bias), rig.table(rows, 27));
        let (input, out) = (rig.filled(&table), rig.queue.buffer(half));
        rig.run(rows, &|queue| queue.linear(input, &layer, activation, out));
        rig.expect(out, &twin.gate(&table, activation), &format!("gated {activation:?}"));
    }
}

pub fn merges<B: Backend>(rig: &mut Rig<'_, B>) {
    for (kind, placement, rows, columns, bias) in
        [(NormKind::Layer, Placement::Stream, 5, 35, true), (NormKind::Rms, Placement::Branch, 2, 72, false)]
    {
        let ((layer, twin), (norm, twin_norm)) = (rig.linear(columns, 23, bias), rig.norm(kind, columns, bias));
        let (table, before) = (rig.table(rows, 23), rig.table(rows, columns));
        let (input, stream, out) = (rig.filled(&table), rig.queue.stream(columns), rig.queue.buffer(columns));
        rig.write(stream, &before);
        rig.run(rows, &|queue| queue.merge(input, &layer, stream, &norm, placement, out));
        let sum = twin::add(&before, &twin.apply(&table, Activation::Identity));
        let normalised = twin_norm.apply(&sum);
        rig.expect(out, &normalised, &format!("{placement:?} merge"));
        rig.expect(stream, if placement == Placement::Stream { &normalised } else { &sum }, "the merged stream");
    }
}

pub fn convolutions<B: Backend>(rig: &mut Rig<'_, B>) {
    for (channels, outputs, shape, frames, activation) in [
        (1, 6, [10, 5, 0, 0, 1], &[31, 4, 10][..], Activation::Gelu),
        (5, 19, [3, 2, 1, 1, 1], &[7, 1, 4], Activation::Identity),
        (6, 21, [4, 1, 2, 1, 3], &[5, 2], Activation::Gelu),
        (4, 4, [3, 3, 1, 1, 4], &[8, 60], Activation::Relu),
    ] {
        let [kernel, stride, before, after, groups] = shape;
        let (linear, twin) = rig.linear(outputs, kernel * channels / groups, channels != 5);
        let layer = Convolution { linear, kernel, stride, padding: [before, after], groups };
        let sequences: Vec<Table> = frames.iter().map(|&len| rig.table(len, channels)).collect();
        let (input, out) = (rig.filled(&sequences.concat()), rig.queue.buffer(outputs));
        let convolve = |queue: &mut B::Queue| queue.convolve(input, frames, &layer, activation, out);
        rig.queue.run(&Batch::default(), None, &convolve).unwrap();
        let expected = sequences.iter().flat_map(|frames| twin.convolve(frames, shape, activation)).collect();
        rig.expect(out, &expected, &format!("convolution {shape:?}"));
    }
}
