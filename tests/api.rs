//! The public Rust API as a program sees it. This stops compiling when a promise of DEVELOPERS.md is broken.

use std::error::Error;
use std::time::Duration;
use stepgauge::*;

/// It has only the methods that a game must have.
struct Least;

impl Game for Least {
    fn command(&mut self, _: usize, _: &[u8]) {}
    fn step(&mut self, _: u64, _: Duration) {}
    fn save(&self, _: &mut Vec<u8>) {}
    fn load(&mut self, _: &[u8]) {}
}

type Issue = fn(&mut Match<Least>, &[u8]) -> Result<(), MatchError>;
type Record = fn(&mut Match<Least>, &str, &str, &str) -> Result<(), RecorderError>;

const _: fn(&Least, &mut Fields) = Least::fields;
const _: fn(&Least) -> Option<u64> = Least::hash;
const _: fn(&Least, usize, u64, &mut Vec<u8>) = Least::bot_command;
const _: fn(&mut Fields, u8, Value<'_>) = |fields, name, value| fields.add(name, value);
const _: fn(&mut Fields, &[u8], &String) = |fields, list, text| {
    fields.add("length", list.len());
    fields.add("offset", -1_isize);
    fields.add("text", text);
};
const _: [Value<'_>; 5] =
    [Value::Int(0), Value::Uint(0), Value::Float(0.0), Value::Double(0.0), Value::Text("")];
const _: fn(&str, &str) -> Plugin = |name, version| Plugin::new(name, version, |_: u64, _: usize| Least);
const _: fn(&Plugin) -> Result<(), SelfTestError> = Plugin::self_test;

const _: fn(&str) -> Result<Profile, ProfileError> = Profile::from_toml;
const _: fn(Profile, &Plugin) -> Result<Profile, ProfileError> = Profile::with_game;
const _: fn(&Profile) -> Summary = simulate;
const _: fn(&Summary) -> Option<bool> = Summary::is_smooth;
const _: fn(&Summary) -> bool = Summary::has_finding;
const _: fn(&Summary) -> bool = Summary::is_complete;
const _: fn(&Summary) -> Option<&str> = Summary::failure;

const _: fn(&Profile, usize, Least) -> Result<Match<Least>, MatchError> = Match::new;
const _: fn(&mut Match<Least>) -> u64 = |game| game.update(|| Duration::ZERO, |_: usize, _: &[u8]| {});
const _: fn(&mut Match<Least>, Duration, usize, &[u8]) -> bool = Match::receive;
const _: Issue = Match::issue;
const _: fn(&Match<Least>) -> &Least = Match::game;
const _: fn(&Match<Least>) -> u64 = Match::ticks;
const _: fn(&Match<Least>) -> MatchState = Match::state;
const _: fn(&Match<Least>) -> Option<u64> = Match::desync;
const _: fn(&Match<Least>, usize) -> Option<u64> = Match::left_at;
const _: Record = Match::record;
const _: fn(&mut Match<Least>) -> Result<(), RecorderError> = Match::finish_recording;
const _: [MatchState; 3] =
    [MatchState::Playing, MatchState::Paused { waiting_for: 0_usize }, MatchState::TimedOut];

const _: fn(&str, &str, usize, usize, f64, u32) -> Recording = Recording::new;
const _: fn(Recording) -> (String, String, Option<String>) = |it| (it.game, it.version, it.name);
const _: fn(Recording) -> ([usize; 2], f64, u32, u64) =
    |it| ([it.player, it.players], it.ticks_per_second, it.delay_ticks, it.seed);
const _: fn(&str, &Recording) -> Result<Recorder, RecorderError> = |path, it| Recorder::start(path, it);
const _: fn(&Recorder) -> Duration = Recorder::now;
const _: fn(&mut Recorder) = Recorder::frame;
const _: fn(&mut Recorder, usize) = Recorder::stall;
const _: fn(&mut Recorder, u64) = Recorder::begin_tick;
const _: fn(&mut Recorder, &str, f32) = |recorder, name, value| recorder.field(name, value);
const _: fn(&mut Recorder, Option<u64>) = Recorder::end_tick;
const _: fn(&mut Recorder, u64, u64) = Recorder::command_issued;
const _: fn(&mut Recorder, u64) = Recorder::command_delivered;
const _: fn(&mut Recorder, usize, u64, u64, &[u8]) = Recorder::command_ran;
const _: fn(&mut Recorder, usize, Duration) = Recorder::round_trip;
const _: fn(&mut Recorder, Duration, Duration) = Recorder::host_clock;
const _: fn(&mut Recorder, f64) = Recorder::adjust;
const _: fn(&Recorder) -> u64 = Recorder::wrong_calls;
const _: fn(&Recorder) -> Option<String> = Recorder::last_wrong_call;
const _: fn(Recorder) -> Result<(), RecorderError> = Recorder::finish;

type Stream = fn(Option<&str>, Option<&std::path::Path>, &Recording) -> Result<Recorder, RecorderError>;
const _: Stream = Recorder::stream;
const _: fn(&Recorder) -> Option<String> = Recorder::stream_problem;
const _: fn(&mut Recorder, u64) = Recorder::commands_sent;
const _: [fn(&mut Recorder, u64); 2] = [Recorder::rollback, Recorder::confirm];
const _: fn(&mut Recorder, usize, u64) = Recorder::commands_arrived;
const _: [fn(&mut Recorder, usize, u64, usize); 2] = [Recorder::packet_sent, Recorder::packet_arrived];
const _: fn(&mut Recorder, &str) = Recorder::mark;
const _: fn(&mut Recorder) -> Option<NewSettings> = Recorder::poll_settings;
const _: fn(&mut Recorder, &NewSettings) = Recorder::settings_applied;
const _: fn(NewSettings) -> (u64, f64, u32, Option<u32>) =
    |it| (it.tick, it.ticks_per_second, it.delay_ticks, it.check_ticks);

const _: fn(&ProfileError) -> ProfileErrorKind = ProfileError::kind;
const _: fn(&SelfTestError) -> SelfTestErrorKind = SelfTestError::kind;
const _: fn(&MatchError) -> MatchErrorKind = MatchError::kind;
const _: fn(&RecorderError) -> RecorderErrorKind = RecorderError::kind;

const _: fn(&Summary) -> Duration = Summary::duration;
const _: fn(&Summary) -> Option<u64> = Summary::desync_tick;
const _: fn(&Summary) -> Vec<PeerFigures<'_>> = |summary| summary.peers().collect();
const _: fn(PeerFigures<'_>) -> (&str, Option<bool>) = |it| (it.name(), it.is_smooth());
const _: fn(PeerFigures<'_>) -> [Option<f64>; 5] =
    |it| [it.speed(), it.hitch_share(), it.hitch_time_share(), it.stall_share(), it.loss_share()];
const _: fn(PeerFigures<'_>) -> [Option<DurationStats>; 3] =
    |it| [it.round_trip(), it.command_latency(), it.frame_interval()];
const _: fn(DurationStats) -> [Duration; 5] = |it| [it.mean, it.p50, it.p95, it.p99, it.max];

#[test]
fn a_match_refuses_a_command_that_it_could_not_keep() {
    fn boxed(error: impl Error + Send + Sync + 'static) -> String {
        error.to_string()
    }
    let mut game = Match::new(&Profile::from_toml("").unwrap(), 0, Least).unwrap();
    (0..50_000).for_each(|_| game.issue(b"x").unwrap());
    assert!(boxed(game.issue(b"x").unwrap_err()).contains("issue this one later"));
}
