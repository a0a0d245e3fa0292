//! A type for each quantity that stepgauge counts in: times, intervals, rates, shares, ticks and peers.

mod exact;
mod interval;
mod peer_id;
mod rate;
mod share;
mod skew;
mod stored;
pub mod text;
mod tick;
mod time;

pub use exact::Exact;
pub use interval::Interval;
pub use peer_id::{HOST, MAX_PEERS, PeerId, WithPeerIds};
pub use rate::Rate;
pub use share::Share;
pub use skew::Skew;
pub use stored::TextSpan;
pub use tick::Tick;
pub use time::{Span, Time};
