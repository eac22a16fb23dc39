//! What is known of formats before decoding: their names and first bytes, and which cannot be decoded.

use symphonia::core::codecs::audio::{AudioCodecId, well_known as codecs};

use crate::base::Error;

/// Endings of the names of audio and video files, in lower case. Formats that are refused are among them, so that a
/// search of a folder reports those files rather than passing over them.
pub const EXTENSIONS: &[&str] = &[
    "3gp", "aac", "ac3", "aif", "aifc", "aiff", "amr", "ape", "au", "avi", "caf", "flac", "m4a", "m4b", "m4v", "mka",
    "mkv", "mov", "mp1", "mp2", "mp3", "mp4", "mpeg", "mpg", "mpga", "oga", "ogg", "ogv", "opus", "sph", "spx", "w64",
    "wav", "wave", "webm", "wma", "wmv", "wv",
];

const REMEDY: &str = "convert it first, as with `ffmpeg -i FILE -ar 16000 out.flac`";

/// The first bytes of a file that are looked at here.
pub(super) const SIGNATURE: usize = 128;

/// The size that a Matroska or WebM file states: that of its first two elements, the header and the segment.
/// One that was recorded live states none.
pub(super) fn matroska_size(start: &[u8]) -> Option<u64> {
    [b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"].iter().try_fold(0, |at: u64, id| {
        let field = start.get(usize::try_from(at).ok()?..)?.strip_prefix(*id)?;
        // The size's leading zeros give its width, and a size of all ones is unknown.
        let width = field.first()?.leading_zeros() as usize + 1;
        let unknown = (1 << (7 * width)) - 1;
        let size = field.get(..width)?.iter().fold(0, |size, &byte| size << 8 | u64::from(byte)) & unknown;
        (size != unknown).then_some(at + (id.len() + width) as u64 + size)
    })
}

/// Refuses a container that has no reader. Left to search, one might find what looks like MPEG frames inside it.
pub(super) fn refuse_container(start: &[u8]) -> Option<Error> {
    const SIGNATURES: [(usize, &[u8], &str); 10] = [
        (0, b"NIST_1A", "NIST SPHERE"),
        (0, b"#!AMR", "AMR"),
        (0, b"\x30\x26\xb2\x75", "Windows Media"),
        (0, b"RF64", "RF64"),
        (0, b"riff", "Wave64"),
        (0, b".snd", "Sun AU"),
        (0, b"wvpk", "WavPack"),
        (0, b"MAC ", "Monkey's Audio"),
        (0, b"\0\0\x01\xba", "MPEG program stream"),
        (8, b"AVI ", "AVI"),
    ];
    let found = SIGNATURES.iter().find(|(at, bytes, _)| start.get(*at..).is_some_and(|rest| rest.starts_with(bytes)));
    found.map(|(_, _, name)| Error::unsupported(format!("the {name} format is not supported; {REMEDY}")))
}

/// The error for a codec that has no decoder.
pub(super) fn refuse_codec(codec: AudioCodecId) -> Error {
    let name = match codec {
        codecs::CODEC_ID_OPUS => "the Opus codec",
        codecs::CODEC_ID_SPEEX => "the Speex codec",
        codecs::CODEC_ID_AC3 | codecs::CODEC_ID_EAC3 | codecs::CODEC_ID_AC4 => "the Dolby Digital (AC-3) codec",
        codecs::CODEC_ID_TRUEHD => "the Dolby TrueHD codec",
        codecs::CODEC_ID_DCA => "the DTS codec",
        codecs::CODEC_ID_WMA => "the Windows Media Audio codec",
        codecs::CODEC_ID_WAVPACK => "the WavPack codec",
        _ => "the audio track's codec",
    };
    Error::unsupported(format!("{name} is not supported; {REMEDY}"))
}

/// The error for a variant of a known format that cannot be decoded.
pub(super) fn refuse_feature(feature: &str) -> Error {
    Error::unsupported(format!("this kind of audio is not supported ({feature}); {REMEDY}"))
}

/// The error for a file in no known format.
pub(super) fn refuse_unknown() -> Error {
    Error::bad_input(format!(
        "this is not WAV, FLAC, MP3, AAC, MP4, Ogg, Matroska, WebM, AIFF or CAF audio; if it is audio, {REMEDY}"
    ))
}
