//! Prints the largest difference between a CTC model's f32 log-probabilities and those in `.npy` files.
//!
//! Usage: `frames MODEL THREADS FOLDER AUDIO...`, where `FOLDER` has `STEM.npy` for each recording.

use std::path::Path;

use lugha::audio::Recording;
use lugha::base::Precision;
use lugha::engine::OpenOptions;
use lugha::engine::emissions::Emissions;
use lugha::engine::network::{Speech, open_speech};
use lugha::{Error, Result};

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [model, threads, folder, audio @ ..] = &arguments[..] else {
        eprintln!("benches/speech/run runs this");
        return Ok(());
    };
    let options = OpenOptions { precision: Some(Precision::F32), ..OpenOptions::default() };
    let Speech::Ctc(model) = open_speech(model.as_ref(), None, &options)? else {
        return Err(Error::invalid("this is not a CTC model"));
    };
    let (mut runner, mut largest) = (model.runner(threads.parse().map_err(Error::invalid)?)?, 0.0);
    for path in audio.iter().map(Path::new) {
        let mut samples = Vec::new();
        Recording::open(path, model.sampling_rate())?.read(&mut samples, usize::MAX)?;
        let stored =
            Emissions::open(&Path::new(folder).join(path.file_name().unwrap_or_default()).with_extension("npy"))?;
        let logits = runner.emit(&[&samples])?.concat();
        if logits.len() != stored.values.len() || logits.iter().any(|logit| !logit.is_finite()) {
            return Err(Error::bad_input("the frames differ in number, or are not finite").at(path.display()));
        }
        for (frame, wanted) in logits.chunks(stored.columns).zip(stored.values.chunks(stored.columns)) {
            let total = frame.iter().map(|&logit| f64::from(logit).exp()).sum::<f64>().ln();
            let differences = frame.iter().zip(wanted).map(|(logit, wanted)| (f64::from(logit - wanted) - total).abs());
            largest = differences.fold(largest, f64::max);
        }
    }
    println!("{largest}");
    Ok(())
}
