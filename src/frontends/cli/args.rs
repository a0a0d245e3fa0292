//! The commands and flags of the program. Users' scripts rely on these names, and the doc comments on commands and
//! flags are the `--help` text.

use crate::analysis::FindingKind;
use crate::game::SELF_TEST_TICKS;
use crate::model::settings::{INTERVAL, Named, Protocol, Transport};
use crate::model::units::{Interval, Share, Span, text};
use crate::run::live::{DEFAULT_LISTEN_PORT, DEFAULT_PORT};
use crate::tools::compare::Requirement;
use clap::{Args, Parser, Subcommand, ValueEnum};
use std::path::PathBuf;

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

Exit status: 0 all is well, 1 a finding such as a desync, 2 it could not do the job."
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
    /// Run a profile in virtual time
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
    /// Read a PresentMon, CapFrameX, MangoHud or ping log, or a Mahimahi trace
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
    /// Find the first tick and field in which two state logs from any game differ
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

#[derive(Args)]
pub struct RunArgs {
    /// A TOML file, or the name of a built-in profile [default: two peers and no added impairment]
    pub profile: Option<PathBuf>,
    #[command(flatten)]
    pub setup: SetupArgs,
    /// Write a capture, gzipped if the name ends in .gz; replaces an existing file
    #[arg(long, value_name = "CAPTURE")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub soak: SoakArgs,
    #[command(flatten)]
    pub sweep: SweepArgs,
    #[command(flatten)]
    pub require: RequireArgs,
}

#[derive(Args, Default)]
pub struct ReportArgs {
    pub capture: PathBuf,
    /// Also write it, with its plots, as one HTML file
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Give the figures of a range that begins at this time, such as 90s [default: the end of the warm-up]
    #[arg(long, value_name = "TIME", value_parser = time, conflicts_with = "require")]
    pub from: Option<Span>,
    /// Give the figures of a range that ends before this time [default: the end of the run]
    #[arg(long, value_name = "TIME", value_parser = time, conflicts_with = "require")]
    pub to: Option<Span>,
    #[command(flatten)]
    pub require: RequireArgs,
}

#[derive(Args)]
pub struct SweepArgs {
    /// Try each value in turn, as one segment each, such as delay_ticks=2,4,6
    #[arg(long, value_name = "KEY=V1,V2,...", requires = "each")]
    pub sweep: Option<String>,
    /// How long each value of --sweep lasts
    #[arg(long, value_name = "TIME", value_parser = time, requires = "sweep")]
    pub each: Option<Span>,
}

#[derive(Args)]
pub struct ListenArgs {
    /// The address and TCP port; port 0 takes any that is free
    #[arg(long, value_name = "ADDR", default_value_t = format!("0.0.0.0:{DEFAULT_LISTEN_PORT}"))]
    pub listen: String,
    /// The secret in the link [default: random; the app keeps its own from one start to the next]
    #[arg(long, value_name = "TEXT")]
    pub token: Option<String>,
    /// Give up if no game has begun to play within this time [default: never]
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub wait: Option<Span>,
    /// Run in the terminal, and exit after one match
    #[arg(long)]
    pub headless: bool,
    /// Write a capture of all players, gzipped if the name ends in .gz; replaces an existing file
    #[arg(long, value_name = "CAPTURE")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub sweep: SweepArgs,
    #[command(flatten)]
    pub require: RequireArgs,
    /// A limit for --require budget, such as budget.command_latency=100ms; repeatable
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
}

#[derive(Args)]
pub struct SetArgs {
    /// The host's address, with a port unless it is 7411, or the link in its QR code
    #[arg(value_name = "ADDR")]
    pub address: String,
    /// The six digits that the host shows
    #[arg(long, value_name = "DIGITS")]
    pub code: Option<String>,
    /// A setting or a key of the link, such as delay_ticks=5, interval=30Hz or link.loss=2%
    #[arg(value_name = "KEY=VALUE", required = true)]
    pub changes: Vec<String>,
}

#[derive(Args, Default)]
pub struct RequireArgs {
    /// Exit 1 unless the run is smooth (smooth), within the profile's [budget] (budget), or both (smooth,budget)
    #[arg(long, value_name = "WHAT", value_delimiter = ',', value_parser = requirement)]
    pub require: Vec<Requirement>,
}

#[derive(Args)]
#[group(conflicts_with = "out", multiple = true)]
pub struct SoakArgs {
    /// Play this many matches on consecutive seeds, and print the totals
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub matches: Option<u64>,
    /// Stop after the first match with a desync; without --matches, go on until there is one
    #[arg(long)]
    pub until_desync: bool,
    /// Save the captures of failed matches in this folder
    #[arg(long, value_name = "DIR")]
    pub out_dir: Option<PathBuf>,
}

/// The flags that modify a profile before it is run.
#[derive(Args)]
pub struct SetupArgs {
    /// How long to run, such as 30s
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    pub duration: Option<String>,
    /// Seeds the link model, the commands and the game
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    pub seed: Option<String>,
    /// Set any profile key, such as settings.delay_ticks=4 or peer.b.work=8ms; repeatable
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Replace the profile's link with a preset (see `stepgauge links`) or the link of a log, run or profile;
    /// repeatable
    #[arg(long, value_name = "NAME|FILE")]
    pub link: Vec<String>,
    /// Give a simulated peer the frame times from a log, or a device's timing from a live run; repeatable
    #[arg(long, value_name = "PEER=FILE", value_parser = device)]
    pub device: Vec<(String, PathBuf)>,
}

#[derive(Args)]
pub struct HostArgs {
    #[command(flatten)]
    pub run: RunArgs,
    /// The address and port for TCP and UDP; port 0 takes any that is free
    #[arg(long, value_name = "ADDR", default_value_t = format!("0.0.0.0:{DEFAULT_PORT}"))]
    pub listen: String,
    /// The six digits that joiners need [default: random]
    #[arg(long, value_name = "DIGITS")]
    pub code: Option<String>,
    /// Give up if the peers have not all joined within this time [default: never]
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub wait: Option<Span>,
    /// Run in the terminal, without opening a window
    #[arg(long)]
    pub headless: bool,
}

#[derive(Args)]
pub struct JoinArgs {
    /// The host's address, with a port unless it is 7411, or the link in its QR code
    #[arg(value_name = "ADDR")]
    pub address: String,
    /// The six digits that the host shows
    #[arg(long, value_name = "DIGITS")]
    pub code: Option<String>,
    /// Which [[peer]] of the host's profile to play as [default: the first that is free]
    #[arg(long = "as", value_name = "NAME", conflicts_with = "watch")]
    pub name: Option<String>,
    /// Keep trying for this long if the host does not answer
    #[arg(long, value_name = "TIME", value_parser = time, default_value = "5s")]
    pub retry: Span,
    /// Plot and tune the run without playing in it
    #[arg(long)]
    pub watch: bool,
    /// Run in the terminal, without opening a window
    #[arg(long)]
    pub headless: bool,
    /// Write a capture of all peers, gzipped if the name ends in .gz; replaces an existing file
    #[arg(long, value_name = "CAPTURE")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub soak: SoakArgs,
}

#[derive(Args)]
pub struct ShrinkArgs {
    /// A capture, or a profile to simulate first
    pub capture: PathBuf,
    /// Write to this file instead of stdout
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// The finding to reproduce: desync, jam or deadlock [default: the desync, or else the first finding]
    #[arg(long, value_name = "KIND", value_parser = finding)]
    pub kind: Option<FindingKind>,
}

#[derive(Args)]
pub struct DiffArgs {
    /// CSV or JSON Lines with a tick or frame field, or a capture
    pub a: PathBuf,
    /// The log to compare with A; leave it out to compare the peers of one capture
    pub b: Option<PathBuf>,
    /// Ignore this field and any nested in it, such as a time stamp; repeatable
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    pub ignore: Vec<String>,
}

#[derive(Args)]
pub struct ProfileArgs {
    pub capture: PathBuf,
    /// Write to this file instead of stdout
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Use only this segment (a part of the run between changes of settings), counted from 1
    #[arg(long, value_name = "N")]
    pub segment: Option<usize>,
    /// The timing profile's name [default: the run's name]
    #[arg(long, value_name = "TEXT", value_parser = bounded_text::<200>)]
    pub name: Option<String>,
    /// Free text to store in the timing profile, such as the game's build
    #[arg(long, alias = "note", value_name = "TEXT", value_parser = bounded_text::<10_000>)]
    pub notes: Option<String>,
}

#[derive(Args)]
pub struct CompareArgs {
    /// The baseline: a capture, a timing profile, a log, or a folder of several runs
    #[arg(value_name = "A")]
    pub baseline: PathBuf,
    /// The runs to judge against the baseline, in any form that A accepts
    #[arg(value_name = "B", required = true)]
    pub candidates: Vec<PathBuf>,
    /// Also write the comparison, with plots, as one HTML file
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Also list the metrics that did not change
    #[arg(long)]
    pub all: bool,
    /// Exit 1 on a regression, and 2 if there can be no verdict
    #[arg(long)]
    pub fail_on_regression: bool,
    /// Only this segment of each run, counted from 1
    #[arg(long, value_name = "N")]
    pub segment: Option<usize>,
    /// How much worse a metric may be, such as command_latency_ms.p99=10%; overrides [tolerance]; repeatable
    #[arg(long, value_name = "METRIC=SHARE", value_parser = tolerance)]
    pub tolerance: Vec<(String, Share)>,
}

#[derive(Args)]
pub struct ExportArgs {
    pub capture: PathBuf,
    #[arg(long, value_enum, default_value_t = Format::Csv)]
    pub format: Format,
    /// ticks, commands, hitches, stalls, frame_interval, tick_interval, drift, adjustment, round_trip, one_way,
    /// command_round_trip, command_latency, buffered, rollback (its depth) or rollback_work; for hlog also all
    /// [default: ticks; for hlog, frame_interval]
    #[arg(long, value_name = "NAME")]
    pub series: Option<String>,
    /// Export only this peer
    #[arg(long, value_name = "NAME")]
    pub peer: Option<String>,
    /// Write to this file instead of stdout
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Csv,
    /// Chrome's Trace Event JSON, which Perfetto opens
    Trace,
    /// An HdrHistogram interval log
    Hlog,
}

#[derive(Args)]
pub struct TuneArgs {
    /// A capture, a timing profile, a log, a profile, or the name of a built-in one
    #[arg(value_name = "PROFILE|CAPTURE")]
    pub input: PathBuf,
    /// The intervals to try [default: the profile's, 60Hz, 30Hz, and those that its displays can pace evenly]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = interval)]
    pub intervals: Vec<Interval>,
    /// Also tune for each of these protocols, such as strict,server,rollback, and set the results side by side
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = protocol)]
    pub protocols: Vec<Protocol>,
    /// Also tune for each of these transports, such as udp,kcp,tcp, and set the results side by side
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = transport)]
    pub transports: Vec<Transport>,
    /// Only this segment of the run, counted from 1
    #[arg(long, value_name = "N")]
    pub segment: Option<usize>,
    #[command(flatten)]
    pub setup: SetupArgs,
    /// Write the profile with the recommended settings or, if FILE ends in .json, a population's table of settings by ping
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Also write the result, with a plot of hitches against latency, as one HTML file
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
}

#[derive(Args)]
pub struct ImportArgs {
    pub file: PathBuf,
    /// Also write it as a timing profile, for `compare` and `sim`
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Which frames to read: a process's name or id, ID:SWAPCHAIN, or a CapFrameX run's number [default: the stream
    /// with the most frames]
    #[arg(long, alias = "process", value_name = "WHICH")]
    pub stream: Option<String>,
    /// The peer name to give the log's figures, since `compare` matches peers by name [default: a]
    #[arg(long = "as", value_name = "NAME", value_parser = bounded_text::<64>)]
    pub name: Option<String>,
}

/// Parses a text argument, which must have from 1 to `MAX_CHARS` characters once it is trimmed.
fn bounded_text<const MAX_CHARS: usize>(text: &str) -> Result<String, String> {
    let fits = (1..=MAX_CHARS).contains(&text.trim().chars().count());
    fits.then(|| text.trim().into()).ok_or(format!("give a text of 1 to {MAX_CHARS} characters"))
}

fn finding(text: &str) -> Result<FindingKind, String> {
    FindingKind::ALL
        .iter()
        .copied()
        .find(|kind| kind.name() == text)
        .ok_or("give desync, jam or deadlock".into())
}

fn protocol(text: &str) -> Result<Protocol, String> {
    Protocol::from_name(&text.trim().to_lowercase())
        .ok_or("give strict, server, rollback or classic, with commas between them".into())
}

fn transport(text: &str) -> Result<Transport, String> {
    Transport::from_name(&text.trim().to_lowercase())
        .ok_or("give udp, kcp or tcp, with commas between them".into())
}

fn requirement(text: &str) -> Result<Requirement, String> {
    let named = Requirement::ALL.iter().find(|requirement| requirement.name() == text.trim());
    named.copied().ok_or("give smooth, budget, or smooth,budget".into())
}

fn device(text: &str) -> Result<(String, PathBuf), String> {
    text.split_once('=')
        .map(|(peer, file)| (peer.into(), file.into()))
        .ok_or("write it like b=frames.csv".into())
}

fn tolerance(input: &str) -> Result<(String, Share), String> {
    let (metric, share) = input.split_once('=').ok_or("write it like command_latency_ms.p99=10%")?;
    Ok((
        metric.trim().into(),
        text::share(share).map_err(|problem| format!("the share {problem}; give one such as 10%"))?,
    ))
}

fn interval(input: &str) -> Result<Interval, String> {
    let (least, most) = INTERVAL.into_inner();
    text::parse_interval(input)
        .map_err(|problem| problem.to_string())
        .and_then(|interval| {
            if INTERVAL.contains(&interval.span()) { Ok(interval) } else { Err("is out of range".into()) }
        })
        .map_err(|problem| {
            format!("it {problem}; give a time from {least} to {most}, or a rate such as 60Hz")
        })
}

fn time(input: &str) -> Result<Span, String> {
    text::parse_span(input)
        .map_err(|problem| problem.to_string())
        .and_then(|span| if span < Span::ZERO { Err("is below zero".into()) } else { Ok(span) })
        .map_err(|problem| format!("it {problem}; give a time such as 30s"))
}
