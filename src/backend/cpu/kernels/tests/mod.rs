//! Each kernel on each instruction set against a naive twin, at awkward sizes and extreme values.

use super::attend::{Entries, Head, Layout, SLOT_GROUP, TOGETHER, attend};
use super::quantise::{HALF_LENGTHS, Limit, balance, rotate_and_round, rotate_back};
use super::rows::{add_log_probabilities, ceiling, gate, mass, normalise, turn};
use super::tile::{self, Epilogue, Floats, Integers, PANEL, QUAD, STACK_STEP, Scales, TILE_ROWS, Tile};
use super::{Isa, LANES, request_amx};
use crate::backend::Activation;

mod speech;

const LENGTHS: [usize; 8] = [1, 2, 15, 16, 17, 63, 64, 531];

fn isas() -> impl Iterator<Item = Isa> {
    request_amx();
    Isa::available().into_iter().inspect(|isa| println!("{}", isa.name()))
}

/// Numbers within ±`size`, different for each `seed`.
fn noise(len: usize, size: f32, seed: usize) -> Vec<f32> {
    let states = std::iter::successors(Some(seed as u64), |x| Some(x.wrapping_mul(6_364_136_223_846_793_005) ^ 1));
    states.skip(3).take(len).map(|x| (x >> 32) as i32 as f32 / i32::MAX as f32 * size).collect()
}

fn dot(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
}

#[track_caller]
fn assert_near(actual: f32, expected: f64, tolerance: f64) {
    let near = (f64::from(actual) - expected).abs() <= tolerance * (1.0 + expected.abs());
    assert!(near, "got {actual}, expected {expected}");
}

#[test]
fn the_fastest_instruction_set_is_the_expected_one() {
    // An emulator that lacked a feature would otherwise pass by testing less.
    let best = isas().last().unwrap();
    assert_eq!(Isa::best(), best);
    if let Ok(expected) = std::env::var("LUGHA_TEST_ISA") {
        assert_eq!(best.name(), expected);
    }
}

fn in_panels(plain: &[i8], depth: usize) -> Vec<u8> {
    let mut weights = vec![0; plain.len()];
    for (index, &weight) in plain.iter().enumerate() {
        let (output, k) = (index / depth, index % depth);
        let line = output / PANEL * depth / QUAD + k / QUAD;
        weights[(line * PANEL + output % PANEL) * QUAD + k % QUAD] = (i16::from(weight) + 128) as u8;
    }
    weights
}

/// The worst case is an input that lies along a row of weights, so the same rows serve as both.
#[test]
fn bounded_products_are_exact() {
    assert!(HALF_LENGTHS[0] * HALF_LENGTHS[1] <= f32::from(i16::MAX));
    for (isa, (rows, depth)) in isas().flat_map(|isa| [(1, 64), (2, 576), (7, 128), (16, 2048)].map(|size| (isa, size)))
    {
        let row = |index: usize| {
            let mut rotated = noise(depth, 1.0, index / 4);
            match index % 4 {
                0 => rotated.fill(1.0),
                1 => rotated.iter_mut().for_each(|x| *x = x.signum()),
                2 => rotated.iter_mut().for_each(|x| *x = -x.signum() * 1e30),
                _ => {}
            }
            rotate_back(isa, &mut rotated);
            rotated
        };
        let stride = tile::input_len(depth);
        let (mut plain, mut inputs) = (vec![0; PANEL * depth], vec![0; 16 * stride]);
        for (index, weights) in plain.chunks_mut(depth).enumerate() {
            rotate_and_round(isa, &mut row(index), Limit::Weights, weights);
        }
        let round = |(index, bytes)| tile::round_input(isa, &mut row(index), bytes).1;
        let totals: Vec<i32> = inputs.chunks_mut(stride).take(rows).enumerate().map(round).collect();
        let (weights, mut tile) = (&in_panels(&plain, depth), Box::<Tile>::default());
        let job = Integers { inputs: &inputs, stride, totals: &totals, weights, depth, is_bounded: true };
        tile::multiply_integers(isa, &job, &mut tile);
        for (input, sums) in inputs.chunks(stride).take(rows).zip(&tile.0) {
            let exact = |weights: &[i8]| weights.iter().zip(input).map(|(&w, &x)| i32::from(w) * i32::from(x)).sum();
            let expected: Vec<i32> = plain.chunks(depth).map(exact).collect();
            assert_eq!(sums.map(|sum| sum.to_bits() as i32)[..PANEL], expected, "{rows} rows of {depth}");
        }
    }
}

#[test]
fn integer_products_are_exact() {
    let shapes = (1..=7).map(|rows| (rows, 4, 64)).chain([(5, 1, 192), (16, 4, 128), (17, 3, 64), (33, 4, 64)]);
    let mut tile = Box::<Tile>::default();
    for (rows, panels, depth) in
        shapes.chain([(49, 4, 192), (TILE_ROWS, 4, 64), (6, 4, 1024), (5, 16, 64), (19, 6, 64)])
    {
        // Random bytes, and then the pairs that saturate sixteen bits in a careless kernel.
        let extremes = [(127, 127), (-127, -128), (127, -128), (-127, 127)].map(Some);
        for (isa, extreme) in isas().flat_map(|isa| [None].into_iter().chain(extremes).map(move |pair| (isa, pair))) {
            let stride = depth + 3;
            let fill = |len, seed, byte: Option<i8>| -> Vec<i8> {
                noise(len, 127.9, seed).iter().map(|&x| byte.unwrap_or(x as i8)).collect()
            };
            let mut inputs = fill(rows.next_multiple_of(16) * stride, 1, extreme.map(|pair| pair.0));
            if isa.limits_pairs() {
                for [a, b] in inputs.chunks_mut(stride).flat_map(|row| row.as_chunks_mut().0) {
                    *b = ((i32::from(*a) + i32::from(*b)).clamp(-128, 128) - i32::from(*a)) as i8;
                }
            }
            let plain = fill(panels * PANEL * depth, 2, extreme.map(|pair| pair.1));
            let weights = in_panels(&plain, depth);
            let input_rows = || inputs.chunks(stride).take(rows).map(|row| row[..depth].iter().map(|&x| i32::from(x)));
            let totals: Vec<i32> = input_rows().map(Iterator::sum).collect();
            let expected: Vec<Vec<i32>> = input_rows()
                .map(|row| {
                    plain.chunks(depth).map(|w| row.clone().zip(w).map(|(x, &w)| x * i32::from(w)).sum()).collect()
                })
                .collect();
            let job =
                Integers { inputs: &inputs, stride, totals: &totals, weights: &weights, depth, is_bounded: false };
            *tile = Tile::default();
            tile::multiply_integers(isa, &job, &mut tile);
            for (row, expected) in expected.iter().enumerate() {
                let levels = tile.0[row..].iter().step_by(rows.next_multiple_of(STACK_STEP));
                let actual: Vec<i32> = levels.flatten().map(|sum| sum.to_bits() as i32).collect();
                assert_eq!(&actual[..expected.len()], expected, "{rows} rows, depth {depth}, {extreme:?}");
            }
        }
    }
}

#[test]
fn float_products_match_their_twin() {
    for (rows, panels, depth) in (1..=13).map(|rows| (rows, 1 + rows % 4, 7 * rows - 6)).chain([(TILE_ROWS, 4, 3)]) {
        let (inputs, weights) = (noise(rows * depth, 1.0, 1), noise(panels * PANEL * depth, 1.0, 2));
        for isa in isas() {
            let mut tile = Box::<Tile>::default();
            tile::multiply_floats(isa, &Floats { inputs: &inputs, weights: &weights, depth }, &mut tile);
            for output in 0..panels * PANEL {
                let column = weights[output / PANEL * PANEL * depth + output % PANEL..].iter().step_by(PANEL);
                let column: Vec<f32> = column.copied().collect();
                for (sums, input) in tile.0.iter().zip(inputs.chunks(depth)) {
                    assert_near(sums[output], dot(input, &column), 1e-5);
                }
            }
        }
    }
}

#[test]
fn the_epilogue_scales_and_writes_only_its_columns() {
    let [row_scales, row_shifts, column_scales, column_shifts, bias] = [1, 2, 3, 4, 5].map(|seed| noise(64, 1.0, seed));
    let sum = |row: usize, column: usize| (column as i32 - 30) * 7 + row as i32;
    let mut tile = Box::<Tile>::default();
    for (row, sums) in tile.0.iter_mut().enumerate() {
        *sums = std::array::from_fn(|column| f32::from_bits(sum(row, column) as u32));
    }
    for (skip, width, accumulate) in [(0, 64, false), (0, 1, true), (5, 59, true), (15, 18, false)] {
        let scales = Scales {
            row_scales: &row_scales,
            row_shifts: &row_shifts,
            column_scales: &column_scales,
            column_shifts: &column_shifts,
        };
        let epilogue = Epilogue { skip, scales: Some(scales), bias: &bias, activation: Activation::Relu, accumulate };
        for isa in isas() {
            let mut out = [[9.0; 70]; 3];
            tile::finish(isa, &tile, &epilogue, &mut out.each_mut().map(|row| &mut row[..]), 2, width);
            for (row, out) in out.iter().enumerate() {
                assert!(out[..2].iter().chain(&out[2 + width..]).all(|&x| x == 9.0));
                for i in 0..width {
                    let value = sum(row, skip + i) as f32 * row_scales[row] * column_scales[i];
                    let value = (value + row_shifts[row] * column_shifts[i] + bias[i]).max(0.0);
                    assert_near(out[2 + i], f64::from(value) + if accumulate { 9.0 } else { 0.0 }, 1e-5);
                }
            }
        }
    }
}

#[test]
fn activations_hold_at_extreme_values() {
    let gelu = |x: f64| {
        // The density integrated by the midpoint rule.
        let step = x.clamp(-9.0, 9.0) / 4000.0;
        let area: f64 = (0..4000).map(|i| (-((f64::from(i) + 0.5) * step).powi(2) / 2.0).exp() * step).sum();
        if x < -9.0 { 0.0 } else { x * (0.5 + area / std::f64::consts::TAU.sqrt()) }
    };
    let gelu_tanh = |x: f64| x / 2.0 * (1.0 + (0.797_884_560_802_865 * (x + 0.044_715 * x.powi(3))).tanh());
    type Twin = fn(f64) -> f64;
    let twins: [(Activation, Twin); 6] = [
        (Activation::Identity, |x| x),
        (Activation::Relu, |x| x.max(0.0)),
        (Activation::Gelu, gelu),
        (Activation::GeluTanh, gelu_tanh),
        (Activation::Silu, |x| x / (1.0 + (-x).exp())),
        (Activation::Tanh, f64::tanh),
    ];
    let inputs =
        [&noise(91, 7.0, 1)[..], &[0.0, 1e-30, -1e-6, 45.0, -89.0, 200.0, -1e4, 1e15, -1e15, f32::NAN]].concat();
    let both = [inputs.clone(), vec![-2.0; inputs.len()]].concat();
    for (activation, twin) in twins {
        for isa in isas() {
            let mut out = vec![0.0; inputs.len()];
            gate(isa, &both, activation, &mut out);
            assert!(out.pop().unwrap().is_nan(), "{activation:?} hid a NaN");
            out.iter().zip(&inputs).for_each(|(&actual, &x)| assert_near(actual, -2.0 * twin(x.into()), 3e-6));
        }
    }
}

#[test]
fn norms_match_their_twin() {
    for (len, (size, offset)) in LENGTHS.into_iter().zip([(1.0, 0.0), (0.0, 0.0), (1e15, 0.0), (1.0, 30.0)].repeat(2)) {
        let row: Vec<f32> = noise(len, size, 1).iter().map(|x| x + offset).collect();
        let (gain, bias) = (noise(len, 2.0, 2), noise(len, 1.0, 3));
        for (isa, centre) in isas().flat_map(|isa| [(isa, true), (isa, false)]) {
            let mean = if centre { dot(&row, &vec![1.0; len]) / len as f64 } else { 0.0 };
            let deviation = (dot(&row, &row) / len as f64 - mean * mean + 1e-3).sqrt();
            let mut out = vec![0.0; len];
            normalise(isa, &row, centre, 1e-3, &gain, if centre { &bias } else { &[] }, &mut out);
            for i in 0..len {
                let added = if centre { bias[i].into() } else { 0.0 };
                assert_near(out[i], (f64::from(row[i]) - mean) / deviation * f64::from(gain[i]) + added, 3e-5);
            }
        }
    }
}

#[test]
fn rotary_pairs_are_turned() {
    for (isa, half) in isas().flat_map(|isa| [1, 9, 16, 40].map(|half| (isa, half))) {
        let (before, cosines, sines) = (noise(6 * half, 1.0, 1), noise(half, 1.0, 2), noise(half, 1.0, 3));
        let mut after = before.clone();
        turn(isa, &mut after, &cosines, &sines);
        for (before, after) in before.chunks(2 * half).zip(after.chunks(2 * half)) {
            for i in 0..half {
                assert_near(after[i], dot(&[before[i], before[half + i]], &[cosines[i], -sines[i]]), 1e-6);
                assert_near(after[half + i], dot(&[before[i], before[half + i]], &[sines[i], cosines[i]]), 1e-6);
            }
        }
    }
}

#[test]
fn softmax_parts_match_their_twin_and_see_every_fault() {
    for (isa, len) in isas().flat_map(|isa| LENGTHS.map(|len| (isa, len))) {
        for (size, offset) in [(5.0, 0.0), (300.0, -1e4), (1e30, 0.0), (0.0, 0.0)] {
            let logits: Vec<f32> = noise(len, size, len).iter().map(|x| x + offset).collect();
            let (actual, peak) = (mass(isa, &logits), logits.iter().copied().fold(f32::MIN, f32::max));
            assert_eq!((actual.peak, ceiling(isa, &logits)), (peak, peak));
            assert_near(actual.sum, logits.iter().map(|&x| f64::from(x - peak).exp()).sum(), 2e-6);
            let mut out = vec![1.0; len];
            add_log_probabilities(isa, &logits, peak, 0.5, &mut out);
            out.iter().zip(&logits).for_each(|(&sum, &x)| assert_near(sum, 1.0 + 0.5 * f64::from(x - peak), 1e-6));
        }
        for (at, fault) in [0, len / 2, len - 1]
            .repeat(3)
            .into_iter()
            .zip([f32::NAN, f32::INFINITY, -f32::INFINITY].map(|x| [x; 3]).concat())
        {
            let mut logits = noise(len, 5.0, 1);
            logits[at] = fault;
            assert!(mass(isa, &logits).sum.is_nan(), "{fault} at {at} of {len}");
            assert_eq!(ceiling(isa, &logits).is_nan(), fault != f32::NEG_INFINITY);
        }
    }
}

#[test]
fn rounding_spreads_outliers_and_can_be_undone() {
    for len in [64, 128, 192, 576, 768, 1536] {
        let spike = |at: usize| (0..len).map(|i| if i == at { 1e4 } else { 0.0 }).collect();
        for row in [noise(len, 1.0, 1), noise(len, 1e30, 2), vec![3.0; len], vec![0.0; len], spike(0), spike(len - 1)] {
            let mut first = None;
            for isa in isas() {
                let (mut rotated, mut bytes) = (row.clone(), vec![0; len]);
                rotate_and_round(isa, &mut row.clone(), Limit::Pairs, &mut bytes);
                assert!(bytes.chunks(2).all(|pair| (i32::from(pair[0]) + i32::from(pair[1])).abs() <= 128));
                let (step, total) = rotate_and_round(isa, &mut rotated, Limit::None, &mut bytes);
                assert_eq!(total, bytes.iter().map(|&byte| i32::from(byte)).sum::<i32>());
                assert!(!bytes.contains(&i8::MIN));
                let (length, mut back) =
                    (dot(&row, &row).sqrt(), bytes.iter().map(|&x| f32::from(x) * step).collect::<Vec<_>>());
                assert!(
                    f64::from(step) <= 1e-30 + 6.0 * length / (len as f64).sqrt() / 127.0,
                    "a spike is left in {len}"
                );
                rotate_back(isa, &mut back);
                let errors: Vec<f32> = back.iter().zip(&row).map(|(a, b)| a - b).collect();
                assert!(dot(&errors, &errors).sqrt() <= 0.012 * length);
                let step = rotate_and_round(isa, &mut row.clone(), Limit::Weights, &mut bytes).0;
                assert_eq!(first.get_or_insert((step, bytes.clone())), &(step, bytes));
            }
        }
    }
}

#[test]
fn balancing_pads_with_zeros_and_passes_faults_on() {
    for (isa, len) in isas().flat_map(|isa| LENGTHS.map(|len| (isa, len))) {
        let depth = len.next_multiple_of(64);
        let (mut row, factors, direction) = (noise(len, 1.0, 1), noise(depth, 1.0, 2), noise(depth, 1.0, 3));
        let mut out = vec![f32::NAN; depth];
        assert_near(balance(isa, &row, &factors, &direction, &mut out), dot(&row, &direction), 1e-5);
        assert!((0..depth).all(|i| out[i] == row.get(i).map_or(0.0, |x| x * factors[i])));
        row[len - 1] = f32::INFINITY;
        assert!(!balance(isa, &row, &factors, &vec![0.0; depth], &mut out).is_finite());
    }
}

#[test]
fn attention_matches_its_twin() {
    for (columns, keys, size) in
        [(1, 1, 1.0), (5, 17, 1.0), (64, 16, 1.0), (64, 35, 300.0), (120, 3, 1.0), (256, 47, 1.0)]
    {
        let layout = Layout { heads: 3, width: usize::next_multiple_of(columns, LANES) };
        // Numbers under two with any exponent, subnormal ones too, in both formats.
        let random = noise(3 * SLOT_GROUP * 3 * 2 * layout.width, 32767.0, 1);
        let halves: Vec<u16> = random.iter().map(|&x| x as i16 as u16 & !0x4000).collect();
        let widen = |half: &u16| {
            let (exponent, fraction) = (i32::from(half >> 10 & 31), f32::from(half & 1023) / 1024.0);
            let size = if exponent == 0 { fraction / 16384.0 } else { (1.0 + fraction) * 2f32.powi(exponent - 15) };
            if half >> 15 == 1 { -size } else { size }
        };
        let pool: Vec<f32> = halves.iter().map(widen).collect();
        let slots: Vec<u32> = (0..keys).map(|i| i * 29 % 48).collect();
        let (query, bias) = (noise(columns, size, 2), noise(slots.len().next_multiple_of(LANES), 2.0, 3));
        let entries: Vec<&[f32]> = slots.iter().map(|&slot| &pool[layout.offset(slot, 2)..]).collect();
        let scores: Vec<f64> =
            entries.iter().zip(&bias).map(|(key, &bias)| 0.25 * dot(&query, key) + f64::from(bias)).collect();
        let peak = scores.iter().copied().fold(f64::MIN, f64::max);
        let total: f64 = scores.iter().map(|score| (score - peak).exp()).sum();
        for (isa, pool) in isas().flat_map(|isa| [(isa, Entries::Singles(&pool)), (isa, Entries::Halves(&halves))]) {
            let head = Head { pool, layout, head: 2, slots: &slots, upcoming: &[u32::MAX], scale: 0.25 };
            let mut out = vec![0.0; columns];
            attend(isa, &head, &[&query], &mut bias.clone(), &mut [&mut out]);
            let (other, mut outs) = (noise(columns, 1.0, 4), [(); TOGETHER].map(|()| vec![0.0; columns]));
            let mut places = outs.each_mut().map(|out| &mut out[..]);
            attend(isa, &head, &[&other, &other, &query, &other], &mut bias.repeat(TOGETHER), &mut places);
            assert_eq!(outs[2], out);
            for (i, &actual) in out.iter().enumerate() {
                let parts = entries
                    .iter()
                    .zip(&scores)
                    .map(|(entry, score)| f64::from(entry[layout.width + i]) * (score - peak).exp());
                assert_near(actual, parts.sum::<f64>() / total, 2e-5);
            }
        }
    }
}
