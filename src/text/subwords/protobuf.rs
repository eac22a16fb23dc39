//! As much of the protocol buffer wire format as a SentencePiece model uses.

use crate::base::{Error, Result};

/// A field's value.
#[derive(Clone, Copy)]
pub enum Field<'a> {
    Integer(u64),
    Float(f32),
    /// Text, bytes, a nested message, or a 64-bit number.
    Bytes(&'a [u8]),
}

/// Shows `visit` the number and value of each field of `message`.
pub fn read<'a>(mut message: &'a [u8], mut visit: impl FnMut(u64, Field<'a>) -> Result<()>) -> Result<()> {
    while !message.is_empty() {
        let broken = || Error::bad_input("this is not a SentencePiece model, or it is cut off");
        let (number, field) = next_field(&mut message).ok_or_else(broken)?;
        visit(number, field)?;
    }
    Ok(())
}

fn next_field<'a>(rest: &mut &'a [u8]) -> Option<(u64, Field<'a>)> {
    let key = varint(rest)?;
    let field = match key & 7 {
        0 => Field::Integer(varint(rest)?),
        1 => Field::Bytes(rest.split_off(..8)?),
        2 => {
            let len = usize::try_from(varint(rest)?).ok()?;
            Field::Bytes(rest.split_off(..len)?)
        }
        5 => Field::Float(f32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?)),
        _ => return None,
    };
    Some((key >> 3, field))
}

fn varint(rest: &mut &[u8]) -> Option<u64> {
    let len = rest.iter().take(10).position(|byte| byte & 0x80 == 0)? + 1;
    Some(rest.split_off(..len)?.iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)))
}

/// The message with these numbered `fields`.
pub fn write(fields: &[(u64, Field<'_>)]) -> Vec<u8> {
    let mut message = Vec::new();
    for &(number, field) in fields {
        let (wire_type, value, bytes) = match field {
            Field::Integer(value) => (0, Some(value), &[][..]),
            Field::Bytes(bytes) => (2, Some(bytes.len() as u64), bytes),
            Field::Float(value) => (5, None, &value.to_le_bytes()[..]),
        };
        for mut value in std::iter::once(number << 3 | wire_type).chain(value) {
            while value >= 0x80 {
                message.push(value as u8 | 0x80);
                value >>= 7;
            }
            message.push(value as u8);
        }
        message.extend_from_slice(bytes);
    }
    message
}
