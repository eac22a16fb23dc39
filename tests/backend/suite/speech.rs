//! The suite's cases for the operations that only speech networks use.

use lugha::backend::{Activation, Addend, Backend, Batch, Keys, NormKind, Queue};

use super::rig::{Rig, pack_lists};
use super::twin::{self, Table};

pub fn beginnings<B: Backend>(rig: &mut Rig<'_, B>) {
    for width in [21, 64] {
        let (rows, others, places) = (rig.table(3, width), rig.table(3, width), rig.table(9, width));
        let (input, other, table, out) =
            (rig.filled(&rows), rig.filled(&others), rig.vector(&places.concat()), rig.queue.stream(width));
        let batch = Batch { positions: &[8, 0, 3], slots: &[0, 1, 2], ..Batch::default() };
        rig.queue.run(&batch, None, &|queue| queue.begin(input, Addend::Positions(&table), out)).unwrap();
        rig.expect(out, &twin::add(&rows, &[8, 0, 3].map(|at| places[at].clone()).to_vec()), "rows with positions");
        rig.queue.run(&batch, None, &|queue| queue.begin(input, Addend::Rows(other), out)).unwrap();
        rig.expect(out, &twin::add(&rows, &others), "rows with rows");
        let past = Batch { positions: &[8, 9, 3], ..batch };
        assert!(rig.queue.run(&past, None, &|queue| queue.begin(input, Addend::Positions(&table), out)).is_err());
    }
}

pub fn norms_in_place<B: Backend>(rig: &mut Rig<'_, B>) {
    for (kind, columns, activation) in
        [(NormKind::Layer, 515, Activation::Gelu), (NormKind::Rms, 8, Activation::Identity)]
    {
        let (table, (norm, twin)) = (rig.table(3, columns), rig.norm(kind, columns, kind == NormKind::Layer));
        let buffer = rig.filled(&table);
        rig.run(0, &|queue| queue.norm_in_place(buffer, &norm, activation));
        let mut expected = twin.apply(&table);
        expected.iter_mut().flatten().for_each(|x| *x = twin::activate(*x, activation));
        rig.expect(buffer, &expected, &format!("{kind:?} norm of {columns} in place"));
    }
}

pub fn filters<B: Backend>(rig: &mut Rig<'_, B>) {
    for (channels, taps, stride, len, activation) in
        [(83, 10, 5, 64, Activation::Gelu), (8, 1, 3, 7, Activation::Identity), (3, 4, 1, 3, Activation::Relu)]
    {
        let (audio, table) = (rig.table(len, 1), rig.table(taps + 1, channels));
        let (samples, filters, out) = (rig.queue.stream(1), rig.queue.stream(channels), rig.queue.buffer(channels));
        rig.write(samples, &audio);
        rig.write(filters, &table);
        rig.run(0, &|queue| queue.filter(samples, filters, stride, activation, out));
        let weight = (0..channels).map(|channel| table[..taps].iter().map(|tap| tap[channel]).collect()).collect();
        let twin = twin::Linear { weight, bias: Some(table[taps].clone()) };
        rig.expect(out, &twin.convolve(&audio, [taps, stride, 0, 0, 1], activation), &format!("{channels} filters"));
    }
}

/// An encoder, a decoder's attention to it, and the weights of that, on lengths about the CPU's blocks of 256.
pub fn whole_sequences<B: Backend>(rig: &mut Rig<'_, B>) {
    for (shape @ [heads, kv_heads, width], lens) in [([2, 1, 8], [257, 1, 35]), ([2, 2, 72], [5, 34, 2])] {
        let (mut layer, twin) = rig.attention(shape, false, None);
        layer.whole_sequences = true;
        let (pool, out, rows) = (rig.queue.key_pool(&layer), rig.queue.buffer(heads * width), lens.iter().sum::<u32>());
        rig.queue.reserve(pool, rows as usize).unwrap();
        // The second round finds other sequences in its slots.
        for lens in [&lens[1..], &lens] {
            let (mut lists, mut positions) = (Vec::<Vec<u32>>::new(), Vec::new());
            for &len in lens {
                lists.extend(vec![(lists.len() as u32..).take(len as usize).collect(); len as usize]);
                positions.extend(0..len);
            }
            let mut table = rig.table(lists.len(), (heads + 2 * kv_heads) * width);
            // Keys and values that are far from zero, as real ones are.
            table.iter_mut().for_each(|row| {
                row[heads * width..].iter_mut().step_by(5).for_each(|x| *x = (*x * 8.0).round() / 8.0 + 6.0)
            });
            let memory =
                |list: &[u32]| list.iter().map(|&slot| &table[slot as usize][heads * width..]).collect::<Vec<_>>();
            let expected: Table =
                table.iter().zip(&lists).map(|(row, list)| twin.attend(row, 0, &memory(list))).collect();
            let (qkv, slots, (keys, spans)) =
                (rig.filled(&table), (0..lists.len() as u32).collect::<Vec<_>>(), pack_lists(&lists));
            let batch = Batch {
                positions: &positions,
                slots: &slots,
                own: Keys { slots: &keys, spans: &spans },
                ..Batch::default()
            };
            rig.queue.run(&batch, None, &|queue| queue.self_attend(qkv, &layer, pool, out)).unwrap();
            rig.expect(out, &expected, &format!("sequences of {lens:?}"));

            let (asking, list) = (rig.table(5, heads * width), &lists[0]);
            let (queries, (keys, spans)) = (rig.filled(&asking), pack_lists(&vec![list.clone(); 5]));
            let source = Keys { slots: &keys, spans: &spans };
            let batch = Batch { positions: &[3; 5], slots: &slots[..5], source, ..Batch::default() };
            rig.queue.run(&batch, None, &|queue| queue.cross_attend(queries, &layer, pool, out)).unwrap();
            rig.expect(out, &asking.iter().map(|row| twin.attend(row, 0, &memory(list))).collect(), "a source");

            let mut weights = vec![0.0; 5 * list.len()];
            rig.queue.attention_weights(queries, &layer, 1, pool, list, &mut weights).unwrap();
            let expected: Vec<f64> = asking.iter().flat_map(|row| twin.log_weights(row, 1, 0, &memory(list))).collect();
            rig.compare(
                &weights.iter().map(|weight| weight.ln()).collect::<Vec<_>>(),
                &expected,
                "weights of attention",
            );
            assert!(rig.queue.attention_weights(queries, &layer, heads, pool, list, &mut weights).is_err());
        }
    }
}
