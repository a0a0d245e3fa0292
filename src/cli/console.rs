//! The terminal: results on stdout; progress, notes and errors on stderr; and Ctrl-C.

use super::{Outcome, Result};
use crate::analysis::Summary;
use crate::report::terminal;
use crate::units::text::printable;
use serde::Serialize;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

static INTERRUPTS: AtomicU32 = AtomicU32::new(0);

/// From now on Ctrl-C and a request to terminate are counted, not obeyed. The third ends the process.
pub fn catch_interrupts() {
    // If this fails they keep their usual meaning, and the capture is torn but readable.
    let _ = ctrlc::set_handler(|| {
        if INTERRUPTS.fetch_add(1, Ordering::Relaxed) >= 2 {
            std::process::exit(Outcome::Failed as i32);
        }
    });
}

pub fn interrupts() -> u32 {
    INTERRUPTS.load(Ordering::Relaxed)
}

/// A reader that has seen enough, such as `head`, is no error.
pub fn unless_closed(written: io::Result<()>) -> Result<()> {
    match written {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write to stdout: {cause}").into())
        }
        _ => Ok(()),
    }
}

pub struct Console {
    pub json: bool,
    pub is_terminal: bool,
    /// The width of the status line that is on the screen.
    status_width: usize,
    last_status: Instant,
}

impl Console {
    pub fn new(json: bool) -> Self {
        Self { json, is_terminal: io::stderr().is_terminal(), status_width: 0, last_status: Instant::now() }
    }

    fn clear_status(&mut self) {
        if self.status_width > 0 {
            let _ = write!(io::stderr(), "\r{:1$}\r", "", std::mem::take(&mut self.status_width));
        }
    }

    pub fn note(&mut self, text: &str) {
        self.clear_status();
        let _ = writeln!(io::stderr(), "{text}");
    }

    pub fn warn(&mut self, warnings: &[String]) {
        warnings.iter().for_each(|warning| self.note(&format!("warning: {}", printable(warning))));
    }

    /// On a terminal, one line that is redrawn. In a log, a new line now and then.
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

    /// With a bar, if the `share` done is known.
    pub fn progress(&mut self, share: Option<f64>, words: impl FnOnce() -> String) {
        let bar = |share: f64| format!("[{:<30}] ", "#".repeat((share * 30.0) as usize));
        self.status(|| share.map(bar).unwrap_or_default() + &words());
    }

    /// Does `work` on another thread, with a progress bar. `watch` gives the share done and a few words, and is
    /// the place to heed Ctrl-C.
    pub fn while_working<T: Send>(
        &mut self,
        work: impl FnOnce() -> T + Send,
        watch: impl Fn() -> (f64, String),
    ) -> T {
        catch_interrupts();
        std::thread::scope(|scope| {
            let (worker, mut most) = (scope.spawn(work), 0.0_f64);
            while !worker.is_finished() {
                std::thread::sleep(Duration::from_millis(10));
                let (share, words) = watch();
                most = most.max(share.min(1.0));
                self.progress(Some(most), || words);
            }
            worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    pub fn print(&mut self, text: &str) -> Result<()> {
        self.clear_status();
        unless_closed(writeln!(io::stdout(), "{text}"))
    }

    pub fn print_json(&mut self, document: &impl Serialize) -> Result<()> {
        self.print(&serde_json::to_string_pretty(document)?)
    }

    /// Prints it, and says whether it holds a finding.
    pub fn summary(&mut self, summary: &Summary) -> Result<Outcome> {
        if self.json {
            self.print_json(summary)?
        } else {
            self.print(&terminal::summary(summary))?
        }
        Ok(if summary.has_finding() { Outcome::Finding } else { Outcome::Well })
    }
}
