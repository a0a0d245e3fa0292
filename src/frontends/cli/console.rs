//! Terminal output and Ctrl-C. Results go to stdout, while progress, notes and errors go to stderr.

use super::outcome::{Outcome, Result};
use crate::model::units::text::printable;
use crate::platform::{self, log};
use serde::Serialize;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::{Duration, Instant};

/// The exit status that shells use for a process ended by Ctrl-C.
const INTERRUPTED_STATUS: i32 = 130;

/// The number of interrupts received since `catch_interrupts` was first called.
static INTERRUPTS: AtomicU32 = AtomicU32::new(0);
/// Whether an interrupt is counted for the command to handle, instead of ending the process at once.
static IS_CATCHING: AtomicBool = AtomicBool::new(false);

/// Installs the handler for Ctrl-C and termination requests, which removes half-written files before the process exits.
pub fn handle_interrupts() {
    let on_interrupt = || {
        if !IS_CATCHING.load(Ordering::Relaxed) {
            platform::exit_without_drafts(INTERRUPTED_STATUS);
        }
        if INTERRUPTS.fetch_add(1, Ordering::Relaxed) >= 2 {
            platform::exit_without_drafts(Outcome::Failed as i32);
        }
    };
    // If the handler cannot be set, signals keep their default action, which leaves a truncated but readable capture.
    platform::keeping_hangups_ignored(|| {
        let _ = ctrlc::set_handler(on_interrupt);
    });
}

/// Makes later interrupts increase a counter, so that the command can poll `interrupts` and stop cleanly. The third
/// interrupt still ends the process.
pub fn catch_interrupts() {
    IS_CATCHING.store(true, Ordering::Relaxed);
}

pub fn interrupts() -> u32 {
    INTERRUPTS.load(Ordering::Relaxed)
}

/// Turns the result of a write to stdout into a command's result. A broken pipe is not an error, because a reader such
/// as `head` may close it early.
pub fn unless_closed(written: io::Result<()>) -> Result<()> {
    match written {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write to stdout: {cause}").into())
        }
        _ => Ok(()),
    }
}

/// Writes a command's results and messages, and keeps them from colliding with the status line.
pub struct Console {
    /// Whether `--json` was given.
    pub json: bool,
    /// Whether stderr is a terminal, on which the status line can be redrawn.
    pub is_terminal: bool,
    /// The width of the status line that is on the screen.
    status_width: usize,
    last_status: Instant,
    /// How long to wait before the next progress line when stderr is not a terminal.
    progress_wait: Duration,
}

impl Console {
    pub fn new(json: bool) -> Self {
        Self {
            json,
            is_terminal: io::stderr().is_terminal(),
            status_width: 0,
            last_status: Instant::now(),
            progress_wait: Duration::from_secs(2),
        }
    }

    /// Sends the log to stderr. An invalid `RUST_LOG` only causes a warning, since it may be meant for another program.
    pub fn start_log(&mut self, verbosity: u8) {
        let asked = std::env::var("RUST_LOG").ok().filter(|text| !text.is_empty());
        let filter = match asked.map(|text| log::parse_filter(&text)) {
            Some(Ok(filter)) => filter,
            Some(Err(problem)) => {
                self.warn(&[problem.to_string()]);
                log::terminal_filter(verbosity)
            }
            None => log::terminal_filter(verbosity),
        };
        // On a terminal, a line of the log takes the place of the status line.
        let start = if self.is_terminal { "\r" } else { "" };
        log::start(filter, move |_, line| {
            let _ = writeln!(io::stderr(), "{start}{line}");
        });
    }

    fn clear_status(&mut self) {
        if self.status_width > 0 {
            let _ = write!(io::stderr(), "\r{:1$}\r", "", std::mem::take(&mut self.status_width));
        }
    }

    /// Prints a line on stderr.
    pub fn note(&mut self, text: &str) {
        self.clear_status();
        let _ = writeln!(io::stderr(), "{text}");
    }

    pub fn warn(&mut self, warnings: &[String]) {
        for warning in warnings {
            self.note(&format!("warning: {}", printable(warning)));
        }
    }

    /// Shows a status line, at a limited rate. On a terminal the line is redrawn in place; otherwise a new line is
    /// printed at most every 2 s.
    pub fn status(&mut self, line: impl FnOnce() -> String) {
        if self.last_status.elapsed() < Duration::from_millis(if self.is_terminal { 500 } else { 2_000 }) {
            return;
        }
        self.last_status = Instant::now();
        if self.is_terminal {
            let line: String = line().chars().take(79).collect();
            let _ = write!(io::stderr(), "\r{line:0$}", self.status_width);
            self.status_width = self.status_width.max(line.chars().count());
        } else {
            self.note(&line());
        }
    }

    /// Shows the progress message that `words` returns. If `share` gives the fraction of the work that is done, from 0
    /// to 1, a bar is shown too. When stderr is not a terminal the wait between lines doubles each time, to keep logs
    /// short.
    pub fn progress(&mut self, share: Option<f64>, words: impl FnOnce() -> String) {
        if !self.is_terminal {
            if self.last_status.elapsed() < self.progress_wait {
                return;
            }
            self.progress_wait = (self.progress_wait * 2).min(Duration::from_secs(600));
        }
        let bar = |share: f64| format!("[{:<30}] ", "#".repeat((share * 30.0) as usize));
        self.status(|| share.map(bar).unwrap_or_default() + &words());
    }

    /// Runs `work` on another thread while showing a progress bar. `watch` is polled for the share done and a short
    /// message, and should also cancel the work after Ctrl-C.
    pub fn while_working<T: Send>(
        &mut self,
        work: impl FnOnce() -> T + Send,
        watch: impl Fn() -> (f64, String),
    ) -> T {
        catch_interrupts();
        std::thread::scope(|scope| {
            let worker = scope.spawn(work);
            // The estimate can fall, but the bar never moves back.
            let mut furthest = 0.0_f64;
            while !worker.is_finished() {
                std::thread::sleep(Duration::from_millis(10));
                let (share, words) = watch();
                furthest = furthest.max(share.min(1.0));
                self.progress(Some(furthest), || words);
            }
            worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// Prints a result on stdout, followed by a newline.
    pub fn print(&mut self, text: &str) -> Result<()> {
        self.clear_status();
        unless_closed(writeln!(io::stdout(), "{text}"))
    }

    /// Prints a command's result: `document` as JSON under `--json`, and otherwise the string that `text` returns.
    pub fn print_result(&mut self, document: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        if self.json { self.print_json(document) } else { self.print(&text()) }
    }

    /// Prints `document` on stdout as it is serialised. The summary of a run with many segments can be hundreds of
    /// megabytes, which is too much to build in memory first.
    pub fn print_json(&mut self, document: &impl Serialize) -> Result<()> {
        self.clear_status();
        let mut out = io::BufWriter::new(io::stdout().lock());
        let written = serde_json::to_writer_pretty(&mut out, document).map_err(io::Error::from);
        unless_closed(written.and_then(|()| writeln!(out)).and_then(|()| out.flush()))
    }
}
