//! The text of a log, which is refused if it unpacks to far more than any log does.

use crate::capture::text_of;
use std::cell::Cell;
use std::io::{self, Read};
use std::rc::Rc;

const FREE_BYTES: u64 = 16 << 20;
/// Logs pack by 3 to 30 times, and one byte repeated by 1,030.
const MAX_RATIO: u64 = 500;

/// Shows `each` how many bytes have been read.
struct Counted<R, F> {
    input: R,
    count: u64,
    each: F,
}

impl<R: Read, F: Fn(u64) -> io::Result<()>> Read for Counted<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.input.read(buffer)?;
        self.count += length as u64;
        (self.each)(self.count).map(|()| length)
    }
}

pub fn unpack<'a>(input: impl Read + 'a) -> io::Result<impl Read + 'a> {
    let packed = Rc::new(Cell::new(0));
    let so_far = Rc::clone(&packed);
    let note = move |count: u64| {
        so_far.set(count);
        Ok(())
    };
    let check = move |count: u64| {
        if count > FREE_BYTES + packed.get() * MAX_RATIO {
            return Err(io::Error::other(format!(
                "it unpacks to more than {MAX_RATIO} times its size, so if it is a log, unpack it first"
            )));
        }
        Ok(())
    };
    Ok(Counted { input: text_of(Counted { input, count: 0, each: note })?, count: 0, each: check })
}
