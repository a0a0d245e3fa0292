//! Puts KCP between a peer's main loop and its datagrams.

use super::main_loop::{MainLoop, Reception};
use crate::engine::stepper::{Setup, Stepper};
use crate::engine::transport::kcp::{KcpLink, Refusal};
use crate::model::event::Log;
use crate::model::units::{HOST, PeerId, Time};

/// A peer's KCP conversations: one with each joiner on the host, and one with the host on a joiner.
pub struct OverKcp {
    links: Vec<KcpLink>,
    /// The end of the warm-up, from which loss is counted.
    warm: Time,
    /// The segment of the run for which loss is being counted. `None` during the warm-up.
    counted_segment: Option<usize>,
    /// A reusable buffer for one of the protocol's messages.
    message: Vec<u8>,
}

impl OverKcp {
    pub fn new(setup: &Setup) -> Self {
        let neighbours = PeerId::all(setup.starts.len()).filter(|&id| (id == HOST) != (setup.me == HOST));
        let mut this = Self {
            links: neighbours.map(KcpLink::new).collect(),
            warm: setup.warm,
            counted_segment: None,
            message: Vec::new(),
        };
        this.follow_segments(Time::ZERO, 0, &mut Log::new());
        this
    }

    fn link(&mut self, other: PeerId) -> Option<&mut KcpLink> {
        self.links.iter_mut().find(|link| link.other == other)
    }

    /// When `poll_send` next has to be called.
    pub fn deadline(&self) -> Time {
        self.links.iter().map(KcpLink::deadline).min().unwrap_or(Time::NEVER)
    }

    /// Starts new counts of loss if the warm-up has ended or the run has reached a new `segment`.
    pub fn follow_segments(&mut self, now: Time, segment: usize, log: &mut Log) {
        if now >= self.warm && self.counted_segment != Some(segment) {
            self.report_traffic(now, log);
            self.counted_segment = Some(segment);
            for link in &mut self.links {
                link.count_loss_for(segment);
            }
        }
    }

    /// Takes in a datagram, and hands `main_loop` each message that it completes. The arguments are those of
    /// [`MainLoop::receive`].
    pub fn receive<G>(
        &mut self,
        main_loop: &mut dyn MainLoop<G>,
        stepper: &mut Stepper<G>,
        arrived: Time,
        timed: bool,
        from: PeerId,
        datagram: &[u8],
    ) -> Reception {
        let Some(link) = self.links.iter_mut().find(|link| link.other == from) else {
            return Reception::Ignored;
        };
        let mut reception = match link.receive(arrived, arrived >= stepper.free_at, datagram) {
            Ok(newest) => Reception::Taken { newest },
            Err(Refusal::Malformed) => Reception::Malformed,
            Err(Refusal::Replayed) => Reception::Replayed,
        };
        while link.poll_message(&mut self.message) {
            if main_loop.receive(stepper, arrived, timed, from, &self.message) == Reception::Malformed {
                reception = Reception::Malformed;
            }
        }
        reception
    }

    /// Queues the messages that `main_loop` has ready, writes the next datagram into `out`, and returns its recipient.
    pub fn poll_send<G>(
        &mut self,
        main_loop: &mut dyn MainLoop<G>,
        stepper: &Stepper<G>,
        now: Time,
        out: &mut Vec<u8>,
    ) -> Option<PeerId> {
        if now < stepper.free_at {
            return None;
        }
        while let Some(to) = main_loop.poll_send(stepper, now, out) {
            let link = self.link(to)?;
            link.set_datagram_bytes(stepper.datagram_bytes);
            link.send(now, out);
        }
        self.links.iter_mut().find_map(|link| link.poll_send(now, out).then_some(link.other))
    }

    /// Begins a new conversation with `other`, which has been started again.
    pub fn restart(&mut self, other: PeerId) {
        let segment = self.counted_segment;
        if let Some(link) = self.link(other) {
            *link = KcpLink::new(other);
            if let Some(segment) = segment {
                link.count_loss_for(segment);
            }
        }
    }

    pub fn report_traffic(&mut self, now: Time, log: &mut Log) {
        for link in &mut self.links {
            link.report_traffic(now, log);
        }
    }
}
