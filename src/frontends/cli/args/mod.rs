//! The commands and flags of the program. Users' scripts rely on these names, and the doc comments on commands and
//! flags are the `--help` text.

mod captures;
mod help;
mod logs;
mod runs;
mod values;

pub use captures::*;
pub use help::command;
pub use logs::*;
pub use runs::*;

use crate::game::SELF_TEST_TICKS;
use crate::model::units::{Interval, Span};
use clap::{Parser, Subcommand};
use std::path::PathBuf;
use values::{bounded_text, interval, time};

/// Measures and tunes the timing of lockstep games on paired devices.
///
/// With no command it opens the app, with two peers playing on loopback.
#[derive(Parser)]
#[command(
    version,
    after_help = "Examples:
  stepgauge host pair --headless --duration 60s --out run.jsonl.gz
  stepgauge join 192.168.1.20 --code 123456 --headless
  stepgauge tune run.jsonl.gz
  stepgauge compare run.jsonl.gz new.jsonl.gz
  stepgauge replay run.jsonl.gz

`stepgauge COMMAND --help` has the flags of each command.
The exit status is 0 if all is well, 1 for a finding such as a desync, and 2 if it could not do the job."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Print one JSON document on stdout, and open no window (not for open, export and completions)
    #[arg(long, global = true)]
    pub json: bool,
    /// Load your game from this library in place of the demo; PEER=LIBRARY gives one peer a different build
    #[arg(long, global = true, value_name = "LIBRARY")]
    pub game: Vec<PathBuf>,
    /// Log to stderr, mainly about pairing; give it twice to include dependencies. RUST_LOG overrides it
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    pub verbose: u8,
}

#[derive(Subcommand)]
pub enum Command {
    /// Simulate a match, in a moment and without any devices
    #[command(after_help = "Example: stepgauge sim wifi --set settings.delay_ticks=3 --out run.jsonl.gz")]
    Sim(RunArgs),
    /// Wait for other devices, then run a profile with them
    #[command(after_help = "Example: stepgauge host pair --headless --duration 60s --out run.jsonl.gz")]
    Host(HostArgs),
    /// Play in a host's run, or watch it
    #[command(after_help = "Example: stepgauge join 192.168.1.20 --code 123456")]
    Join(JoinArgs),
    /// Watch and tune your own game live, while its recorders stream to the link that this prints
    #[command(after_help = "Example: stepgauge listen --headless --out match.jsonl.gz")]
    Listen(ListenArgs),
    /// Put a bad link in front of any game, by forwarding its UDP and TCP
    #[command(after_help = "Example: stepgauge proxy 2343 2342 --link poor-4g --set link.up.rate=256kbit/s")]
    Proxy(ProxyArgs),
    /// Change the settings or the link of a paired run while it goes on
    #[command(after_help = "Example: stepgauge set 192.168.1.20 --code 123456 delay_ticks=5 link.loss=2%")]
    Set(SetArgs),
    /// Plot a capture in the app, compare several runs there, or run a profile on loopback
    #[command(after_help = "Example: stepgauge open run.jsonl.gz")]
    Open {
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
    },
    /// Print the summary of a capture
    #[command(after_help = "Example: stepgauge report run.jsonl.gz --html run.html")]
    Report(ReportArgs),
    /// List a capture's incidents, worst first: why the peers hitched, and which delay would have covered it
    #[command(after_help = "Example: stepgauge explain run.jsonl.gz --at 95s")]
    Explain {
        capture: PathBuf,
        /// Only the incidents within a second of this time, such as 95s or 2m14s
        #[arg(long, value_name = "TIME", value_parser = time)]
        at: Option<Span>,
    },
    /// Pack a capture, its HTML report, its smallest repro and a page of text into one zip for a ticket
    #[command(
        after_help = "Example: stepgauge bug-report run.jsonl.gz --out desync.zip --note \"after the boss fight\""
    )]
    BugReport {
        capture: PathBuf,
        /// The zip to write; replaces an existing file
        #[arg(long, value_name = "FILE.zip")]
        out: PathBuf,
        /// What you did and saw, for the page of text
        #[arg(long, value_name = "TEXT", value_parser = bounded_text::<10_000>)]
        note: Option<String>,
    },
    /// Make a timing profile from a capture: a small file to keep, compare and run again
    #[command(
        after_help = "Example: stepgauge profile run.jsonl.gz --out baseline.toml --notes \"build 412\""
    )]
    Profile(ProfileArgs),
    /// Judge runs against a baseline
    #[command(after_help = "Example: stepgauge compare baseline.toml run.jsonl.gz --fail-on-regression")]
    Compare(CompareArgs),
    /// Write a capture as CSV, as a trace for Perfetto, or as an HdrHistogram log
    #[command(after_help = "Example: stepgauge export run.jsonl.gz --format csv --series round_trip")]
    Export(ExportArgs),
    /// Read a log of frames or of a network: PresentMon, Android's dumpsys, Unreal, ping, irtt and others
    #[command(after_help = "Example: stepgauge import ping.txt --out office.toml")]
    Import(ImportArgs),
    /// Find the settings with the lowest command latency that are smooth and inside [budget]
    #[command(
        after_help = "Example: stepgauge tune run.jsonl.gz --intervals 30Hz,60Hz --set budget.packets_per_second=120"
    )]
    Tune(TuneArgs),
    /// Run a capture again from its commands, and find the first tick and field that differ
    #[command(after_help = "Example: stepgauge replay run.jsonl.gz")]
    Replay { capture: PathBuf },
    /// Find the smallest profile that still gives a capture's desync, jam or deadlock
    #[command(after_help = "Example: stepgauge shrink run.jsonl.gz --out repro.toml")]
    Shrink(ShrinkArgs),
    /// Find the first tick and field in which state logs from any game differ
    #[command(after_help = "Example: stepgauge diff host.csv guest.csv --ignore time")]
    Diff(DiffArgs),
    /// Merge the captures that a game recorded on several devices into one, on a common clock
    #[command(after_help = "Example: stepgauge merge host.jsonl.gz guest.jsonl.gz --out match.jsonl.gz")]
    Merge {
        #[arg(value_name = "CAPTURE", required = true, num_args = 2..)]
        captures: Vec<PathBuf>,
        /// The merged capture, gzipped if the name ends in .gz; replaces an existing file
        #[arg(long, value_name = "CAPTURE")]
        out: PathBuf,
    },
    /// Check that the game given with --game is deterministic, and name the first field that is not
    #[command(after_help = "Example: stepgauge self-test --game libgame.so")]
    SelfTest {
        /// How many ticks to run
        #[arg(long, value_name = "N", default_value_t = SELF_TEST_TICKS)]
        #[arg(value_parser = clap::value_parser!(u64).range(1..))]
        ticks: u64,
        /// The seed to start the game with
        #[arg(long, value_name = "N", default_value_t = 1)]
        seed: u64,
    },
    /// List the presets of --link
    #[command(after_help = "Example: stepgauge links --json")]
    Links,
    /// Measure what this device's timers and each pacer can do
    #[command(after_help = "Example: stepgauge probe --intervals 30Hz,60Hz")]
    Probe {
        /// The intervals to ask each pacer for [default: 20ms,60Hz]
        #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = interval)]
        intervals: Vec<Interval>,
    },
    /// List the built-in profiles, or print one
    #[command(after_help = "Example: stepgauge profiles wifi > mine.toml")]
    Profiles { name: Option<String> },
    /// Print the script that completes commands and flags in a shell
    #[command(
        after_help = "Example: stepgauge completions bash > ~/.local/share/bash-completion/completions/stepgauge"
    )]
    Completions { shell: clap_complete::Shell },
}
