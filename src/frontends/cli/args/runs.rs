//! The flags of the commands that start a run or change one.

use super::values::{device, requirement, time};
use crate::model::units::Span;
use crate::run::live::{DEFAULT_LISTEN_PORT, DEFAULT_PORT};
use crate::tools::compare::Requirement;
use clap::Args;
use std::path::PathBuf;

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
pub struct ProxyArgs {
    /// The address that the game's clients connect to; a port alone is on loopback, and 0.0.0.0:PORT lets other devices in
    pub listen: String,
    /// The address of the game's server; a port alone is on loopback
    pub target: String,
    /// A profile, capture or log whose links and events the clients get [default: no added impairment]
    pub profile: Option<PathBuf>,
    /// Use a preset (see `stepgauge links`) or the link of a log, run or profile; repeatable
    #[arg(long, value_name = "NAME|FILE")]
    pub link: Vec<String>,
    /// Set a key of the link, such as link.delay=40ms or link.up.loss=2%; repeatable
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Stop after this long, such as 30s [default: at Ctrl-C]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    pub duration: Option<String>,
    /// Seeds the link model
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    pub seed: Option<String>,
    /// Forget a UDP client after this long without a datagram [default: 60s]
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub idle: Option<Span>,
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
