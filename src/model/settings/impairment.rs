//! What is done on purpose to the packets in one direction of a link: delay, loss, a bottleneck and so on.

use super::limits::{BURST, HOLD_PERIOD, LINK_TIME, MTU, RATE_KBIT, within};
use crate::model::units::{Rate, Share, Span, TextSpan};
use serde::{Deserialize, Serialize};
use std::fmt;

/// The size of the UDP and IPv4 headers, which count towards a link's rate and its MTU.
pub const UDP_HEADER_BYTES: usize = 28;
/// The longest wait at a bottleneck whose `queue` is not set.
const DEFAULT_QUEUE: Span = Span::millis(500);

/// A radio that is away at regular times, as during Wi-Fi scans and power saving. Packets wait until it is back.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    /// The time from the start of one absence to the start of the next.
    pub every: TextSpan,
    /// How long each absence lasts. It is shorter than `every`.
    #[serde(rename = "for")]
    pub length: TextSpan,
}

impl Hold {
    /// A hold of no length, which turns off one that was set before.
    pub const NONE: Self = Self { every: TextSpan(Span::secs(1)), length: TextSpan(Span::ZERO) };

    fn is_within_limits(&self) -> bool {
        HOLD_PERIOD.contains(&self.every.0)
            && LINK_TIME.contains(&self.length.0)
            && self.length.0 < self.every.0
    }
}

impl fmt::Display for Hold {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.length.0 == Span::ZERO {
            return out.write_str("none");
        }
        write!(out, "{} every {}", self.length, self.every)
    }
}

/// What is done to the packets in one direction of a link.
///
/// Impairments can be layered with [`Self::over`]. A field that no layer sets has no effect on the packets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Impairment {
    /// The fixed one-way delay of every packet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delay: Option<TextSpan>,
    /// The largest extra delay. Each packet gets a uniformly random amount from zero to this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub jitter: Option<TextSpan>,
    /// The share of packets that are lost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loss: Option<Share>,
    /// The mean number of packets that are lost in a row. If it is not set, losses are independent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub burst: Option<f64>,
    /// The share of packets that arrive twice.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duplicates: Option<Share>,
    /// The rate of the link's bottleneck, headers included. Packets queue for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<Rate>,
    /// The longest that a packet may have to wait at the bottleneck. One that would wait longer is dropped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<TextSpan>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hold: Option<Hold>,
    /// The size of the largest IP packet that the link carries, headers included. Larger datagrams vanish.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mtu: Option<u32>,
}

impl Impairment {
    /// Combines two impairments, taking each field from `self` if it is set there, and otherwise from `below`.
    pub fn over(self, below: Self) -> Self {
        Self {
            delay: self.delay.or(below.delay),
            jitter: self.jitter.or(below.jitter),
            loss: self.loss.or(below.loss),
            burst: self.burst.or(below.burst),
            duplicates: self.duplicates.or(below.duplicates),
            rate: self.rate.or(below.rate),
            queue: self.queue.or(below.queue),
            hold: self.hold.or(below.hold),
            mtu: self.mtu.or(below.mtu),
        }
    }

    /// Returns this impairment without the fields that `other` sets.
    pub(super) fn without(self, other: Self) -> Self {
        Self {
            delay: self.delay.filter(|_| other.delay.is_none()),
            jitter: self.jitter.filter(|_| other.jitter.is_none()),
            loss: self.loss.filter(|_| other.loss.is_none()),
            burst: self.burst.filter(|_| other.burst.is_none()),
            duplicates: self.duplicates.filter(|_| other.duplicates.is_none()),
            rate: self.rate.filter(|_| other.rate.is_none()),
            queue: self.queue.filter(|_| other.queue.is_none()),
            hold: self.hold.filter(|_| other.hold.is_none()),
            mtu: self.mtu.filter(|_| other.mtu.is_none()),
        }
    }

    /// Returns this impairment without the fields whose values do nothing to packets, such as a delay of zero.
    pub fn in_effect(self) -> Self {
        let rate = self.rate.filter(|&rate| rate != Rate::Unlimited);
        let loss = self.loss.filter(|loss| loss.fraction() > 0.0);
        Self {
            delay: self.delay.filter(|delay| delay.0 > Span::ZERO),
            jitter: self.jitter.filter(|jitter| jitter.0 > Span::ZERO),
            loss,
            burst: loss.and(self.burst),
            duplicates: self.duplicates.filter(|share| share.fraction() > 0.0),
            rate,
            queue: rate.and(self.queue),
            hold: self.hold.filter(|hold| hold.length.0 > Span::ZERO),
            mtu: self.mtu.filter(|mtu| mtu < MTU.end()),
        }
    }

    pub fn delay(&self) -> Span {
        self.delay.unwrap_or_default().0
    }

    pub fn jitter(&self) -> Span {
        self.jitter.unwrap_or_default().0
    }

    pub fn loss(&self) -> Share {
        self.loss.unwrap_or_default()
    }

    pub fn rate(&self) -> Rate {
        self.rate.unwrap_or_default()
    }

    pub fn queue(&self) -> Span {
        self.queue.map_or(DEFAULT_QUEUE, |queue| queue.0)
    }

    pub fn hold(&self) -> Hold {
        self.hold.unwrap_or(Hold::NONE)
    }

    pub fn mtu(&self) -> u32 {
        self.mtu.unwrap_or(*MTU.end())
    }

    /// About the longest that a packet can be under way.
    pub fn longest_delay(&self) -> Span {
        let queue = if self.rate() == Rate::Unlimited { Span::ZERO } else { self.queue() };
        self.delay() + self.jitter() + self.hold().length.0 + queue
    }

    /// Returns whether no field is set, not even to zero.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Returns whether this impairment can delay, lose or duplicate a packet.
    pub fn affects_packets(&self) -> bool {
        !self.in_effect().is_empty()
    }

    pub(super) fn is_within_limits(&self) -> bool {
        [self.delay(), self.jitter(), self.queue()].iter().all(|time| LINK_TIME.contains(time))
            && self.loss().max(self.duplicates.unwrap_or_default()).fraction() <= 1.0
            && within(self.burst, BURST)
            && within(self.rate().kbit(), RATE_KBIT)
            && self.hold().is_within_limits()
            && within(self.mtu, MTU)
    }
}

/// Lists the fields that are set, as in "delay 15ms, loss 1%".
impl fmt::Display for Impairment {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keys = [
            self.delay.map(|delay| format!("delay {delay}")),
            self.jitter.map(|jitter| format!("jitter {jitter}")),
            self.loss.map(|loss| format!("loss {loss}")),
            self.burst.map(|burst| format!("burst {burst}")),
            self.duplicates.map(|duplicates| format!("duplicates {duplicates}")),
            self.rate.map(|rate| format!("rate {rate}")),
            self.queue.map(|queue| format!("queue {queue}")),
            self.hold.map(|hold| format!("hold {hold}")),
            self.mtu.map(|mtu| format!("mtu {mtu}")),
        ];
        out.write_str(&keys.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}
