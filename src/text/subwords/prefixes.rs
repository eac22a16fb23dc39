//! Tells at little cost which starts of a text cannot be pieces, and where to stop looking for longer ones.

const STARTS_A_PIECE: u8 = 1;
const IS_A_PIECE: u8 = 2;

/// Flags for the hashes of all starts of all pieces. Strings that share a slot share their flags.
pub struct Prefixes {
    flags: Vec<u8>,
    longest: usize,
}

/// The slot of each start of `text` in a table of `size`, a power of two.
fn slots(text: &[u8], size: usize) -> impl Iterator<Item = usize> {
    text.iter().scan(1_u64, move |hash, &byte| {
        *hash = (hash.rotate_left(26) ^ u64::from(byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Some((*hash >> 32) as usize & (size - 1))
    })
}

impl Prefixes {
    pub fn new(pieces: &[&[u8]]) -> Self {
        let size = (4 * pieces.iter().map(|piece| piece.len()).sum::<usize>()).next_power_of_two();
        let mut flags = vec![0; size];
        for piece in pieces {
            for (len, slot) in (1..).zip(slots(piece, size)) {
                flags[slot] |= if len == piece.len() { STARTS_A_PIECE | IS_A_PIECE } else { STARTS_A_PIECE };
            }
        }
        Self { flags, longest: pieces.iter().map(|piece| piece.len()).max().unwrap_or(0) }
    }

    /// The rising lengths of the starts of `text` that may be pieces. Every one that is a piece is among them.
    pub fn lengths(&self, text: &[u8]) -> impl Iterator<Item = usize> {
        let flags = (1..=self.longest).zip(slots(text, self.flags.len()).map(|slot| self.flags[slot]));
        flags.take_while(|&(_, flags)| flags != 0).filter(|&(_, flags)| flags & IS_A_PIECE != 0).map(|(len, _)| len)
    }
}
