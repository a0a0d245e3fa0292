//! Targets for the fuzzer, and for its quick seeded form in `cargo test`. None is in a release.
//!
//! Each gives bytes to a parser and what comes out to the code that trusts it. It says whether they were taken.

mod files;
mod network;
#[cfg(test)]
mod tests;

use crate::profile::Profile;

pub struct Target {
    pub name: &'static str,
    pub run: fn(&[u8]) -> bool,
    /// Inputs that it takes.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub const TARGETS: [Target; 5] = [
    Target { name: "datagrams", run: network::datagrams, seeds: network::datagram_seeds },
    Target { name: "pairing", run: network::pairing, seeds: network::pairing_seeds },
    Target { name: "captures", run: files::capture, seeds: files::capture_seeds },
    Target { name: "profiles", run: files::profile, seeds: files::profile_seeds },
    Target { name: "logs", run: files::log, seeds: files::log_seeds },
];

/// Short runs that have every kind of event between them.
fn short_runs() -> [Profile; 3] {
    let peers = "peer = [{ commands_at = [0, 1], work = '1ms' }, { commands_at = [1], start = '130ms', pacer = 'vsync' }";
    let set = "{ at = '50ms', kind = 'set', settings = { delay_ticks = 2, interval = '70ms' }, link = { loss = '9%' } }";
    let freeze = "{ at = '200ms', kind = 'freeze', for = '150ms', peer = 'b' }";
    [
        format!("settings = {{ interval = '100ms', delay_ticks = 1, check_ticks = 2, history_ticks = 2 }}\n{peers}]\nfault = [{{ kind = 'extra-draw', tick = 3 }}]"),
        format!("settings = {{ interval = '100ms', delay_ticks = 1, history_ticks = 1, protocol = 'classic', check_ticks = 1 }}\n{peers}]\nevent = [{set}]"),
        format!("settings = {{ interval = '100ms', delay_ticks = 1, history_ticks = 1 }}\n{peers}, {{}}]\nevent = [{set}, {freeze}, {{ at = '400ms', kind = 'disconnect', peer = 'c' }}]"),
    ]
    .map(|keys| Profile::from_toml(&format!("duration = '800ms'\nlink.delay = '20ms'\n{keys}")).expect("it is valid"))
}
