//! The command line. Scripts rely on every name here.

use crate::live::DEFAULT_PORT;
use crate::settings::INTERVAL;
use crate::units::{Interval, Span, text};
use clap::{Args, Parser, Subcommand, ValueEnum};
use std::path::PathBuf;

/// Measures and tunes the timing of lockstep games on paired devices.
///
/// With no command it opens the app, with two peers playing on loopback.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 all is well, 1 a finding such as a desync, 2 it could not do the job."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Print one JSON document on stdout, and open no window (not for open and export)
    #[arg(long, global = true)]
    pub json: bool,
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
    /// Open a capture in the app, or run a profile there on loopback
    Open { file: PathBuf },
    /// Print the summary of a capture
    Report { capture: PathBuf },
    /// Write one series of a capture
    Export(ExportArgs),
    /// Measure what this device's timers and each pacer can do
    Probe {
        /// The intervals to ask each pacer for [default: 20ms,60Hz]
        #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = interval)]
        intervals: Vec<Interval>,
    },
    /// List the built-in profiles, or print one
    Profiles { name: Option<String> },
}

#[derive(Args)]
pub struct RunArgs {
    /// A TOML file, or the name of a built-in profile [default: two peers and nothing added]
    pub profile: Option<PathBuf>,
    /// How long to run, such as 30s
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    pub duration: Option<String>,
    /// Seeds the link model, the commands and the game
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    pub seed: Option<String>,
    /// Set any profile key, such as settings.delay_ticks=4 or peer.b.work=8ms; repeatable
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Write a capture, gzipped if the name ends in .gz; replaces an existing file
    #[arg(long, value_name = "CAPTURE")]
    pub out: Option<PathBuf>,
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
    /// Give up if the peers have not all joined by then [default: never]
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub wait: Option<Span>,
    /// Stay in the terminal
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
    /// Which [[peer]] of the host's profile to be [default: the first that is free]
    #[arg(long = "as", value_name = "NAME", conflicts_with = "watch")]
    pub name: Option<String>,
    /// Keep trying for this long if the host does not answer
    #[arg(long, value_name = "TIME", value_parser = time, default_value = "5s")]
    pub retry: Span,
    /// Plot and tune the run without playing in it
    #[arg(long)]
    pub watch: bool,
    /// Stay in the terminal
    #[arg(long)]
    pub headless: bool,
    /// Write a capture of all peers, gzipped if the name ends in .gz; replaces an existing file
    #[arg(long, value_name = "CAPTURE")]
    pub out: Option<PathBuf>,
}

#[derive(Args)]
pub struct ExportArgs {
    pub capture: PathBuf,
    #[arg(long, value_enum, default_value_t = Format::Csv)]
    pub format: Format,
    #[arg(long, value_enum, default_value_t = Series::Ticks)]
    pub series: Series,
    /// Write here, and not to stdout
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Csv,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Series {
    /// peer,tick,time_ns
    Ticks,
    /// peer,issuer,issued_tick,ran_tick
    Commands,
}

fn interval(spelt: &str) -> Result<Interval, String> {
    let (least, most) = INTERVAL.into_inner();
    text::interval(spelt)
        .and_then(|interval| {
            if INTERVAL.contains(&interval.span()) { Ok(interval) } else { Err("is out of range".into()) }
        })
        .map_err(|problem| {
            format!("it {problem}; give a time from {least} to {most}, or a rate such as 60Hz")
        })
}

fn time(spelt: &str) -> Result<Span, String> {
    text::span(spelt)
        .and_then(|span| if span < Span::ZERO { Err("is below zero".into()) } else { Ok(span) })
        .map_err(|problem| format!("it {problem}; give a time such as 30s"))
}
