//! One GGRS peer, with the bincode encoding of GGRS's own UDP socket.

use crate::clock::{INTERVAL, Nanos};
use crate::link::{Socket, mix};
use ggrs::{GgrsEvent, GgrsRequest, InputStatus, Message, P2PSession, PlayerType, SessionBuilder};
use std::time::Duration;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// A prediction window of 0.
    Lockstep,
    /// A window of 8, with `advance_frame` held back until the frame is confirmed. This is GGRS at its best.
    HoldBack,
    /// A window of 8, used as it is meant to be.
    Rollback,
}

/// The ways that GGRS offers to slow a peer that is ahead.
#[derive(Clone, Copy, PartialEq)]
pub enum Wait {
    Ignore,
    /// Intervals are 10% longer while `frames_ahead() > 0`.
    SlowDown,
    /// Obeys `WaitRecommendation`.
    SkipFrames,
}

pub const WAITS: [Wait; 3] = [Wait::Ignore, Wait::SlowDown, Wait::SkipFrames];

struct Config;

impl ggrs::Config for Config {
    type Input = u32;
    type InputPredictor = ggrs::PredictRepeatLast;
    type State = ();
    type Address = usize;
}

impl ggrs::NonBlockingSocket<usize> for Socket {
    fn send_to(&mut self, message: &Message, _: &usize) {
        self.send(bincode::serialize(message).expect("a message can be encoded"));
    }

    fn receive_all_messages(&mut self) -> Vec<(usize, Message)> {
        std::iter::from_fn(|| self.receive())
            .map(|datagram| (1 - self.side, bincode::deserialize(&datagram).expect("it was just encoded")))
            .collect()
    }
}

/// Four bytes that change three times a second.
fn issued(side: usize, tick: usize) -> u32 {
    mix((tick / 20 * 2 + side + 1) as u64) as u32
}

pub struct Rival {
    session: P2PSession<Config>,
    side: usize,
    delay: usize,
    mode: Mode,
    wait: Wait,
    /// The frame that the game's state is at. A rollback moves it back.
    frame: usize,
    skip_frames: u64,
    pub disconnected: bool,
    /// How many frames each rollback ran again.
    pub depths: Vec<usize>,
}

impl Rival {
    pub fn new(socket: Socket, delay: usize, mode: Mode, wait: Wait) -> Self {
        let side = socket.side;
        let session = SessionBuilder::new()
            .with_max_prediction_window(if mode == Mode::Lockstep { 0 } else { 8 })
            .with_input_delay(delay)
            // Its default of 2 s does not outlast the outage.
            .with_disconnect_timeout(Duration::from_secs(10))
            .add_player(PlayerType::Local, side)
            .and_then(|builder| builder.add_player(PlayerType::Remote(1 - side), 1 - side))
            .and_then(|builder| builder.start_p2p_session(socket))
            .expect("the session is valid");
        Self {
            session,
            side,
            delay,
            mode,
            wait,
            frame: 0,
            skip_frames: 0,
            disconnected: false,
            depths: Vec::new(),
        }
    }

    fn advance(&mut self, tick: usize) {
        self.session.add_local_input(self.side, issued(self.side, tick)).expect("the player is local");
        for request in self.session.advance_frame().expect("the session is running") {
            match request {
                GgrsRequest::SaveGameState { cell, frame } => cell.save(frame, Some(()), Some(frame as u128)),
                GgrsRequest::LoadGameState { frame, .. } => {
                    self.depths.push(self.frame - frame as usize);
                    self.frame = frame as usize;
                }
                GgrsRequest::AdvanceFrame { inputs } => {
                    for (side, (input, status)) in inputs.into_iter().enumerate() {
                        let meant = self.frame.checked_sub(self.delay).map_or(0, |tick| issued(side, tick));
                        assert!(status != InputStatus::Confirmed || input == meant, "a wrong input ran");
                    }
                    self.frame += 1;
                }
            }
        }
    }

    /// Polls the network. If a tick is `due`, seals the input issued before it and says whether it ran.
    pub fn step(&mut self, due: Option<usize>) -> bool {
        self.session.poll_remote_clients();
        for event in self.session.events() {
            match event {
                GgrsEvent::WaitRecommendation { skip_frames } => self.skip_frames += u64::from(skip_frames),
                GgrsEvent::Disconnected { .. } => self.disconnected = true,
                _ => {}
            }
        }
        // Advancing a held-back session after a disconnect panics inside GGRS.
        let Some(tick) = due.filter(|_| !self.disconnected) else { return false };
        let confirmed = |peer: &Self| peer.session.confirmed_frame() >= tick as i32;
        // Frame 0 cannot be held back: nothing is sent, so nothing is confirmed, before it.
        let held = self.mode == Mode::HoldBack && tick > 0 && !confirmed(self);
        if self.frame == tick && !held {
            self.advance(tick);
        }
        self.frame > tick && (self.mode == Mode::Rollback || confirmed(self))
    }

    pub fn is_connected(&self) -> bool {
        self.session.current_state() == ggrs::SessionState::Running
    }

    /// After each tick: how much later the schedule is to go on.
    pub fn extra_wait(&mut self) -> Nanos {
        match self.wait {
            Wait::SlowDown if self.session.frames_ahead() > 0 => INTERVAL / 10,
            Wait::SkipFrames => std::mem::take(&mut self.skip_frames) * INTERVAL,
            _ => 0,
        }
    }
}
