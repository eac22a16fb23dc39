//! Audio files: whole, cut off, damaged and mislabelled.

use std::fs;
use std::io::Cursor;
use std::sync::{Arc, Mutex};

use lugha::audio::Recording;
use lugha::base::{Monitor, write_text_atomically};
use lugha::{ErrorKind, Result};

use crate::common::{checkout, data};
use crate::support::{RATE, drain, likeness, samples_of, sweep, wave};

const FIXTURES: [&str; 5] = ["sweep.flac", "sweep.ogg", "sweep.mp3", "sweep-video.mp4", "sweep-video.mkv"];

fn fixture(name: &str) -> Vec<u8> {
    match name {
        "sweep.wav" => wave(&sweep(RATE, 3), RATE, 1),
        _ => fs::read(checkout("tests/speech/data").join(name)).unwrap(),
    }
}

/// Opens `bytes` under a name that belies their format.
fn open(bytes: &[u8]) -> Result<Recording> {
    let file = tempfile::NamedTempFile::with_suffix(".aiff").unwrap();
    fs::write(&file, bytes).unwrap();
    Recording::open(file.path(), RATE)
}

fn failure(bytes: &[u8]) -> String {
    open(bytes).and_then(drain).map(|samples| samples.len()).unwrap_err().to_string()
}

/// What is left of a flawed file, and the warnings about it.
fn salvaged(bytes: &[u8]) -> (Vec<f32>, String) {
    let warnings = Arc::new(Mutex::new(String::new()));
    let log = Arc::clone(&warnings);
    let monitor = Monitor::default().with_log(move |_, message| log.lock().unwrap().push_str(message));
    let samples = drain(open(bytes).unwrap().salvage(&monitor)).unwrap();
    (samples, warnings.lock().unwrap().clone())
}

#[test]
fn every_format_gives_the_sweep() {
    let wanted = sweep(RATE, 3);
    for name in FIXTURES.into_iter().chain(["sweep.wav"]) {
        let recording = open(&fixture(name)).unwrap();
        assert!((recording.seconds().unwrap() - 3.0).abs() < 0.15, "{name}: {:?}", recording.seconds());
        let found = drain(recording).unwrap();
        assert!((48_000..50_500).contains(&found.len()), "{name}: {}", found.len());
        // AAC's first frame is the encoder's delay.
        let alike = likeness(&found, &wanted, if name.contains("video") { 1_024 } else { 0 });
        assert!(alike > 0.9, "{name}: {alike}");
        if !name.ends_with("mp4") {
            let piped = drain(Recording::from_reader("pipe", Cursor::new(fixture(name)), RATE).unwrap()).unwrap();
            assert_eq!(piped[..48_000], found[..48_000], "{name}");
        }
    }
}

#[test]
fn compressed_files_are_unpacked() {
    let folder = tempfile::tempdir().unwrap();
    let (path, bytes) = (folder.path().join("sweep.wav.GZ"), fixture("sweep.wav"));
    write_text_atomically(&path, |out| out.write_all(&bytes).map_err(lugha::Error::invalid)).unwrap();
    assert_eq!(samples_of(&path).unwrap(), drain(open(&bytes).unwrap()).unwrap());
}

#[test]
fn what_cannot_be_read_is_named() {
    let opus = open(&fixture("sweep.opus")).err().unwrap();
    assert_eq!(opus.kind(), ErrorKind::Unsupported);
    assert!(opus.to_string().contains("Opus codec is not supported; convert it"), "{opus}");
    for (bytes, cause) in [
        (&b""[..], "is empty"),
        (b"HELLO THERE\n", "this is not WAV"),
        (b"NIST_1A\n   1024\n", "SPHERE"),
        (&wave(&[], RATE, 1), "holds no sound"),
        (&wave(&[0.0; 99], 7, 1), "7 Hz"),
        (&fixture("sweep.wav")[..30], "cut off"),
    ] {
        assert!(failure(bytes).contains(cause), "{}", failure(bytes));
    }
    let piped = Recording::from_reader("pipe", Cursor::new(fixture("sweep-video.mp4")), RATE).and_then(drain);
    assert!(piped.unwrap_err().to_string().contains("give its path"));
}

#[test]
fn cut_off_files_fail_unless_they_are_salvaged() {
    for name in ["sweep.wav", "sweep.flac", "sweep.mp3", "sweep.ogg", "sweep-video.mkv", "sweep-video.mp4"] {
        let bytes = fixture(name);
        let cut = &bytes[..bytes.len() * 9 / 10];
        assert!(failure(cut).contains("cut off"), "{name}: {}", failure(cut));
        // An MP4 file's index comes last, and this Ogg file's sound is one page.
        if !name.ends_with("mp4") && !name.ends_with("ogg") {
            let (samples, warnings) = salvaged(cut);
            assert!((30_000..47_000).contains(&samples.len()) && warnings.contains("cut off"), "{name}: {warnings}");
        }
    }
}

#[test]
fn damage_fails_or_leaves_later_times_right() {
    let mut bytes = fixture("sweep.flac");
    let (whole, middle) = (drain(open(&bytes).unwrap()).unwrap(), bytes.len() / 2);
    bytes[middle..middle + 20].fill(0x55);
    assert!(failure(&bytes).contains("damaged at"), "{}", failure(&bytes));
    let (samples, warnings) = salvaged(&bytes);
    assert!(warnings.contains("damaged at") && samples.len() == whole.len(), "{warnings}: {}", samples.len());
    assert!(likeness(&samples[40_000..], &whole[40_000..], 0) > 0.99);
}

#[test]
fn wave_headers_that_misstate_the_length_lose_nothing_silently() {
    let with_size = |size: u32| {
        let mut bytes = fixture("sweep.wav");
        bytes[4..8].copy_from_slice(&size.saturating_add(36).to_le_bytes());
        bytes[40..44].copy_from_slice(&size.to_le_bytes());
        bytes
    };
    for unknown in [u32::MAX, 0x7fff_f000, 0x8000_0000] {
        let piped = Recording::from_reader("pipe", Cursor::new(with_size(unknown)), RATE).unwrap();
        assert_eq!((piped.seconds(), drain(piped).unwrap().len()), (None, 48_000));
    }
    for stale in [with_size(0), with_size(20_000), fixture("sweep.wav").repeat(2)] {
        assert!(failure(&stale).contains("more sound follows"), "{}", failure(&stale));
    }
    let tagged = [&fixture("sweep.wav")[..], b"id3 \0\x20\0\0", &[7; 0x2000]].concat();
    assert_eq!(drain(open(&tagged).unwrap()).unwrap().len(), 48_000);
}

#[test]
fn joined_files_are_read_to_the_end() {
    for name in ["sweep.mp3", "sweep.ogg"] {
        let count = drain(open(&fixture(name).repeat(2)).unwrap()).unwrap().len();
        assert!((96_000..101_000).contains(&count), "{name}: {count}");
    }
}

#[test]
fn random_damage_gives_sound_or_an_error() {
    let mut random = fastrand::Rng::with_seed(2);
    for name in FIXTURES.repeat(30) {
        let mut bytes = fixture(name);
        for _ in 0..random.usize(1..6) {
            let at = random.usize(..if random.clone().bool() { 600 } else { bytes.len() });
            bytes[at] = random.u8(..);
        }
        match open(&bytes).and_then(drain) {
            Ok(samples) => assert!(samples.iter().all(|sample| sample.is_finite())),
            Err(error) => assert!(error.to_string().contains(".aiff: "), "{error}"),
        }
    }
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs LUGHA_TEST_DATA")]
fn real_files_of_every_kind_agree() {
    let formats = |name: &str| data("speech/formats").join(name);
    let wanted = samples_of(&data("speech/librispeech-clean/1089-134686-0001.flac")).unwrap();
    for kind in ["16k-8bit", "22k-float32", "48k-24bit", "8k-16bit", "8k-mulaw"] {
        let found = samples_of(&formats(&format!("1089-134686-0001-{kind}.wav"))).unwrap();
        let alike = likeness(&found, &wanted, 0);
        assert!(found.len().abs_diff(wanted.len()) < 3 && alike > 0.85, "{kind}: {alike}");
    }
    let wanted = samples_of(&formats("sonnet1-opening.wav")).unwrap();
    for ending in ["aac", "aiff", "flac", "mp3", "mp4", "ogg", "webm"] {
        let alike = likeness(&samples_of(&formats(&format!("sonnet1-opening.{ending}"))).unwrap(), &wanted, 1_000);
        assert!(alike > 0.9, "{ending}: {alike}");
    }
    assert_eq!(samples_of(&formats("jfk-44k-stereo-24bit.flac")).unwrap().len(), 11 * RATE as usize);
    assert!(samples_of(&data("speech/long/sonnet1.mp3")).unwrap().len() > 50 * RATE as usize);
}
