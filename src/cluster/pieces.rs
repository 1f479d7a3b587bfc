//! Messages of any size, in pieces that fit a server's payload limit.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Room for a piece's own fields, and for headers.
const OVERHEAD: usize = 256;
/// A piece must cross a slow link before anyone gives up on it: this takes 1 s at 1 Mbit/s.
pub(super) const LARGEST_PIECE: usize = 128 << 10;

#[derive(Serialize, Deserialize)]
struct Piece<'a> {
    message: u64,
    index: usize,
    count: usize,
    bytes: &'a [u8],
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("every message has a known length")
}

/// The payloads that carry `value`.
pub(super) fn split(value: &impl Serialize, max_payload: usize) -> Vec<Vec<u8>> {
    let bytes = encode(value);
    let message = rand::random();
    let room = max_payload.min(LARGEST_PIECE).saturating_sub(OVERHEAD);
    let chunks = bytes.chunks(room.max(1));
    let count = chunks.len();
    let piece = |(index, bytes)| Piece {
        message,
        index,
        count,
        bytes,
    };
    chunks
        .enumerate()
        .map(|chunk| encode(&piece(chunk)))
        .collect()
}

/// Puts messages together again. Their pieces may be mixed, and may come twice.
#[derive(Debug, Default)]
pub(super) struct Joiner(BTreeMap<u64, BTreeMap<usize, Vec<u8>>>);

impl Joiner {
    /// Takes a payload, and returns the message if that was its last piece.
    pub fn add<T: DeserializeOwned>(&mut self, payload: &[u8]) -> Option<T> {
        let piece: Piece = postcard::from_bytes(payload).ok()?;
        let pieces = self.0.entry(piece.message).or_default();
        pieces.insert(piece.index, piece.bytes.to_vec());
        if pieces.len() < piece.count {
            return None;
        }
        let pieces = self.0.remove(&piece.message)?;
        let whole: Vec<u8> = pieces.into_values().flatten().collect();
        postcard::from_bytes(&whole).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mixed_and_repeated_pieces_give_each_message_once() {
        let texts = ["a".repeat(5000), "b".repeat(5000)];
        let [first, second] = texts.each_ref().map(|text| split(text, 1024));
        assert!(first.len() > 4 && first.iter().all(|piece| piece.len() <= 1024));
        let mixed = first.iter().rev().zip(&second).flat_map(|(a, b)| [a, b]);
        let mut joiner = Joiner::default();
        let joined: Vec<String> = [&second[0]]
            .into_iter()
            .chain(mixed)
            .filter_map(|piece| joiner.add(piece))
            .collect();
        assert_eq!(joined, texts);
    }
}
