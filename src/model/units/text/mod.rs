//! Text from outside the program: parsing the quantities in it, and handling it safely.

mod quantity;
mod untrusted;

pub use quantity::{QuantityError, number, parse_interval, parse_rate, parse_span, share};
pub use untrusted::{JSON_MARKS, has_more_separators, printable, shortened};
