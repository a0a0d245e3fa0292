//! The interface through which a peer runs a protocol.

use crate::engine::protocol::checks::Mismatch;
use crate::engine::stepper::Stepper;
use crate::model::event::{Absence, EndReason, Log};
use crate::model::settings::Change;
use crate::model::units::{PeerId, Span, Tick, Time};

/// What a protocol did with a packet that arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reception {
    /// It was accepted. `newest` is false if a later packet had overtaken it.
    Taken { newest: bool },
    /// It was refused, because the same packet had arrived before.
    Replayed,
    /// It was refused, because it could not be read.
    Malformed,
    /// It was dropped, because its sender has left the run.
    Ignored,
}

/// A protocol's main loop, which decides when a peer runs ticks and what it sends.
///
/// In `wake`, the loop opens a frame with [`Stepper::begin_frame`], takes the player's new commands with
/// [`Stepper::poll_input`], and closes the frame with [`Stepper::end_frame`]. In between, it runs a tick by calling
/// [`Stepper::run_command`] for each command that is due and then [`Stepper::step`].
///
/// The stepper records frames and commands. The loop has to push these events to `stepper.log` itself, or the run will
/// lack the figures that come from them:
///
/// | Event | Gives |
/// |---|---|
/// | `Tick` | Speed, hitches, drift and desyncs |
/// | `Stall` | Stalls, and the causes of hitches |
/// | `Issued`, `Delivered` | The timeline of commands, and their round trips |
/// | `RoundTrip` | Round trips of packets |
/// | `Sent`, `Received` | Traffic and loss |
/// | `Settings` | A new segment |
///
/// A live peer runs the loop on the timing thread, so it must not log, and should not allocate in a steady run.
pub trait MainLoop<G>: Send {
    /// The time at which `wake` next has to be called.
    fn deadline(&self, stepper: &Stepper<G>) -> Time;

    /// The time at which the loop would wake for its next frame, ignoring any earlier wake-up to send packets.
    fn frame_deadline(&self, stepper: &Stepper<G>) -> Time {
        self.deadline(stepper)
    }

    /// Does the work that is due, which is at most one tick. Returns the reason if the run has to end.
    fn wake(&mut self, stepper: &mut Stepper<G>, now: Time, clock: &dyn Fn() -> Time) -> Option<EndReason>;

    /// Whether the time of the next frame is unknown until a real display or timer calls back.
    fn awaits_callback(&self) -> bool;

    /// Sets the start time of the next frame, once a callback from the display or timer has made it known.
    fn set_next_frame(&mut self, time: Time);

    /// Handles a packet from another peer. `timed` is false if the packet may have waited in the socket, so that
    /// `arrived` is too late to measure the link by.
    fn receive(
        &mut self,
        stepper: &mut Stepper<G>,
        arrived: Time,
        timed: bool,
        from: PeerId,
        payload: &[u8],
    ) -> Reception;

    /// Writes the next packet to send into `out` and returns its recipient, or `None` if there is nothing to send.
    fn poll_send(&mut self, stepper: &Stepper<G>, now: Time, out: &mut Vec<u8>) -> Option<PeerId>;

    /// Whether a packet is waiting to be sent as soon as the thread has finished its current work.
    fn has_backlog(&self) -> bool {
        false
    }

    /// Whether an arriving packet could bring the loop's deadline forward.
    fn wakes_on_packets(&self) -> bool {
        false
    }

    /// The peer whose commands the loop is stalled on, if the stall has lasted long enough to count as a pause.
    fn long_overdue(&self, _now: Time) -> Option<PeerId> {
        None
    }

    /// Requests a change of settings, which the protocol makes all peers apply on the same tick.
    fn want_change(&mut self, change: Change);

    /// Keeps this peer from running until `until`, for a freeze or a time in the background that the profile planned.
    fn go_away(&mut self, stepper: &mut Stepper<G>, _why: Absence, until: Time) {
        stepper.free_at = until;
    }

    /// Handles the loss of the connection to the other peer. `planted` is true if the profile broke it on purpose. A
    /// protocol that uses datagrams has no connection, and ignores this.
    fn break_connection(&mut self, _stepper: &mut Stepper<G>, _now: Time, _planted: bool) {}

    /// Handles the departure of `other` for good. Returns whether the remaining peers can play on.
    fn play_on_without(
        &mut self,
        _stepper: &Stepper<G>,
        _now: Time,
        _other: PeerId,
        _reason: EndReason,
    ) -> bool {
        false
    }

    /// Starts the link to `other` afresh, because that peer has been started again. Returns false if it cannot rejoin.
    fn readmit(&mut self, _stepper: &mut Stepper<G>, _now: Time, _other: PeerId) -> bool {
        false
    }

    /// Extends the timeouts by `span`, a time in which this process did not run and so could not have heard anyone.
    fn excuse_silence(&mut self, now: Time, span: Span);

    /// Records the stall that the peer is in, if any, up to `now`.
    fn report_open_stall(&self, stepper: &mut Stepper<G>, now: Time);

    /// Records the packet and byte counts so far in `log`.
    fn report_traffic(&mut self, now: Time, log: &mut Log);

    /// The first desync that the protocol's checks have found, on this peer or another.
    fn mismatch(&self) -> Option<Mismatch>;

    /// The latest tick on which this peer's state is known to match every neighbour's, or 0 if there is none.
    fn agreed(&self) -> Tick;
}
