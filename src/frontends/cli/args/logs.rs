//! The flags of the commands that read other programs' logs: `diff` and `import`.

use super::values::bounded_text;
use clap::Args;
use std::path::PathBuf;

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
