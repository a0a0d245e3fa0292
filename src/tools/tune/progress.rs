//! Reports the progress of a tuning search, and lets it be cancelled.

use crate::model::settings::Settings;
use crate::platform::lock;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// The error of a step that did not finish because the search was cancelled.
#[derive(Debug)]
pub struct Cancelled;

/// The counters and the cancel flag of a search, shared between its threads and the front end.
#[derive(Default)]
pub struct Progress {
    runs: AtomicU64,
    /// The estimated number of runs in the whole search.
    expected: AtomicU64,
    work: AtomicU64,
    cancelled: AtomicBool,
    best_so_far: Mutex<Option<Settings>>,
}

impl Progress {
    /// Returns how many simulated runs have been started.
    pub fn runs(&self) -> u64 {
        self.runs.load(Relaxed)
    }

    /// Estimates how much of the search is done, from 0 to 0.99.
    pub fn share(&self) -> f64 {
        (self.runs() as f64 / self.expected.load(Relaxed).max(1) as f64).min(0.99)
    }

    /// The best settings that have been smooth so far, which have not had their final check.
    pub fn best_so_far(&self) -> Option<Settings> {
        *lock(&self.best_so_far)
    }

    pub(super) fn set_best_so_far(&self, settings: Option<Settings>) {
        *lock(&self.best_so_far) = settings;
    }

    /// Asks the search to stop and return the best result that it has so far.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    /// Sets the estimate of how many runs are still to come.
    pub(super) fn expect_more(&self, runs: usize) {
        self.expected.store(self.runs() + runs as u64, Relaxed);
    }

    /// Starts a new count of work, since each search has a budget of its own.
    pub(super) fn begin_search(&self) {
        self.work.store(0, Relaxed);
    }

    pub(super) fn count_run(&self, work: u64) {
        self.runs.fetch_add(1, Relaxed);
        self.work.fetch_add(work, Relaxed);
    }

    /// Returns how much has been simulated so far, in ticks on one joiner's link, the unit that [`super::work`]
    /// defines.
    pub(super) fn work(&self) -> u64 {
        self.work.load(Relaxed)
    }
}
