//! Bulk data inside a profile: base64, in lines short enough for a diff.

use base64::{Engine, engine::general_purpose::STANDARD};
use flate2::{Compression, read::ZlibDecoder, write::ZlibEncoder};
use std::io::{Read, Write};

const LINE: usize = 96;
const MAX_INFLATED_BYTES: u64 = 16 << 20;

pub fn to_text(bytes: &[u8]) -> String {
    let text = STANDARD.encode(bytes);
    if text.len() <= LINE {
        return text;
    }
    (0..text.len()).step_by(LINE).flat_map(|at| [&text[at..text.len().min(at + LINE)], "\n"]).collect()
}

pub fn from_text(text: &str) -> Option<Vec<u8>> {
    STANDARD.decode(text.split_whitespace().collect::<String>()).ok()
}

pub fn deflate(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("writing to memory cannot fail")
}

/// `None` if the checksum fails, or it is too large to be ours.
pub fn inflate(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut inflated = Vec::new();
    ZlibDecoder::new(bytes).take(MAX_INFLATED_BYTES).read_to_end(&mut inflated).ok()?;
    ((inflated.len() as u64) < MAX_INFLATED_BYTES).then_some(inflated)
}
