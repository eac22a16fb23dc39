//! Writes a SentencePiece model.

use super::Method;
use crate::text::subwords::protobuf::{self, Field};

/// The first pieces of a model, with their types.
pub const CONTROL: [(&str, u64); 3] = [("<unk>", 2), ("<s>", 3), ("</s>", 3)];
const NORMAL: u64 = 1;

/// The model with these `pieces` and scores. Its normaliser changes no character, so decoding gives the text back.
pub fn write(method: Method, pieces: &[(String, f32)]) -> Vec<u8> {
    let control = CONTROL.into_iter().map(|(name, kind)| (name, 0.0, kind));
    let mut file = Vec::new();
    for (name, score, kind) in control.chain(pieces.iter().map(|(name, score)| (name.as_str(), *score, NORMAL))) {
        let piece = [(1, Field::Bytes(name.as_bytes())), (2, Field::Float(score)), (3, Field::Integer(kind))];
        file.extend(protobuf::write(&[(1, Field::Bytes(&protobuf::write(&piece)))]));
    }
    let kind = match method {
        Method::SentencePieceBpe => 2,
        Method::Characters => 4,
        _ => 1,
    };
    let trainer =
        protobuf::write(&[(3, Field::Integer(kind)), (4, Field::Integer((CONTROL.len() + pieces.len()) as u64))]);
    let normalizer = protobuf::write(&[(1, Field::Bytes(b"identity"))]);
    file.extend(protobuf::write(&[(2, Field::Bytes(&trainer)), (3, Field::Bytes(&normalizer))]));
    file
}
