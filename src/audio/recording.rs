//! A recording from any source, read as one channel at the rate that a recogniser wants.

use std::io::{self, Read};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use symphonia::core::io::{MediaSource, ReadOnlySource};

use super::file::{File, Piece};
use super::{Converter, Sample};
use crate::base::{Error, Input, Monitor, Result, try_reserve, without_compression};

/// Damage that is too short to hide a word is let pass, as in the first frames of a cut MP3 file: this many seconds
/// in one place, and in all this share of the recording more.
const HARMLESS: (f64, f64) = (0.1, 0.001);
/// The longest gap that is filled with silence, in seconds. Longer ones are jumps of the file's clock.
const LONGEST_GAP: f64 = 600.0;
/// Samples that are taken from a buffer or from a gap at once.
const STEP: usize = 1 << 14;

/// Gives the next samples of a buffer to a converter, and says whether there were any.
type Feed = Box<dyn FnMut(&mut Converter, &mut Vec<f32>) -> Result<bool> + Send>;

enum Source {
    File(Box<File>),
    Buffer(Feed),
    Ended,
    Failed(Error),
}

/// A stream of mono samples. Its memory does not depend on its length.
///
/// A file that is cut off or damaged gives an error when reading gets there, unless it is [salvaged](Self::salvage).
pub struct Recording {
    name: String,
    rate: u32,
    seconds: Option<f64>,
    source: Source,
    converter: Option<Converter>,
    /// Converted samples, of which `given` have been read.
    ready: Vec<f32>,
    given: usize,
    /// Samples of silence that follow those.
    silence: usize,
    /// Seconds of the file gone through, and how many of those were damaged: in all, and in the latest stretch.
    position: f64,
    damaged: (f64, f64),
    salvage: Option<Monitor>,
    warned: bool,
}

impl Recording {
    /// Opens an audio or video file, to be read at `rate` samples a second. Its content decides its format.
    pub fn open(path: &Path, rate: u32) -> Result<Self> {
        let name = path.display().to_string();
        if path.is_dir() {
            return Err(Error::bad_input(format!("{name} is a folder, not an audio file")));
        }
        if without_compression(path) != path {
            return Self::from_reader(name, Input::open(path)?, rate);
        }
        let file = std::fs::File::open(path).map_err(|cause| Error::io(&name, &cause))?;
        Self::decode(name, Box::new(file), rate)
    }

    /// Decodes a file's bytes as they come from `reader`, such as a pipe; `name` stands for it in messages.
    pub fn from_reader(name: impl Into<String>, reader: impl Read + Send + 'static, rate: u32) -> Result<Self> {
        Self::decode(name.into(), Box::new(ReadOnlySource::new(Shared(Mutex::new(reader)))), rate)
    }

    /// Decodes a whole file that lies in memory; `name` stands for it in messages.
    pub fn from_bytes(
        name: impl Into<String>,
        bytes: impl AsRef<[u8]> + Send + Sync + 'static,
        rate: u32,
    ) -> Result<Self> {
        Self::decode(name.into(), Box::new(io::Cursor::new(bytes)), rate)
    }

    /// Reads `samples`, which are `channels` interleaved channels of `from` samples a second.
    pub fn from_pcm<S: Sample>(
        name: impl Into<String>,
        samples: impl AsRef<[S]> + Send + 'static,
        from: u32,
        channels: usize,
        rate: u32,
    ) -> Result<Self> {
        let (name, count) = (name.into(), samples.as_ref().len());
        let converter = Converter::new(from, channels, rate).map_err(|error| error.at(&name))?;
        if !count.is_multiple_of(channels) {
            return Err(Error::invalid(format!("{name}: {count} samples do not divide among {channels} channels")));
        }
        let mut starts = (0..count).step_by(STEP);
        let feed: Feed = Box::new(move |converter, out| {
            let Some(start) = starts.next() else { return Ok(false) };
            converter.push(&samples.as_ref()[start..count.min(start + STEP)], out).map(|()| true)
        });
        let seconds = (count / channels) as f64 / f64::from(from);
        Ok(Self { converter: Some(converter), ..Self::new(name, rate, Some(seconds), Source::Buffer(feed)) })
    }

    fn decode(name: String, source: Box<dyn MediaSource>, rate: u32) -> Result<Self> {
        let file = File::open(source).map_err(|error| error.at(&name))?;
        Ok(Self::new(name, rate, file.seconds(), Source::File(Box::new(file))))
    }

    fn new(name: String, rate: u32, seconds: Option<f64>, source: Source) -> Self {
        Self {
            name,
            rate,
            seconds,
            source,
            converter: None,
            ready: Vec::new(),
            given: 0,
            silence: 0,
            position: 0.0,
            damaged: (0.0, 0.0),
            salvage: None,
            warned: false,
        }
    }

    /// Reads what is left of a cut-off or damaged file, with silence for what is lost, and warns `monitor` of it.
    #[must_use]
    pub fn salvage(self, monitor: &Monitor) -> Self {
        Self { salvage: Some(monitor.clone()), ..self }
    }

    /// What to call this recording in messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The samples a second that it is read at.
    pub fn rate(&self) -> u32 {
        self.rate
    }

    /// Its length, if that is known before it is read. A file's may be an estimate.
    pub fn seconds(&self) -> Option<f64> {
        self.seconds
    }

    /// Appends the next `most` samples to `out`, and returns their number, which is lower only at the end.
    pub fn read(&mut self, out: &mut Vec<f32>, most: usize) -> Result<usize> {
        let mut count = 0;
        while count < most {
            if self.given == self.ready.len() {
                self.ready.clear();
                self.given = 0;
                match self.refill() {
                    Ok(true) => {}
                    Ok(false) => break,
                    Err(error) => {
                        self.source = Source::Failed(error.clone());
                        return Err(error.at(&self.name));
                    }
                }
            }
            let part = (self.ready.len() - self.given).min(most - count);
            try_reserve(out, part)?;
            out.extend_from_slice(&self.ready[self.given..][..part]);
            self.given += part;
            count += part;
        }
        Ok(count)
    }

    /// Takes one step towards more `ready` samples, unless the recording has ended.
    fn refill(&mut self) -> Result<bool> {
        if self.silence > 0 {
            self.ready.resize(self.silence.min(STEP), 0.0);
            self.silence -= self.ready.len();
            return Ok(true);
        }
        let piece = match (&mut self.source, &mut self.converter) {
            (Source::Failed(error), _) => return Err(error.clone()),
            (Source::File(file), _) => file.next()?,
            (Source::Buffer(feed), Some(converter)) => {
                if !feed(converter, &mut self.ready)? {
                    self.end();
                }
                return Ok(true);
            }
            _ => return Ok(false),
        };
        match piece {
            Piece::Sound(samples, rate, channels) => {
                if let Some(mut old) = self.converter.take_if(|converter| converter.input() != (rate, channels)) {
                    old.finish(&mut self.ready);
                }
                let converter = match &mut self.converter {
                    Some(converter) => converter,
                    none => none.insert(Converter::new(rate, channels, self.rate)?),
                };
                converter.push(samples, &mut self.ready)?;
                self.position += (samples.len() / channels) as f64 / f64::from(rate);
                self.damaged.1 = 0.0;
            }
            Piece::Pause(seconds) => self.leave_gap(seconds),
            Piece::Damage(seconds) => {
                self.damaged = (self.damaged.0 + seconds, self.damaged.1 + seconds);
                let is_harmful =
                    self.damaged.1 > HARMLESS.0 || self.damaged.0 > HARMLESS.0 + HARMLESS.1 * self.position;
                if is_harmful && !std::mem::replace(&mut self.warned, true) {
                    self.report(format!("the sound is damaged at {:.1} s", self.position))?;
                }
                self.leave_gap(seconds);
            }
            Piece::End(flaw) => {
                if let Some(flaw) = flaw {
                    self.report(format!("the file gives {:.1} s of sound, but {flaw}", self.position))?;
                }
                if self.position <= self.damaged.0 {
                    return Err(Error::bad_input("the file holds no sound"));
                }
                self.end();
            }
        }
        Ok(true)
    }

    fn flush(&mut self) {
        if let Some(converter) = &mut self.converter {
            converter.finish(&mut self.ready);
        }
    }

    fn end(&mut self) {
        self.flush();
        self.source = Source::Ended;
    }

    /// Keeps later times right.
    fn leave_gap(&mut self, seconds: f64) {
        if seconds <= LONGEST_GAP {
            self.flush();
            self.silence = (seconds * f64::from(self.rate)) as usize;
            self.position += seconds;
        }
    }

    fn report(&self, flaw: String) -> Result<()> {
        let Some(monitor) = &self.salvage else {
            return Err(Error::bad_input(format!("{flaw}; to transcribe what is left of it, pass --salvage")));
        };
        monitor.warn(format_args!("{}: {flaw}; words may be missing", self.name));
        Ok(())
    }
}

/// symphonia wants readers to be `Sync`.
struct Shared<R>(Mutex<R>);

impl<R: Read> Read for Shared<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner).read(buffer)
    }
}
