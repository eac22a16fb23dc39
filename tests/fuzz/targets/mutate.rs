//! Changes to a case. Most put an extreme number in a number's place, or move whole lines and words.

use std::ops::Range;

use fastrand::Rng;

use super::case::Case;

/// Larger parts are mostly weights, which no parser looks at.
const PART_LIMIT: usize = 24 << 10;

const NUMBERS: &str = "0 1 2 3 -1 7 16 17 64 65 255 256 1024 65535 65536 1000000 16777215 16777216 2147483648 \
    4294967294 4294967295 4294967296 9223372036854775807 18446744073709551615 0.5 1e-45 1e38 -1e38 1e308 -1e308 \
    inf -inf nan null true false [] {} \"\"";

const WORDS: &str =
    "<s> </s> <unk> <eps> <UNK> <0x80> </w> @@ ## \u{2581} Ġ é e\u{301} İ 語 \u{feff} \0 \r \\ \" ' | ||| = , : #";

/// As integers and as floats: the smallest, the largest, infinities and NaN.
const FIELDS: [u32; 12] =
    [0, 1, 2, 0xff, 0xffff, 1 << 24, 0x7f7f_ffff, 0x7f80_0000, 0x7fff_ffff, 1 << 31, 0xff80_0000, u32::MAX];

/// The part of `case` to change next.
pub fn choose<'a>(case: &'a mut Case<'_>, random: &mut Rng) -> &'a mut Vec<u8> {
    let small = || (0..case.sample.parts.len()).filter(|&place| case.sample.parts[place].1.len() <= PART_LIMIT);
    let place = match random.choice(case.changed.keys()) {
        Some(&again) if random.u8(..4) > 0 => again,
        _ if random.u8(..3) == 0 => 0,
        _ => small().nth(random.usize(..small().count())).unwrap(),
    };
    case.part_mut(place)
}

/// One of the longest runs of bytes that are `wanted`, or an empty range if there is none.
fn run(bytes: &[u8], random: &mut Rng, wanted: impl Fn(u8) -> bool) -> Range<usize> {
    let from = random.usize(..=bytes.len());
    let Some(inside) = (from..bytes.len()).chain(0..from).find(|&at| wanted(bytes[at])) else { return 0..0 };
    let start = bytes[..inside].iter().rposition(|&byte| !wanted(byte)).map_or(0, |before| before + 1);
    start..bytes[inside..].iter().position(|&byte| !wanted(byte)).map_or(bytes.len(), |len| inside + len)
}

pub fn change(bytes: &mut Vec<u8>, random: &mut Rng) {
    match str::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') && random.u8(..8) > 0 => change_text(bytes, random),
        _ => change_bytes(bytes, random),
    }
}

fn change_text(bytes: &mut Vec<u8>, random: &mut Rng) {
    let one_of = |list: &str, random: &mut Rng| random.choice(list.split(' ').collect::<Vec<_>>()).unwrap().into();
    let word = |random: &mut Rng| run(bytes, random, |byte| !b" \t\n\",:=[]{}".contains(&byte));
    let line = |random: &mut Rng| {
        let line = run(bytes, random, |byte| byte != b'\n');
        line.start..bytes.len().min(line.end + 1)
    };
    let (old, new): (_, Vec<u8>) = match random.u8(..10) {
        0..4 => (run(bytes, random, |byte| b"0123456789.-".contains(&byte)), one_of(NUMBERS, random)),
        4 => (word(random), one_of(NUMBERS, random)),
        5 => (word(random), one_of(WORDS, random)),
        6 => (word(random), bytes[word(random)].into()),
        7 => (word(random), Vec::new()),
        8 => (line(random), Vec::new()),
        _ => {
            let start = line(random).start;
            (start..start, bytes[line(random)].into())
        }
    };
    bytes.splice(old, new);
}

fn change_bytes(bytes: &mut Vec<u8>, random: &mut Rng) {
    let len = bytes.len();
    if len < 8 {
        return bytes.push(random.u8(..));
    }
    // Headers come first, and most arrays are of four-byte items.
    let reach = if random.u8(..4) == 0 { len.min(160) } else { len };
    let (at, field, other) = (random.usize(..reach), random.usize(..reach / 4) * 4, random.usize(..len / 4) * 4);
    match random.u8(..12) {
        0..3 => bytes[at] ^= 1 << random.u8(..8),
        3 | 4 => bytes[at] = random.u8(..),
        5..8 => bytes[field..][..4].copy_from_slice(&random.choice(FIELDS).unwrap().to_le_bytes()),
        8 | 9 => bytes.copy_within(other..other + 4, field),
        10 => bytes[at..len.min(at + random.usize(..64))].fill(random.choice([0, 0xff]).unwrap()),
        _ => bytes.truncate(field),
    }
}
