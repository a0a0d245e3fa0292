//! The strict protocol for a game that has its own loop and transport. It is the peer that `sim` and `live` run.

use crate::event::{EndReason, Kind};
use crate::lockstep::Verdict;
use crate::pacer::{Real, Spec, Vsync};
use crate::peer::{Peer, Setup};
use crate::plugin::{Game, Plugged};
use crate::profile::Profile;
use crate::settings::{COMMAND_BYTES, PacerKind, Protocol, Settings};
use crate::units::{HOST, MAX_PEERS, Span, Time};
use std::time::Duration;

/// Half of what a peer holds, since as many again may have run and not been acknowledged.
const MAX_WAITING: usize = 50_000;

/// A match that cannot be made, or a command that cannot be issued.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct MatchError(String);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MatchState {
    Playing,
    /// This player's datagrams are more than a second overdue. The match resumes by itself.
    Paused {
        waiting_for: usize,
    },
    /// The silence has lasted for the profile's `timeout`, and the match is over.
    TimedOut,
}

/// One player's side of a strict match, with no pacer, socket or thread of its own.
///
/// Player 0 exchanges datagrams with every other, and relays between them. They may be lost, doubled or reordered.
/// They are not authenticated: that is for your transport.
///
/// Times are from any one monotonic clock. The first that is given is this player's start.
pub struct Match<G> {
    peer: Peer<Plugged<G>>,
    me: usize,
    players: usize,
    origin: Option<Duration>,
    now: Time,
    datagram: Vec<u8>,
    silent: [bool; MAX_PEERS],
    left_at: [Option<u64>; MAX_PEERS],
    desync: Option<u64>,
    /// Our commands that have yet to run.
    waiting: usize,
}

impl<G: Game> Match<G> {
    /// Of the profile it takes `[settings]` and the number of peers, which have to be the same for every player.
    /// It calls `command`, `step`, `save` and `hash` of the game, and nothing else.
    pub fn new(profile: &Profile, player: usize, game: G) -> Result<Self, MatchError> {
        let (settings, players) = (Settings { history_ticks: 1, ..profile.settings }, profile.peers.len());
        if settings.protocol != Protocol::Strict {
            return Err(MatchError(
                "classic is for study, not for shipping; set settings.protocol to \"strict\"".into(),
            ));
        } else if player >= players {
            return Err(MatchError(format!(
                "there is no player {player}; give one from 0 to {}, or add a [[peer]]",
                players - 1
            )));
        }
        let spec = Spec {
            kind: PacerKind::Vsync,
            refresh_hz: Spec::USUAL_REFRESH_HZ,
            timer_resolution: Spec::USUAL_TIMER,
        };
        let setup = Setup {
            me: player,
            starts: vec![Time::ZERO; players],
            pacers: vec![spec; players],
            seed: 0,
            settings,
            warm: Time::ZERO,
            work: Span::ZERO,
            check_work: Span::ZERO,
            habits: Default::default(),
            script: Vec::new(),
        };
        // Each update is a callback of its display.
        let peer = Peer::new(
            setup,
            Box::new(Vsync::new(Real::default(), settings.interval.span())),
            Plugged::alone(game),
        );
        let (origin, now, datagram, silent, left_at, desync) = Default::default();
        Ok(Self { peer, me: player, players, origin, now, datagram, silent, left_at, desync, waiting: 0 })
    }

    /// Call this once a frame, or more often. It runs the ticks that are due and have their commands, and returns how
    /// many. `clock` is read again after each, to measure it. `send` gets a player and a datagram of under 1,200 bytes.
    pub fn update(&mut self, clock: impl Fn() -> Duration, mut send: impl FnMut(usize, &[u8])) -> u64 {
        let (origin, last, before) = (*self.origin.get_or_insert_with(&clock), self.now, self.peer.ticks());
        let clock = || Time::after_start(clock().saturating_sub(origin).into()).max(last);
        self.now = clock();
        self.peer.handle_callback(self.now, self.now);
        let mut is_frame_over = false;
        while !is_frame_over && self.peer.poll_deadline() <= clock() {
            self.peer.handle_wake(clock);
            while let Some(to) = self.peer.poll_send(clock(), &mut self.datagram) {
                send(to, &self.datagram);
            }
            is_frame_over = self.peer.awaits_callback();
        }
        self.take_events();
        self.peer.ticks() - before
    }

    /// A datagram of `from`, which came at `arrived`. Says whether it was one of this match, and new.
    pub fn receive(&mut self, arrived: Duration, from: usize, datagram: &[u8]) -> bool {
        let is_neighbour = from < self.players && (from == HOST) != (self.me == HOST);
        let arrived = Time::after_start(
            self.origin.map_or(Duration::ZERO, |origin| arrived.saturating_sub(origin)).into(),
        );
        let is_taken =
            is_neighbour && matches!(self.peer.handle_packet(arrived, from, datagram), Verdict::Taken { .. });
        self.take_events();
        is_taken
    }

    /// It has 1 to 1,024 bytes, and runs on every player `delay_ticks` after the next tick.
    /// At most 50,000 can be waiting to run.
    pub fn issue(&mut self, command: &[u8]) -> Result<(), MatchError> {
        if !u32::try_from(command.len()).is_ok_and(|length| COMMAND_BYTES.contains(&length)) {
            return Err(MatchError(format!(
                "a command of {} bytes; give 1 to {}",
                command.len(),
                COMMAND_BYTES.end()
            )));
        }
        if self.waiting == MAX_WAITING {
            return Err(MatchError(format!(
                "{MAX_WAITING} commands are waiting to run; issue this one later"
            )));
        }
        self.waiting += 1;
        self.peer.handle_command(self.now, command.into());
        Ok(())
    }

    fn take_events(&mut self) {
        while let Some((_, kind)) = self.peer.poll_event() {
            match kind {
                Kind::Command { latency_ns: Some(_), .. } => self.waiting = self.waiting.saturating_sub(1),
                Kind::Pause { other } => self.silent[other] = true,
                Kind::Resume { other } => self.silent[other] = false,
                Kind::Left { other, tick, .. } => {
                    (self.silent[other], self.left_at[other]) = (false, Some(tick))
                }
                Kind::Mismatch { tick, .. } => self.desync = Some(tick),
                _ => {}
            }
        }
    }

    pub fn game(&self) -> &G {
        &self.peer.game().game
    }

    /// How many have run.
    pub fn ticks(&self) -> u64 {
        self.peer.ticks()
    }

    pub fn state(&self) -> MatchState {
        match (self.peer.ended(), self.silent.iter().position(|&silent| silent)) {
            (Some(EndReason::Timeout), _) => MatchState::TimedOut,
            (_, Some(waiting_for)) => MatchState::Paused { waiting_for },
            (_, None) => MatchState::Playing,
        }
    }

    /// The first check on which the hashes differed. The match goes on.
    pub fn desync(&self) -> Option<u64> {
        self.desync
    }

    /// If this player has timed out and the rest have played on: the first tick without it, which is the same for all.
    pub fn left_at(&self, player: usize) -> Option<u64> {
        *self.left_at.get(player)?
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plugin::tests::Counter;

    /// Players whose loops run at `hz`, on the profile's link, each with a command on every tenth frame.
    fn play(keys: &str, hz: &[f64], seconds: i64, games: impl Fn(usize) -> Counter) -> Vec<Match<Counter>> {
        let profile = Profile::from_toml(&format!(
            "settings = {{ interval = '60Hz', delay_ticks = 8, timeout = '5s' }}\n{keys}"
        ))
        .unwrap();
        let mut all: Vec<_> =
            (0..hz.len()).map(|player| Match::new(&profile, player, games(player)).unwrap()).collect();
        let (mut network, mut flying, mut frames) =
            (profile.network(), Vec::<(Time, usize, usize, Vec<u8>)>::new(), vec![0_u32; hz.len()]);
        for now in (0..seconds * 1_000).map(|ms| Time::after_start(Span::millis(ms))) {
            // Each has a clock of its own.
            let shown = |player: usize| (now.since_start() + Span::secs(1_000 * player as i64)).to_duration();
            for (_, from, to, datagram) in flying.extract_if(.., |each| each.0 <= now) {
                all[to].receive(shown(to), from, &datagram);
            }
            for (player, side) in all.iter_mut().enumerate() {
                if now.as_secs() * hz[player] < f64::from(frames[player]) {
                    continue;
                }
                frames[player] += 1;
                if frames[player] % 10 == 0 && now.as_secs() < (seconds - 2) as f64 {
                    side.issue(&frames[player].to_le_bytes()).unwrap();
                }
                let send = |to, datagram: &[u8]| {
                    let delays = network.carry(now, player, to, datagram.len());
                    flying.extend(delays.map(|delay| (now + delay, player, to, datagram.to_vec())));
                };
                side.update(|| shown(player), send);
            }
        }
        all
    }

    #[test]
    fn loops_of_different_rates_keep_real_time_and_run_every_command_once() {
        let keys = "link = { delay = '20ms', jitter = '10ms', loss = '5%' }\npeer = [{}, {}, {}]";
        for side in play(keys, &[144.0, 60.0, 30.0], 22, |_| Counter::default()) {
            assert_eq!((side.state(), side.desync()), (MatchState::Playing, None));
            assert!((1_300..=1_325).contains(&side.ticks()), "{}", side.ticks());
            assert_eq!(side.game().commands, (144 + 60 + 30) * 2);
        }
    }

    #[test]
    fn a_desync_a_pause_a_time_out_and_a_departure_are_told() {
        let sides = play("", &[60.0; 2], 3, |player| Counter {
            slips_at: (player == 1).then_some(100),
            ..Counter::default()
        });
        assert!(sides.iter().all(|side| side.desync() == Some(105)));
        let outage = "event = [{ kind = 'outage', at = '1s', peer = 'b' }]";
        let host =
            |keys: &str, hz: &[f64], seconds| play(keys, hz, seconds, |_| Counter::default()).remove(0);
        assert_eq!(host(outage, &[60.0; 2], 4).state(), MatchState::Paused { waiting_for: 1 });
        assert_eq!(host(outage, &[60.0; 2], 8).state(), MatchState::TimedOut);
        let of_three =
            play(&format!("{outage}\npeer = [{{}}, {{}}, {{}}]"), &[60.0; 3], 9, |_| Counter::default());
        assert!(of_three[0].left_at(1).is_some() && of_three[0].left_at(1) == of_three[2].left_at(1));
        assert_eq!([0, 2].map(|player| of_three[player].state()), [MatchState::Playing; 2]);
    }

    #[test]
    fn what_is_not_of_the_match_is_refused() {
        let mut side = Match::new(&Profile::plain(), 1, Counter::default()).unwrap();
        assert!([0, 1, 9].iter().all(|&from| !side.receive(Duration::ZERO, from, &[0xff; 40])));
        assert!(side.issue(&[]).is_err() && side.issue(&[0; 1_025]).is_err());
        assert!(Match::new(&Profile::plain(), 2, Counter::default()).is_err());
    }
}
