//! What a protocol's main loop has to do for a peer.

use super::machine::Machine;
use crate::event::{Absence, EndReason, Log};
use crate::lockstep::{Mismatch, Verdict};
use crate::settings::Change;
use crate::units::{PeerId, Span, Tick, Time};

pub trait MainLoop<G>: Send {
    /// When `wake` is next needed.
    fn deadline(&self, machine: &Machine<G>) -> Time;

    /// The same, if it had nothing to send.
    fn frame_deadline(&self, machine: &Machine<G>) -> Time {
        self.deadline(machine)
    }

    /// Does what is due, which is at most one tick. Returns a reason if the run is over.
    fn wake(&mut self, machine: &mut Machine<G>, now: Time, clock: &dyn Fn() -> Time) -> Option<EndReason>;

    /// Whether the next frame has no time yet, since a real display or timer has yet to call.
    fn awaits_callback(&self) -> bool;

    /// Gives that frame its time.
    fn set_next_frame(&mut self, time: Time);

    /// `timed` is false if it may have waited in the socket, so that `arrived` is too late to time it by.
    fn receive(
        &mut self,
        machine: &mut Machine<G>,
        arrived: Time,
        timed: bool,
        from: PeerId,
        payload: &[u8],
    ) -> Verdict;

    fn poll_send(&mut self, machine: &Machine<G>, now: Time, out: &mut Vec<u8>) -> Option<PeerId>;

    /// Whether something is to be sent as soon as the thread is free.
    fn has_backlog(&self) -> bool {
        false
    }

    /// Whether an arrival could bring the deadline forward.
    fn is_listening(&self) -> bool {
        false
    }

    fn want_change(&mut self, change: Change);

    /// The profile keeps this peer from running until then.
    fn go_away(&mut self, machine: &mut Machine<G>, _why: Absence, until: Time) {
        machine.free_at = until;
    }

    /// The connection to the other peer has broken, on purpose if `planted`. Datagrams need none.
    fn break_connection(&mut self, _machine: &mut Machine<G>, _now: Time, _planted: bool) {}

    /// `other` has gone for good. Says whether the rest can play on.
    fn play_on_without(
        &mut self,
        _machine: &Machine<G>,
        _now: Time,
        _other: PeerId,
        _reason: EndReason,
    ) -> bool {
        false
    }

    /// This process was not running for `span`, so it cannot say that anyone was silent.
    fn excuse_silence(&mut self, now: Time, span: Span);

    /// Records the stall that the peer is in, if any, up to `now`.
    fn report_open_stall(&self, machine: &mut Machine<G>, now: Time);

    fn report_traffic(&mut self, now: Time, log: &mut Log);

    fn mismatch(&self) -> Option<Mismatch>;

    /// The last tick known to agree with every neighbour, or 0.
    fn agreed(&self) -> Tick;
}
