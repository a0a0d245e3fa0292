//! Commands across peers: the life of each, and which of them a desync came from.

use crate::event::{CommandId, Event, Kind, Stage};
use crate::units::{MAX_PEERS, PeerId, Tick, Time};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// Of each issuer.
const LIVES_KEPT: usize = 500;
/// More than every stage on every peer.
const MAX_MILESTONES: usize = 64;

#[derive(Clone, Copy, Debug)]
pub struct Milestone {
    pub peer: PeerId,
    pub stage: Stage,
    pub time: Time,
    /// That peer's tick then, and the tick that the command was meant for, where they are known.
    pub tick: Option<Tick>,
    pub target_tick: Option<Tick>,
}

/// The newest commands, by issuer and number. They are kept only for the app.
#[derive(Default)]
pub struct Lives([BTreeMap<u64, Vec<Milestone>>; MAX_PEERS]);

impl Lives {
    pub fn add(&mut self, event: &Event, time: Time) {
        let (issuer, number, stage, tick, target_tick) = match event.kind {
            Kind::Issued { number, tick, target_tick } => {
                (event.peer, number, Stage::Issued, Some(tick), Some(target_tick))
            }
            Kind::Delivered { number, .. } => (event.peer, number, Stage::Delivered, None, None),
            Kind::Handshake { stage, tick, command } => {
                (command.issuer, command.number, stage, Some(tick), Some(command.target_tick))
            }
            Kind::Command { issuer, number, tick, .. } => (issuer, number, Stage::Run, Some(tick), None),
            _ => return,
        };
        let life = self.0[issuer].entry(number).or_default();
        life.insert(
            life.partition_point(|earlier| earlier.time <= time),
            Milestone { peer: event.peer, stage, time, tick, target_tick },
        );
        life.truncate(MAX_MILESTONES);
        if self.0[issuer].len() > LIVES_KEPT {
            self.0[issuer].pop_first();
        }
    }

    /// Each life is in order of time, and is never empty.
    pub fn all(&self) -> impl Iterator<Item = (PeerId, u64, &[Milestone])> {
        self.0.iter().enumerate().flat_map(|(issuer, lives)| {
            lives.iter().map(move |(&number, life)| (issuer, number, life.as_slice()))
        })
    }
}

/// The first tick on which two peers ran different commands, or the same ones in another order.
#[derive(Clone, Debug)]
pub struct Divergence {
    pub tick: Tick,
    /// What the host and the joiner ran on it. Each `target_tick` is the tick run.
    pub ran: [Vec<CommandId>; 2],
    /// The first command that only one of them ran then, who that was, and when the other ran it.
    pub lone: Option<(PeerId, CommandId, Option<Tick>)>,
}

/// For two peers.
#[derive(Default)]
pub struct Orders {
    ran: [VecDeque<CommandId>; 2],
    pub divergence: Option<Divergence>,
}

fn name(command: &CommandId) -> (PeerId, u64) {
    (command.issuer, command.number)
}

impl Orders {
    pub fn held(&self) -> usize {
        self.ran.iter().map(VecDeque::len).sum()
    }

    pub fn add(&mut self, event: &Event) {
        if let (Kind::Command { issuer, number, issued_tick, tick, .. }, Some(ran)) =
            (&event.kind, self.ran.get_mut(event.peer))
        {
            ran.push_back(CommandId {
                issuer: *issuer,
                number: *number,
                issued_tick: *issued_tick,
                target_tick: *tick,
            });
        }
    }

    /// No more commands will come for `tick`. It is the first with different states if `splits`.
    pub fn pass(&mut self, tick: Tick, splits: bool) {
        if self.ran.iter().all(VecDeque::is_empty) {
            return;
        }
        let take = |ran: &mut VecDeque<CommandId>| {
            std::iter::from_fn(|| ran.pop_front_if(|command| command.target_tick <= tick)).collect::<Vec<_>>()
        };
        let ran = self.ran.each_mut().map(take);
        if let Some(Divergence { lone: Some((peer, command, later @ None)), .. }) = &mut self.divergence {
            *later = ran[1 - *peer].iter().any(|other| name(command) == name(other)).then_some(tick);
        } else if splits && ran[0] != ran[1] {
            let only_on = |peer: PeerId| {
                let theirs: BTreeSet<_> = ran[1 - peer].iter().map(name).collect();
                ran[peer]
                    .iter()
                    .find(|&ours| !theirs.contains(&name(ours)))
                    .map(|&command| (peer, command, None))
            };
            self.divergence = Some(Divergence { tick, lone: only_on(0).or(only_on(1)), ran });
        }
    }
}
