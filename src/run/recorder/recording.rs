//! The description of a recorded match, and the capture header that is made from it.

use crate::formats::capture::{BUILD, Device, Header, OwnLoop, PacerIs, Source};
use crate::formats::profile::{self, ProfileError};
use crate::game::GameId;
use crate::model::settings::Protocol;
use crate::model::units::{HOST, PeerId};
use serde_json::json;

/// A description of the match that a [`Recorder`](crate::Recorder) records: the game, the players and the tick rate.
///
/// # Examples
///
/// ```
/// use stepgauge::Recording;
///
/// // Player 1 of 2, at 60 ticks a second, with a command delay of 3 ticks.
/// let mut recording = Recording::new("tanks", "1.4", 1, 2, 60.0, 3);
/// recording.name = Some("phone".into());
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Recording {
    /// The game's name, which must not be empty or "demo". Captures can be merged only if their `game` and `version`
    /// match.
    pub game: String,
    /// The game's version.
    pub version: String,
    /// The number of the player on this device, from 0.
    pub player: usize,
    /// The number of players in the match, from 2 to 16.
    pub players: usize,
    /// The game's nominal tick rate.
    pub ticks_per_second: f64,
    /// The number of ticks between issuing a command and running it or, if `protocol` is `"server"`, the number of ticks
    /// that a client buffers.
    pub delay_ticks: u32,
    /// The name that reports give this player, and by which `stepgauge compare` matches players. With `None`, the name
    /// is "player 0", "player 1" and so on.
    pub name: Option<String>,
    /// The seed of the game's random numbers, below 2^63. Only `stepgauge replay` needs it.
    pub seed: u64,
    /// The kind of netcode that the game has. With `None` or `"strict"`, every player waits for the others' commands.
    /// With `"server"`, player 0 is a server that sets the pace. A game that calls
    /// [`Recorder::confirm`](crate::Recorder::confirm) has `"rollback"`, whether it says so here or not.
    pub protocol: Option<String>,
    /// How a server's client catches up, as the key `catch_up` of a profile takes it: `"smooth"`, `"drain"`, or the most
    /// ticks that it runs in a frame. With `None`, it is taken to be `"smooth"`.
    pub catch_up: Option<String>,
    /// Whether player 0 only hosts the match. It then gets no verdict.
    pub has_dedicated_host: bool,
}

/// Why a [`Recording`] cannot be recorded.
#[derive(Debug, thiserror::Error)]
pub(super) enum InvalidRecording {
    #[error("player {player} of {players}; give 2 to 16 players, counted from 0")]
    Players { player: usize, players: usize },
    #[error("the game's name is empty or the demo's; give another")]
    GameName,
    #[error("the seed is too large; give one below 2^63, or 0")]
    Seed,
    #[error(
        "a recorded game cannot declare the protocol \"{0}\"; give \"strict\", \"server\" or \"rollback\""
    )]
    Protocol(Protocol),
    /// The tick rate, the delay, the protocol or the player's name is not allowed in a profile.
    #[error(transparent)]
    Profile(#[from] ProfileError),
}

impl Recording {
    /// Describes a match, with the default player name and a seed of 0. The values are checked later, by
    /// [`Recorder::start`](crate::Recorder::start).
    pub fn new(
        game: &str,
        version: &str,
        player: usize,
        players: usize,
        ticks_per_second: f64,
        delay_ticks: u32,
    ) -> Self {
        Self {
            game: game.into(),
            version: version.into(),
            player,
            players,
            ticks_per_second,
            delay_ticks,
            name: None,
            seed: 0,
            protocol: None,
            catch_up: None,
            has_dedicated_host: false,
        }
    }

    /// Checks the description, and builds the capture's header from it.
    pub(super) fn header(&self) -> Result<Header, InvalidRecording> {
        let Self { player, players, .. } = *self;
        if !(2..=crate::model::units::MAX_PEERS).contains(&players) || player >= players {
            return Err(InvalidRecording::Players { player, players });
        }
        let game = GameId { name: self.game.clone(), version: self.version.clone() };
        if game.name.is_empty() || game.name == crate::game::demo::id().name {
            return Err(InvalidRecording::GameName);
        }
        let me = PeerId(player);
        let name =
            |peer: PeerId| self.name.clone().filter(|_| peer == me).unwrap_or(format!("player {peer}"));
        let peer =
            |peer: PeerId| json!({ "name": name(peer), "plays": peer != HOST || !self.has_dedicated_host });
        let mut keys = json!({
            "seed": i64::try_from(self.seed).map_err(|_| InvalidRecording::Seed)?,
            "settings": {
                "protocol": self.protocol,
                "interval": format!("{}Hz", self.ticks_per_second),
                "delay_ticks": self.delay_ticks,
                "catch_up": self.catch_up,
            },
            "peer": serde_json::Value::from_iter(PeerId::all(players).map(peer)),
        });
        profile::prune(&mut keys);
        let source = profile::Source::from_text("the recording", &profile::toml_text(&[], keys));
        let mut profile = source.parse(&[])?;
        if !profile.settings.protocol.description().can_ship {
            return Err(InvalidRecording::Protocol(profile.settings.protocol));
        }
        profile.settings = profile.settings.with_margin_ticks(self.delay_ticks);
        let device = |peer: PeerId| Device {
            platform: if peer == me { std::env::consts::OS } else { "unknown" }.into(),
            arch: (peer == me).then(|| std::env::consts::ARCH.into()),
            build: BUILD.into(),
            pacer_is: PacerIs::Native,
            refresh_hz: None,
            model: None,
            timer_resolution_ms: None,
        };
        let own_loop = OwnLoop { recorded: vec![me], by_wall_clocks: false, uses_engine: false };
        Ok(Header::new(Source::Measured, profile, PeerId::all(players).map(device).collect())
            .of_own_loop(game, own_loop))
    }
}
