//! Records a real GGRS session of two players, who play for five seconds over a link of 50 ms inside this process.
//!
//! ```sh
//! cargo run --example ggrs_session -- left.jsonl right.jsonl
//! stepgauge merge left.jsonl right.jsonl --out match.jsonl
//! ```
//!
//! All that a game of your own has to add are the calls on `recorder` in [`Player::frame`].

use ggrs::{GgrsRequest, Message, P2PSession, PlayerType, SessionBuilder, SessionState};
use std::error::Error;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};
use stepgauge::{Recorder, Recording};

const TICKS_PER_SECOND: u32 = 60;
const FRAMES: u32 = 5 * TICKS_PER_SECOND;
const DELAY_TICKS: u32 = 1;
const ONE_WAY: Duration = Duration::from_millis(50);

/// The whole state of the game: where each player stands on a line.
type Places = [i32; 2];

struct Config;

impl ggrs::Config for Config {
    /// The step that a player takes.
    type Input = i8;
    type InputPredictor = ggrs::PredictRepeatLast;
    type State = Places;
    type Address = usize;
}

/// One end of the link. Each message comes with the time at which it arrives.
struct Socket {
    other: usize,
    outgoing: Sender<(Instant, Message)>,
    incoming: Receiver<(Instant, Message)>,
    on_their_way: Vec<(Instant, Message)>,
}

impl ggrs::NonBlockingSocket<usize> for Socket {
    fn send_to(&mut self, message: &Message, _: &usize) {
        // The other player may have finished already.
        let _ = self.outgoing.send((Instant::now() + ONE_WAY, message.clone()));
    }

    fn receive_all_messages(&mut self) -> Vec<(usize, Message)> {
        self.on_their_way.extend(self.incoming.try_iter());
        let now = Instant::now();
        let arrived = self.on_their_way.extract_if(.., |(arrives, _)| *arrives <= now);
        arrived.map(|(_, message)| (self.other, message)).collect()
    }
}

struct Player {
    number: usize,
    session: P2PSession<Config>,
    recorder: Recorder,
    places: Places,
    /// The tick that runs next. A rollback moves it back.
    tick: u64,
    /// How often GGRS has asked for a state to be loaded.
    rollbacks: u32,
}

impl Player {
    fn new(number: usize, socket: Socket, capture: &str) -> Result<Self, Box<dyn Error>> {
        let other = socket.other;
        let session = SessionBuilder::new()
            .with_input_delay(DELAY_TICKS as usize)
            .add_player(PlayerType::Local, number)?
            .add_player(PlayerType::Remote(other), other)?
            .start_p2p_session(socket)?;
        let recording = Recording::new("walkers", "1", number, 2, TICKS_PER_SECOND.into(), DELAY_TICKS);
        let recorder = Recorder::start(capture, &recording)?;
        Ok(Self { number, session, recorder, places: [0, 0], tick: 0, rollbacks: 0 })
    }

    /// Runs one frame, in which the player takes `step`.
    fn frame(&mut self, step: i8) -> Result<(), Box<dyn Error>> {
        self.recorder.frame();
        self.session.add_local_input(self.number, step)?;
        let first_new_tick = self.tick;
        for request in self.session.advance_frame()? {
            match request {
                GgrsRequest::SaveGameState { cell, frame } => cell.save(frame, Some(self.places), None),
                GgrsRequest::LoadGameState { cell, frame } => {
                    self.places = cell.load().ok_or("GGRS asked for a state that was not saved")?;
                    self.tick = frame.try_into()?;
                    self.rollbacks += 1;
                    self.recorder.rollback(self.tick);
                }
                GgrsRequest::AdvanceFrame { inputs } => {
                    self.recorder.begin_tick(self.tick);
                    for (place, (step, _)) in self.places.iter_mut().zip(inputs) {
                        *place += i32::from(step);
                    }
                    self.recorder.field("left", self.places[0]);
                    self.recorder.field("right", self.places[1]);
                    self.recorder.end_tick(None);
                    self.tick += 1;
                }
            }
        }
        if self.tick == first_new_tick {
            self.recorder.stall(1 - self.number);
        }
        // GGRS gives -1 until it has confirmed a frame.
        if let Ok(confirmed) = self.session.confirmed_frame().try_into() {
            self.recorder.confirm(confirmed);
        }
        Ok(())
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let captures: Vec<String> = std::env::args().skip(1).collect();
    let [left, right] = &captures[..] else { return Err("give the paths of two captures to write".into()) };
    let ((to_left, at_left), (to_right, at_right)) = (mpsc::channel(), mpsc::channel());
    let socket = |other, outgoing, incoming| Socket { other, outgoing, incoming, on_their_way: Vec::new() };
    let mut players = [
        Player::new(0, socket(1, to_right, at_left), left)?,
        Player::new(1, socket(0, to_left, at_right), right)?,
    ];
    while players.iter().any(|player| player.session.current_state() != SessionState::Running) {
        players.iter_mut().for_each(|player| player.session.poll_remote_clients());
        std::thread::sleep(Duration::from_millis(1));
    }
    let began = Instant::now();
    for frame in 0..FRAMES {
        let due = began + Duration::from_secs(frame.into()) / TICKS_PER_SECOND;
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
        // Each player turns around after so many frames.
        for (player, stretch) in players.iter_mut().zip([17, 23]) {
            player.frame(if (frame / stretch).is_multiple_of(2) { 1 } else { -1 })?;
        }
    }
    for player in players {
        println!("GGRS asked player {} for {} rollbacks.", player.number, player.rollbacks);
        player.recorder.finish()?;
    }
    Ok(())
}
