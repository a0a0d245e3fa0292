//! Follows commands across peers: the timeline of each one, and the commands that caused a desync.

use crate::model::event::{CommandId, Event, Kind, Stage};
use crate::model::units::{HOST, MAX_PEERS, PeerId, Tick, Time, WithPeerIds};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// How many of each issuer's newest commands keep their timelines.
const TIMELINES_KEPT: usize = 500;
/// The most milestones that one command keeps, which is more than every stage on every peer.
const MAX_MILESTONES: usize = 64;

/// The moment at which a command reached one stage of its life, such as being issued, delivered or run, on one peer.
#[derive(Clone, Copy, Debug)]
pub struct Milestone {
    pub peer: PeerId,
    pub stage: Stage,
    pub time: Time,
    /// The tick that the peer had reached, if the event says.
    pub tick: Option<Tick>,
    /// The tick that the command was meant to run on at this stage, if the event says.
    pub target_tick: Option<Tick>,
}

/// The milestones of the newest commands, for the app to show.
#[derive(Default)]
pub struct CommandTimelines {
    /// For each issuer, the milestones of its commands, keyed by the command's number.
    by_issuer: [BTreeMap<u64, Vec<Milestone>>; MAX_PEERS],
}

impl CommandTimelines {
    /// Adds a milestone if `event` is about a command. `time` is the event's time on the common clock.
    pub fn add(&mut self, event: &Event, time: Time) {
        let (issuer, number, stage, tick, target_tick) = match event.kind {
            Kind::Issued { number, tick, target_tick } => {
                (event.peer, number, Stage::Issued, Some(tick), target_tick)
            }
            Kind::Delivered { number, .. } => (event.peer, number, Stage::Delivered, None, None),
            Kind::Handshake { stage, tick, command } => {
                (command.issuer, command.number, stage, Some(tick), Some(command.target_tick))
            }
            Kind::Command { issuer, number, tick, .. } => (issuer, number, Stage::Run, Some(tick), None),
            _ => return,
        };
        let timeline = self.by_issuer[issuer].entry(number).or_default();
        timeline.insert(
            timeline.partition_point(|earlier| earlier.time <= time),
            Milestone { peer: event.peer, stage, time, tick, target_tick },
        );
        timeline.truncate(MAX_MILESTONES);
        if self.by_issuer[issuer].len() > TIMELINES_KEPT {
            self.by_issuer[issuer].pop_first();
        }
    }

    /// Every command that is kept, as its issuer, its number and its milestones. The milestones are in order of time,
    /// and there is at least one.
    pub fn all(&self) -> impl Iterator<Item = (PeerId, u64, &[Milestone])> {
        self.by_issuer.iter().with_peer_ids().flat_map(|(issuer, timelines)| {
            timelines.iter().map(move |(&number, timeline)| (issuer, number, timeline.as_slice()))
        })
    }
}

/// The first tick on which two peers ran different commands, or the same ones in another order.
#[derive(Clone, Debug)]
pub struct Divergence {
    pub tick: Tick,
    /// The commands that the host and the joiner ran. Each `target_tick` is the tick on which the command ran.
    pub ran: [Vec<CommandId>; 2],
    /// The first command that only one of the peers ran on this tick. `None` if only the order differed.
    pub lone: Option<LoneCommand>,
}

/// A command that one peer ran on a tick on which the other peer did not.
#[derive(Clone, Debug)]
pub struct LoneCommand {
    pub ran_by: PeerId,
    pub command: CommandId,
    /// The later tick on which the other peer ran the command. `None` if it has not yet.
    pub other_ran_on: Option<Tick>,
}

/// Compares the commands that two peers ran, tick by tick, to explain a desync.
#[derive(Default)]
pub struct CommandOrder {
    /// The commands that the host and the joiner have run, on ticks that have not been compared yet.
    ran: [VecDeque<CommandId>; 2],
    pub divergence: Option<Divergence>,
}

/// The issuer and number of a command, which identify it whatever tick it runs on.
fn identity(command: &CommandId) -> (PeerId, u64) {
    (command.issuer, command.number)
}

impl CommandOrder {
    /// The number of commands that wait to be compared.
    pub fn held(&self) -> usize {
        self.ran.iter().map(VecDeque::len).sum()
    }

    pub fn add(&mut self, event: &Event) {
        if let (Kind::Command { issuer, number, issued_tick, tick, .. }, Some(ran)) =
            (&event.kind, self.ran.get_mut(event.peer.0))
        {
            ran.push_back(CommandId {
                issuer: *issuer,
                number: *number,
                issued_tick: *issued_tick,
                target_tick: *tick,
            });
        }
    }

    /// Removes the commands that the two peers ran up to `tick` from the queues, and compares them to find what caused
    /// a desync. Call it only once both peers' commands for that tick have been added. `is_first_desync` says whether
    /// `tick` is the first on which the peers' states differ.
    pub fn compare_up_to(&mut self, tick: Tick, is_first_desync: bool) {
        if self.ran.iter().all(VecDeque::is_empty) {
            return;
        }
        let take = |ran: &mut VecDeque<CommandId>| {
            std::iter::from_fn(|| ran.pop_front_if(|command| command.target_tick <= tick)).collect::<Vec<_>>()
        };
        let ran = self.ran.each_mut().map(take);
        let lone = self.divergence.as_mut().and_then(|divergence| divergence.lone.as_mut());
        if let Some(lone) = lone.filter(|lone| lone.other_ran_on.is_none()) {
            let theirs = &ran[lone.ran_by.other_of_two()];
            if theirs.iter().any(|command| identity(command) == identity(&lone.command)) {
                lone.other_ran_on = Some(tick);
            }
        } else if is_first_desync && ran[0] != ran[1] {
            let only_on = |peer: PeerId| {
                let theirs: BTreeSet<_> = ran[peer.other_of_two()].iter().map(identity).collect();
                let &command = ran[peer].iter().find(|&ours| !theirs.contains(&identity(ours)))?;
                Some(LoneCommand { ran_by: peer, command, other_ran_on: None })
            };
            self.divergence = Some(Divergence { tick, lone: only_on(HOST).or(only_on(PeerId(1))), ran });
        }
    }
}
