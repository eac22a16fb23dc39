//! The kernels that only speech networks use.

use super::super::rows::{apply, filter, softmax};
use super::super::sequence::{BAND, BLOCK, Band, Columns, Packed, block_bytes, block_numbers, pack};
use super::super::tile::{self, Epilogue, Scales, Tile};
use super::{LENGTHS, assert_near, dot, isas, noise};
use crate::backend::Activation;

fn exact_softmax(scores: &[f64]) -> Vec<f64> {
    let peak = scores.iter().copied().fold(f64::MIN, f64::max);
    let total: f64 = scores.iter().map(|score| (score - peak).exp()).sum();
    scores.iter().map(|score| (score - peak).exp() / total).collect()
}

#[test]
fn filters_and_softmax_match_their_twins() {
    for (isa, len) in isas().flat_map(|isa| LENGTHS.map(|len| (isa, len))) {
        let (samples, filters, mut out) = (noise(10, 1.0, 1), noise(11 * len, 3.0, 2), vec![0.0; len]);
        filter(isa, &samples, &filters, Activation::Relu, &mut out);
        for (channel, &actual) in out.iter().enumerate() {
            let taps: Vec<f32> = filters[channel..].iter().step_by(len).copied().collect();
            assert_near(actual, (dot(&samples, &taps) + f64::from(taps[10])).max(0.0), 1e-5);
        }
        let expected = exact_softmax(&out.iter().map(|&x| x.into()).collect::<Vec<_>>());
        softmax(isa, &mut out);
        out.iter().zip(expected).for_each(|(&actual, expected)| assert_near(actual, expected, 1e-6));
    }
}

#[test]
fn gelu_after_an_integer_product_is_near_the_exact_one() {
    let (tile, zeros) = (Box::<Tile>::default(), [0.0; 64]);
    for (isa, size) in isas().flat_map(|isa| [0.01, 1.0, 5.0, 1e9].map(|size| (isa, size))) {
        let (mut inputs, mut exact, mut rough) = (noise(64, size, 1), [0.0; 64], [0.0; 64]);
        inputs[0] = f32::NAN;
        apply(isa, &inputs, Activation::Gelu, &mut exact);
        let scales =
            Some(Scales { row_scales: &zeros, row_shifts: &zeros, column_scales: &zeros, column_shifts: &zeros });
        let epilogue = Epilogue { skip: 0, scales, bias: &inputs, activation: Activation::Gelu, accumulate: false };
        tile::finish(isa, &tile, &epilogue, &mut [&mut rough], 0, 64);
        assert!(rough[0].is_nan());
        rough.iter().zip(exact).skip(1).for_each(|(&rough, exact)| assert_near(rough, exact.into(), 1e-4));
    }
}

#[test]
fn attention_over_a_sequence_matches_its_twin() {
    let (mut band, mut tile) = (Box::<Band>::default(), Box::<Tile>::default());
    // From even weights to sharp ones, and from one key to several blocks.
    for (width, len, rows, scale) in [(64, 700, BAND, 0.5), (5, 1, 1, 1.0), (130, 256, 17, 0.01), (64, 257, 5, 0.0)] {
        let depth = usize::next_multiple_of(width, 64);
        let columns = |numbers, len| Columns { numbers, stride: width, width, len };
        // Far from zero, and with values that drift from block to block.
        let keys: Vec<f32> = noise(len * width, 1.0, 1).iter().map(|x| x + 20.0).collect();
        let values: Vec<f32> = (0..).zip(noise(len * width, 1.0, 2)).map(|(at, x)| x + at as f32 / 30_000.0).collect();
        let queries = noise(rows * width, 1.0, 3);
        for isa in isas() {
            // What an earlier sequence left must not show.
            let mut bytes = vec![255; len.div_ceil(BLOCK) * block_bytes(depth)];
            let mut numbers = vec![f32::NAN; len.div_ceil(BLOCK) * block_numbers(depth)];
            pack(isa, columns(&keys, len), columns(&values, len), depth, &mut bytes, &mut numbers);
            let (head, mut out, mut scores) = (
                Packed { bytes: &bytes, numbers: &numbers, depth, len },
                vec![0.0; rows * width],
                vec![0.0; rows * len],
            );
            band.ask(isa, columns(&queries, rows), scale, depth);
            band.attend(isa, head, &mut tile, &mut out.chunks_mut(width).collect::<Vec<_>>());
            band.scores(isa, head, &mut tile, &mut scores);
            for ((query, out), scores) in queries.chunks(width).zip(out.chunks(width)).zip(scores.chunks_mut(len)) {
                let exact: Vec<f64> = keys.chunks(width).map(|key| f64::from(scale) * dot(query, key)).collect();
                let weights = exact_softmax(&exact);
                softmax(isa, scores);
                scores.iter().zip(&weights).for_each(|(&actual, exact)| assert_near(actual / *exact as f32, 1.0, 0.05));
                for (column, &actual) in out.iter().enumerate() {
                    let parts = values[column..].iter().step_by(width).zip(&weights);
                    assert_near(actual, parts.map(|(&value, weight)| f64::from(value) * weight).sum(), 0.01);
                }
            }
        }
    }
}
