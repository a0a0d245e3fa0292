//! The operations on [`Settings`] whose result depends on the protocol.

use super::description::Margin;
use crate::engine::transport::{ENVELOPE_BYTES, kcp};
use crate::model::settings::{Buffer, Change, DEFAULT_DATAGRAM_BYTES, Settings, Transport};
use crate::model::units::{Span, Tick};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser::Error as _};

impl Settings {
    /// Whether peers compare their states on `tick`.
    pub fn is_check(&self, tick: Tick) -> bool {
        tick.0.is_multiple_of(self.check_ticks.into())
            && (tick > Tick::ZERO || self.protocol.description().checks_tick_zero)
    }

    /// The setting that hides late packets under this protocol.
    pub fn margin_setting(&self) -> Margin {
        self.protocol.description().margin
    }

    /// The command delay or the buffer, whichever the protocol has, in ticks. For an automatic buffer, this is the size
    /// that it starts with.
    pub fn margin_ticks(&self) -> u32 {
        match self.margin_setting() {
            Margin::CommandDelay => self.delay_ticks,
            Margin::Buffer => self.buffer_ticks.ticks(),
        }
    }

    /// [`Self::margin_ticks`] as a length of time.
    pub fn margin(&self) -> Span {
        self.interval.exact().times(self.margin_ticks().into()).rounded()
    }

    /// How many ticks a peer may run on a guess. It is 0 unless the protocol rolls back.
    pub fn guessed_ticks(&self) -> u32 {
        if self.protocol.description().rolls_back { self.window_ticks } else { 0 }
    }

    /// How late a packet may be before a peer has to wait for it: [`Self::margin`], and any ticks that run on a guess.
    pub fn slack(&self) -> Span {
        self.interval.exact().times((self.margin_ticks() + self.guessed_ticks()).into()).rounded()
    }

    /// Whether the command delay or the buffer moves by itself during a run.
    pub fn has_automatic_margin(&self) -> bool {
        match self.margin_setting() {
            Margin::CommandDelay => self.auto_delay,
            Margin::Buffer => self.buffer_ticks == Buffer::Auto,
        }
    }

    /// Returns the change that fixes the command delay or the buffer, whichever the protocol has, at `ticks`.
    pub fn change_of_margin(&self, ticks: u32) -> Change {
        match self.margin_setting() {
            Margin::CommandDelay => Change { delay_ticks: Some(ticks), ..Change::default() },
            Margin::Buffer => Change { buffer_ticks: Some(Buffer::Ticks(ticks)), ..Change::default() },
        }
    }

    /// Returns these settings with the command delay or the buffer fixed at `ticks`.
    pub fn with_margin_ticks(mut self, ticks: u32) -> Self {
        self.apply(&self.change_of_margin(ticks));
        self
    }

    /// Describes the value of the command delay or the buffer, as in "5", "auto, at 5" or "auto".
    pub fn margin_value_in_words(&self) -> String {
        match self.margin_setting() {
            Margin::CommandDelay if self.auto_delay => format!("auto, at {}", self.delay_ticks),
            Margin::CommandDelay => self.delay_ticks.to_string(),
            Margin::Buffer => self.buffer_ticks.to_string(),
        }
    }

    /// Describes the command delay or the buffer with its name, as in "delay 5".
    pub fn margin_in_words(&self) -> String {
        format!("{} {}", self.margin_setting().short_name(), self.margin_value_in_words())
    }

    /// Whether the game's packets travel over TCP, which keeps them in order and hides their loss.
    pub fn uses_a_connection(&self) -> bool {
        self.transport == Transport::Tcp || self.protocol.description().has_its_own_connection()
    }

    /// Whether `sends_per_tick` has any effect. Over a reliable transport each tick is sent once.
    pub fn repeats_sends(&self) -> bool {
        self.protocol.description().has_sends_per_tick && !self.transport.is_reliable()
    }

    /// The most bytes that the protocol may put in one packet. KCP and TCP split a packet as they need to, so only over
    /// plain UDP does it depend on `datagram_bytes`.
    pub fn payload_bytes(&self) -> usize {
        let datagram =
            if self.transport.is_reliable() { DEFAULT_DATAGRAM_BYTES } else { self.datagram_bytes };
        datagram as usize - ENVELOPE_BYTES
    }

    /// Reads the sequence number of a packet that a peer sent. `None` if the packet is malformed or has no number.
    pub fn sequence_number(&self, packet: &[u8]) -> Option<u64> {
        match self.transport {
            Transport::Kcp => kcp::sequence_number(packet),
            Transport::Udp | Transport::Tcp => (self.protocol.description().sequence_number)(packet),
        }
    }

    /// Makes a change to these settings. Any part of it that the protocol does not support is ignored.
    pub fn apply(&mut self, change: &Change) {
        let protocol = self.protocol.description();
        self.interval = change.interval.unwrap_or(self.interval);
        // An automatic change from the host may still have been on its way when someone set a fixed delay.
        // The fixed delay wins.
        if self.auto_delay || !change.is_automatic() {
            self.delay_ticks = change.delay_ticks.unwrap_or(self.delay_ticks);
            let stays_automatic = self.auto_delay && change.delay_ticks.is_none();
            self.auto_delay = protocol.has_auto_delay && change.auto_delay.unwrap_or(stays_automatic);
        }
        self.check_ticks = change.check_ticks.unwrap_or(self.check_ticks);
        if let Some(control) = change.drift_control
            && protocol.has_drift_control(control)
        {
            self.drift_control = control;
        }
        self.sends_per_tick = change.sends_per_tick.unwrap_or(self.sends_per_tick);
        self.datagram_bytes = change.datagram_bytes.unwrap_or(self.datagram_bytes);
        if protocol.is_server_paced() {
            self.buffer_ticks = change.buffer_ticks.unwrap_or(self.buffer_ticks);
            self.redundancy = change.redundancy.unwrap_or(self.redundancy);
            self.catch_up = change.catch_up.unwrap_or(self.catch_up);
        }
    }
}

/// Leaves out the keys that only other protocols have.
impl Serialize for Settings {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        // This calls the derived code, which `serde(remote = "Self")` turns into an inherent function.
        let mut keys = Self::serialize(self, serde_json::value::Serializer).map_err(S::Error::custom)?;
        let protocol = self.protocol.description();
        if let Some(keys) = keys.as_object_mut() {
            keys.retain(|key, _| match key.as_str() {
                "transport" => !protocol.has_its_own_connection(),
                "buffer_ticks" | "redundancy" | "catch_up" => protocol.is_server_paced(),
                "window_ticks" => protocol.rolls_back,
                "datagram_bytes" => !self.uses_a_connection(),
                _ => true,
            });
        }
        keys.serialize(out)
    }
}

impl<'de> Deserialize<'de> for Settings {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Self::deserialize(input)
    }
}
