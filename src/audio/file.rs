//! Decoding the audio track of a file, packet by packet, and noticing where sound is missing.

use std::io::{self, Read};

use symphonia::core::codecs::audio::well_known::CODEC_ID_MP3;
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder, AudioDecoderOptions};
use symphonia::core::errors::Error as Fault;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::well_known as containers;
use symphonia::core::formats::{FormatId, FormatOptions, FormatReader, TrackType};
use symphonia::core::io::{
    MediaSource, MediaSourceStream, MediaSourceStreamOptions, ReadBytes, ReadOnlySource, SeekBuffered,
};
use symphonia::core::meta::MetadataOptions;
use symphonia::core::packet::Packet;
use symphonia::core::units::{Duration, TimeBase};

use super::formats;
use crate::base::{Error, ErrorKind, Result, catch_quietly};

/// Seconds by which a file's own account of times and lengths may be out.
const SLACK: f64 = 0.1;

/// What comes next in a file.
pub(super) enum Piece<'a> {
    /// Interleaved samples, with their rate and number of channels.
    Sound(&'a [f32], u32, usize),
    /// Seconds for which the file holds no sound by design, as a video may.
    Pause(f64),
    /// Seconds of sound that cannot be decoded.
    Damage(f64),
    /// The end, and if it came too soon, what is wrong.
    End(Option<String>),
}

/// The chosen track of one file, or of one link of a chained Ogg file.
struct Track {
    id: u32,
    parameters: AudioCodecParameters,
    decoder: Box<dyn AudioDecoder>,
    time_base: Option<TimeBase>,
    /// The length in seconds, if the header gives it exactly.
    promised: Option<f64>,
    /// The length in seconds, perhaps estimated.
    seconds: Option<f64>,
    /// The container's time, in seconds, at which `position` was zero.
    origin: Option<f64>,
    /// Seconds handed out.
    position: f64,
}

pub(super) struct File {
    /// Gone once the end is reached.
    reader: Option<Box<dyn FormatReader>>,
    container: FormatId,
    track: Track,
    /// A packet that waits behind the gap before it.
    held: Option<Packet>,
    /// The bytes that a Matroska file says it has.
    stated_size: Option<u64>,
    samples: Vec<f32>,
}

impl File {
    pub fn open(source: Box<dyn MediaSource>) -> Result<Self> {
        let is_seekable = source.is_seekable();
        let mut stream = MediaSourceStream::new(source, MediaSourceStreamOptions::default());
        let mut start = Vec::new();
        let read = stream.by_ref().take(formats::SIGNATURE as u64).read_to_end(&mut start);
        if read.map_err(|cause| error(cause.into()))? == 0 {
            return Err(Error::bad_input("the file is empty"));
        }
        formats::refuse_container(&start).map_or(Ok(()), Err)?;
        stream.seek_buffered_rev(start.len());
        let stated_size = formats::matroska_size(&start);
        if stated_size.is_some() {
            // If its reader knows the size of a cut-off file, it gives up at the start.
            stream = MediaSourceStream::new(Box::new(ReadOnlySource::new(stream)), MediaSourceStreamOptions::default());
        }
        let probe = symphonia::default::get_probe();
        let reader =
            guarded(|| probe.probe(&Hint::new(), stream, FormatOptions::default(), MetadataOptions::default()));
        let reader = reader.map_err(|fault| match fault {
            _ if !is_seekable && start.get(4..8) == Some(b"ftyp") => mp4_in_a_pipe(),
            Fault::Unsupported(feature) if feature.contains("no suitable format") => formats::refuse_unknown(),
            Fault::Unsupported(feature) if feature.contains("missing moov") => {
                Error::bad_input("the file lacks its index, so it is cut off or was never finished")
            }
            fault => error(fault),
        })?;
        let (container, track) = (reader.format_info().format, Track::choose(&*reader)?);
        Ok(Self { reader: Some(reader), container, track, held: None, stated_size, samples: Vec::new() })
    }

    /// The length, perhaps estimated.
    pub fn seconds(&self) -> Option<f64> {
        self.track.seconds
    }

    pub fn next(&mut self) -> Result<Piece<'_>> {
        let packet = loop {
            if let Some(packet) = self.held.take() {
                break packet;
            }
            let Some(reader) = &mut self.reader else { return Ok(Piece::End(None)) };
            match guarded(|| reader.next_packet()) {
                Ok(Some(packet)) if packet.track_id == self.track.id => {
                    let gap = self.track.gap_before(&packet);
                    self.held = Some(packet);
                    // These two readers pass over what fails its checksum, which shows only in the times.
                    let is_damage = [containers::FORMAT_ID_FLAC, containers::FORMAT_ID_OGG].contains(&self.container);
                    if gap > if is_damage { SLACK / 2.0 } else { SLACK } {
                        self.track.position += gap;
                        return Ok(if is_damage { Piece::Damage(gap) } else { Piece::Pause(gap) });
                    }
                }
                Ok(Some(_)) => {}
                Ok(None) => return Ok(Piece::End(self.end(false))),
                Err(Fault::ResetRequired) => self.track = Track::choose(&**reader)?,
                Err(Fault::IoError(cause)) if cause.kind() == io::ErrorKind::UnexpectedEof => {
                    return Ok(Piece::End(self.end(true)));
                }
                Err(fault @ Fault::IoError(_)) => return Err(error(fault)),
                Err(fault) => {
                    self.reader = None;
                    return Ok(Piece::End(Some(format!("the rest cannot be read ({fault})"))));
                }
            }
        };
        self.track.decode(packet, &mut self.samples)
    }

    /// Closes the file, and says what is wrong with its end. It is `abrupt` if the reader expected more bytes.
    fn end(&mut self, abrupt: bool) -> Option<String> {
        let mut stream = self.reader.take()?.into_inner();
        let is_wave = self.container == containers::FORMAT_ID_WAVE;
        match self.track.promised {
            Some(promised) if self.track.position + SLACK < promised => {
                Some(format!("it should last {promised:.1} s, so it is cut off or damaged"))
            }
            Some(_) if is_wave && sound_follows(&mut stream) => Some("more sound follows than its header says".into()),
            // Its reader is surprised by every end.
            None if self.container == containers::FORMAT_ID_MKV => {
                let size = stream.pos() + io::copy(&mut stream, &mut io::sink()).unwrap_or(0);
                self.stated_size.is_some_and(|stated| size < stated).then(|| "it is cut off".into())
            }
            None if abrupt && !is_wave => Some("it is cut off".into()),
            _ => None,
        }
    }
}

impl Track {
    fn choose(reader: &dyn FormatReader) -> Result<Self> {
        let track = reader.default_track(TrackType::Audio).or_else(|| reader.first_track(TrackType::Audio));
        let (track, parameters) = track
            .and_then(|track| Some((track, track.codec_params.as_ref()?.audio()?.clone())))
            .ok_or_else(|| Error::bad_input("the file has no audio track that can be read"))?;
        if symphonia::default::get_codecs().get_audio_decoder(parameters.codec).is_none() {
            return Err(formats::refuse_codec(parameters.codec));
        }
        let container = reader.format_info().format;
        let counted = track.num_frames.zip(parameters.sample_rate.filter(|&rate| rate > 0));
        let counted = counted.filter(|&(frames, _)| !is_placeholder(container, frames, &parameters));
        let counted = counted.map(|(frames, rate)| frames as f64 / f64::from(rate));
        let (promised, seconds) = match container {
            containers::FORMAT_ID_ISOMP4 | containers::FORMAT_ID_MKV => {
                let whole = reader.media_info();
                let stated = track.time_base.zip(track.duration).or(whole.time_base.zip(whole.duration));
                (None, stated.map(|(base, ticks)| base.calc_duration_saturating(ticks).as_secs_f64()))
            }
            // A bare stream's length is a guess from its bit rate, unless the encoder left a tag.
            containers::FORMAT_ID_MP3 if track.delay.is_some() => (counted, counted),
            containers::FORMAT_ID_MP1
            | containers::FORMAT_ID_MP2
            | containers::FORMAT_ID_MP3
            | containers::FORMAT_ID_ADTS => (None, counted),
            _ => (counted, counted),
        };
        let decoder = decoder(&parameters).map_err(error)?;
        let time_base = track.time_base;
        Ok(Self { id: track.id, parameters, decoder, time_base, promised, seconds, origin: None, position: 0.0 })
    }

    /// Seconds between the end of what has been handed out and the start of `packet`.
    fn gap_before(&mut self, packet: &Packet) -> f64 {
        let Some(base) = self.time_base else { return 0.0 };
        let time = base.calc_time_saturating(packet.pts).as_secs_f64().max(0.0);
        time - *self.origin.get_or_insert(time) - self.position
    }

    fn decode<'a>(&mut self, mut packet: Packet, samples: &'a mut Vec<f32>) -> Result<Piece<'a>> {
        if self.parameters.codec == CODEC_ID_MP3 {
            // All that lies past the stated length counts as padding, but that length may be a guess, or be that of
            // the first of several joined files.
            packet.trim_end = Duration::ZERO;
        }
        let mut attempt = |decoder: &mut Box<dyn AudioDecoder>| {
            guarded(|| {
                let sound = decoder.decode(&packet)?;
                sound.copy_to_vec_interleaved(samples);
                Ok((sound.spec().rate(), sound.spec().channels().count()))
            })
        };
        // A decoder keeps to the rate and channels that it met first, so joined files need a new one.
        let decoded = attempt(&mut self.decoder).or_else(|_| {
            self.decoder = decoder(&self.parameters)?;
            attempt(&mut self.decoder)
        });
        match decoded {
            Ok((rate, channels)) => {
                self.position += samples.len() as f64 / channels.max(1) as f64 / f64::from(rate.max(1));
                Ok(Piece::Sound(samples, rate, channels))
            }
            Err(fault @ Fault::Unsupported(_)) if self.position == 0.0 => Err(error(fault)),
            Err(_) => {
                let lost = self.time_base.map_or(SLACK, |base| base.calc_duration_saturating(packet.dur).as_secs_f64());
                self.position += lost;
                Ok(Piece::Damage(lost))
            }
        }
    }
}

fn decoder(parameters: &AudioCodecParameters) -> Result<Box<dyn AudioDecoder>, Fault> {
    guarded(|| symphonia::default::get_codecs().make_audio_decoder(parameters, &AudioDecoderOptions::default()))
}

/// Programs that write WAV to a pipe cannot know its length, and state about 2 GiB or 4 GiB.
fn is_placeholder(container: FormatId, frames: u64, parameters: &AudioCodecParameters) -> bool {
    let bits = parameters.bits_per_coded_sample.or(parameters.bits_per_sample).unwrap_or(8);
    let channels = parameters.channels.as_ref().map_or(1, |channels| channels.count());
    let bytes = frames.saturating_mul(u64::from(bits) * channels as u64) / 8;
    container == containers::FORMAT_ID_WAVE && [1 << 31, 1 << 32].iter().any(|&mark| bytes.abs_diff(mark) <= 1 << 16)
}

/// Whether a WAV file's data is followed by more than metadata, as when a recorder died before it mended the
/// header, or when files were joined with `cat`.
fn sound_follows(stream: &mut MediaSourceStream<'_>) -> bool {
    const MUCH: usize = 4096;
    let mut rest = Vec::new();
    let is_much = stream.take(MUCH as u64).read_to_end(&mut rest).is_ok_and(|count| count == MUCH);
    let is_tag =
        |tag: &[u8]| tag != b"RIF" && tag != b"IFF" && tag.iter().all(|&b| b.is_ascii_alphanumeric() || b == b'_');
    // A chunk's name may follow a byte of padding.
    is_much && !rest[..4].windows(3).any(is_tag) && rest.iter().any(|&byte| byte != 0)
}

/// Runs a step of symphonia, whose readers can panic on a damaged file.
fn guarded<T>(step: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    catch_quietly(step).unwrap_or(Err(Fault::DecodeError("the decoder failed")))
}

fn mp4_in_a_pipe() -> Error {
    Error::unsupported("this MP4 file cannot be read from a pipe; save it, and give its path")
}

fn error(fault: Fault) -> Error {
    match fault {
        Fault::IoError(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => {
            Error::bad_input("the file is cut off inside its header")
        }
        Fault::IoError(cause) => Error::new(ErrorKind::Io, cause),
        Fault::Unsupported(feature) => formats::refuse_feature(feature),
        fault => Error::bad_input(format!("the file is damaged or cut off ({fault})")),
    }
}
