//! Sorts the lines of a log into the calls of ping that wrote them. Calls may follow each other, or run at once.

use super::call::Call;
use super::line::{Answer, Line, Probe, Totals};
use crate::tools::import::log::Format;
use std::collections::HashMap;

/// The calls in a log, as far as it has been read.
pub(super) struct Transcript {
    pub(super) calls: Vec<Call>,
    /// The index of the call that the last line belonged to.
    current: usize,
    /// The index of the latest call to each name and address.
    latest: HashMap<String, usize>,
}

impl Transcript {
    pub(super) fn new() -> Self {
        Self { calls: vec![Call::default()], current: 0, latest: HashMap::new() }
    }

    pub(super) fn current(&mut self) -> &mut Call {
        &mut self.calls[self.current]
    }

    fn begin(&mut self, call: Call) {
        self.current = self.calls.len();
        for key in call.name.iter().chain(&call.address) {
            self.latest.insert(key.clone(), self.current);
        }
        self.calls.push(call);
    }

    fn begin_for(&mut self, host: Option<String>) {
        self.begin(Call::new(None, host));
    }

    /// Returns the index of the call to `host` that has not ended, if there is one.
    fn open_call(&self, host: &str) -> Option<usize> {
        self.latest.get(host).copied().filter(|&index| self.calls[index].totals.is_none())
    }

    /// Goes to fping's call to `host`, and begins one if the last has ended.
    fn go_to(&mut self, host: String) {
        match self.open_call(&host) {
            Some(index) => self.current = index,
            None => self.begin_for(Some(host)),
        }
    }

    fn add_probe(&mut self, probe: &Probe, stamp: Option<f64>) {
        if let Some(host) = &probe.host {
            let call = &self.calls[self.current];
            // After an opening line, a reply from elsewhere still answers that call, as under a broadcast.
            let is_of_this_call = call.address.as_ref() == Some(host)
                || (call.has_banner && call.totals.is_none())
                || matches!(probe.answer, Answer::Duplicate(_));
            if let Some(index) = self.open_call(host) {
                self.current = index;
            } else if call.host().is_none() {
                self.current().address = Some(host.clone());
                self.latest.insert(host.clone(), self.current);
            } else if !is_of_this_call {
                self.begin_for(Some(host.clone()));
            }
        }
        if self.current().is_over_before(probe) {
            let (name, address) = (self.current().name.clone(), self.current().address.clone());
            self.begin(Call::new(name, address));
        }
        self.current().add(probe, stamp);
    }

    fn add_totals(&mut self, host: Option<String>, totals: Totals, format: Format) {
        // Windows prints a line for every probe, so an opening line right above its totals was really their heading.
        if totals.counts_errors
            && self.current().is_empty()
            && self.current > 1
            && self.calls[self.current - 1].totals.is_none()
        {
            self.current().has_banner = false;
            self.current -= 1;
        }
        let has_ended = self.current().totals.is_some() && !totals.counts_errors;
        match host {
            Some(host) if format == Format::Fping || has_ended || self.open_call(&host).is_some() => {
                self.go_to(host)
            }
            None if has_ended => self.begin_for(None),
            host => {
                let call = self.current();
                call.name = call.name.take().or(host);
            }
        }
        self.current().totals = Some(totals);
    }

    /// Adds a line that the program `format` wrote. `stamp` is the time at which it was printed, in seconds.
    pub(super) fn add(&mut self, line: Line, format: Format, stamp: Option<f64>) {
        match line {
            Line::Banner { name, address } => self.begin(Call::with_banner(name, address)),
            Line::Heading(words) => {
                if let Some(index) = words.iter().find_map(|word| self.open_call(word)) {
                    self.current = index;
                }
            }
            Line::Probe(probe) => self.add_probe(&probe, stamp),
            Line::Totals(host, totals) => self.add_totals(host, totals, format),
            Line::List(host, round_trips) => {
                self.go_to(host);
                self.current().end_with_list(round_trips);
            }
            Line::Longest(ms) => self.current().longest_ms = Some(ms),
            Line::Other => self.current().add_other_line(),
            Line::Nothing => {}
        }
    }
}
