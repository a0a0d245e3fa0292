//! The flags of the commands that work on a capture after the run.

use super::runs::{RequireArgs, SetupArgs};
use super::values::{bounded_text, finding, interval, protocol, time, tolerance, transport};
use crate::analysis::FindingKind;
use crate::model::settings::{Protocol, Transport};
use crate::model::units::{Interval, Share, Span};
use clap::{Args, ValueEnum};
use std::path::PathBuf;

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
