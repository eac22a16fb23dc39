//! Stored matrices: their forms, their accuracy, and damage to them.

use lugha::ErrorKind;
use lugha::backend::cpu::Cpu;
use lugha::backend::{Activation, Backend, Linear, Queue, Weights};
use lugha::base::{Bytes, Container, LoadMode, Monitor, Precision};

use crate::backends;
use crate::suite::rig::{Rig, singles};
use crate::suite::twin::{self, Table};

const PRECISIONS: [Precision; 4] = [Precision::F32, Precision::F16, Precision::Bf16, Precision::Int8];

fn random_values(len: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(3);
    (0..len).map(|_| random.f32() - 0.5).collect()
}

fn stored(rows: usize, columns: usize, precision: Precision) -> Container {
    let mut container = Container::new("test", &()).unwrap();
    let weights = Weights::from_f32(rows, columns, &random_values(rows * columns)).unwrap();
    weights.to_precision(precision).unwrap().store(&mut container, "w").unwrap();
    container
}

/// The length of the error, relative to that of `expected`.
fn error(actual: &[f32], expected: &[f32]) -> f32 {
    let wrong: f32 = actual.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum();
    (wrong / expected.iter().map(|x| x * x).sum::<f32>()).sqrt()
}

fn multiply(cpu: &Cpu, weights: &Weights, input: &Table) -> Vec<f32> {
    let (mut rig, linear) = (Rig::new(cpu, 0.0), Linear { weight: cpu.matrix(weights).unwrap(), bias: None });
    let (buffer, out) = (rig.filled(input), rig.queue.buffer(weights.rows()));
    rig.run(input.len(), &|queue| queue.linear(buffer, &linear, Activation::Identity, out));
    rig.queue.read(out).unwrap()
}

#[test]
fn every_form_comes_back_from_a_file() {
    let folder = tempfile::tempdir().unwrap();
    for (precision, tolerance) in PRECISIONS.into_iter().zip([0.0, 5e-4, 4e-3, 1.2e-2]) {
        for (rows, columns) in [(1, 1), (17, 3), (33, 200), (5, 576)] {
            let path = folder.path().join(format!("{precision}-{rows}.lugha"));
            stored(rows, columns, precision).save(&path, &Monitor::default()).unwrap();
            let container = Container::parse(&Bytes::open(&path, LoadMode::Map).unwrap()).unwrap();
            let weights = Weights::load(&container, "w").unwrap();
            assert_eq!((weights.rows(), weights.columns(), weights.precision()), (rows, columns, precision));
            let (first, values) = (rows / 2, random_values(rows * columns));
            let mut actual = vec![f32::NAN; (rows - first) * columns];
            weights.read_rows(first, &mut actual).unwrap();
            assert!(error(&actual, &values[first * columns..]) <= tolerance, "{rows} by {columns} in {precision}");
            assert!(
                weights.read_rows(first + 1, &mut actual).is_err() && weights.read_rows(usize::MAX, &mut []).is_err()
            );

            // Taking a form that is already right copies nothing.
            let mut again = Container::new("test", &()).unwrap();
            weights.to_precision(precision).unwrap().store(&mut again, "w").unwrap();
            assert_eq!(again.section("w").unwrap().as_ptr(), container.section("w").unwrap().as_ptr());
        }
    }
}

#[test]
fn packed_bytes_are_those_of_the_file_format() {
    // If these change, models that have been converted give wrong numbers: add a new form instead.
    let sums = [Precision::F32, Precision::Int8].map(|precision| {
        let mut container = Container::new("test", &()).unwrap();
        let values: Vec<f32> = (0..19 * 570).map(|i| (i * i % 1009) as f32 / 512.0 - 1.0).collect();
        Weights::from_f32(19, 570, &values)
            .unwrap()
            .to_precision(precision)
            .unwrap()
            .store(&mut container, "w")
            .unwrap();
        xxhash_rust::xxh3::xxh3_64(container.section("w").unwrap())
    });
    assert_eq!(sums, [7_211_094_550_394_464_880, 12_526_826_473_747_546_810]);
}

#[test]
fn a_shape_that_does_not_fit_the_bytes_is_refused() {
    for precision in PRECISIONS {
        let mut container = stored(20, 70, precision);
        let [rows, columns, form]: [u64; 3] = bytemuck::pod_read_unaligned(container.section("w.shape").unwrap());
        let (huge, other) = (1 << 62, if form == 0 { 4 } else { 0 });
        for shape in [
            &[33, columns, form][..],
            &[rows, 129, form],
            &[0, 0, form],
            &[huge, huge, form],
            &[u64::MAX, 1, form],
            &[rows, columns, other],
            &[rows, columns, 99],
            &[rows],
        ] {
            container.insert("w.shape", Bytes::copy_of(bytemuck::cast_slice(shape)).unwrap());
            let error = Weights::load(&container, "w").unwrap_err();
            assert!(error.kind() == ErrorKind::BadInput && error.to_string().contains("\"w\""), "{shape:?}: {error}");
        }
    }
}

#[test]
fn damaged_or_misaligned_weights_give_numbers_and_no_crash() {
    let input = vec![vec![1.0; 70]; 20];
    for cpu in backends(Precision::Int8).chain(backends(Precision::F32)) {
        let mut container = stored(70, 70, cpu.precision());
        let sound = multiply(&cpu, &Weights::load(&container, "w").unwrap(), &input);
        let shifted = Bytes::copy_of(&[&[0], &container.section("w").unwrap()[..]].concat()).unwrap();
        container.insert("w", shifted.slice(1..shifted.len()).unwrap());
        assert_eq!(multiply(&cpu, &Weights::load(&container, "w").unwrap(), &input), sound);
        for byte in [0, 0x7f, 0xff] {
            container.insert("w", Bytes::copy_of(&vec![byte; shifted.len() - 1]).unwrap());
            assert_ne!(multiply(&cpu, &Weights::load(&container, "w").unwrap(), &input), sound);
        }
    }
}

#[test]
fn weights_that_a_precision_cannot_hold_are_refused() {
    for (weight, precision, cause) in [
        (f32::NAN, Precision::Int8, "non-finite"),
        (f32::INFINITY, Precision::Int8, "row 1"),
        (7e4, Precision::F16, "bf16"),
    ] {
        let error = Weights::from_f32(2, 2, &[1.0, 2.0, weight, 3.0]).unwrap().to_precision(precision).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    let wide = Weights::from_f32(1, 140_000, &vec![1.0; 140_000]).unwrap();
    assert_eq!(wide.to_precision(Precision::Int8).unwrap_err().kind(), ErrorKind::Unsupported);
}

/// These patterns are all found in real networks. Without outliers the error is about 1%.
#[test]
fn int8_withstands_outliers() {
    type Pattern = fn(&mut Table, &mut Table);
    let patterns: [(&str, Pattern); 4] = [
        ("huge inputs that meet tiny weights", |input, weight| {
            input.iter_mut().for_each(|row| row[7] *= 300.0);
            weight.iter_mut().for_each(|row| row[7] /= 300.0);
        }),
        ("huge inputs that meet the same weight in every row", |input, weight| {
            input.iter_mut().for_each(|row| row[7] = 300.0);
            weight.iter_mut().for_each(|row| row[7] = 0.5 + row[7] / 300.0);
        }),
        ("huge weights that meet tiny inputs", |input, weight| {
            input.iter_mut().for_each(|row| row[7] /= 100.0);
            weight.iter_mut().for_each(|row| row[7] *= 100.0);
        }),
        ("a spike in each input", |input, _| input.iter_mut().enumerate().for_each(|(i, row)| row[31 * i] = 40.0)),
    ];
    let cpu = Cpu::new(Precision::Int8).unwrap();
    let mut rig = Rig::new(&cpu, 0.0);
    for (name, pattern) in patterns {
        let (mut input, mut weight) = (rig.table(8, 576), rig.table(200, 576));
        pattern(&mut input, &mut weight);
        let mut actual = multiply(&cpu, &Weights::from_f32(200, 576, &singles(&weight.concat())).unwrap(), &input);
        let mut expected = singles(&twin::Linear { weight, bias: None }.apply(&input, Activation::Identity).concat());
        // What all outputs share would hide the error, and a softmax takes it away.
        for row in actual.chunks_mut(200).chain(expected.chunks_mut(200)) {
            let mean = row.iter().sum::<f32>() / 200.0;
            row.iter_mut().for_each(|x| *x -= mean);
        }
        assert!(error(&actual, &expected) < 0.015, "{name}: {}", error(&actual, &expected));
    }
}
