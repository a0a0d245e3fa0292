//! A timing profile and a log in words.

use super::{figure, terminal};
use crate::import::Log;
use crate::link::Recorded;
use crate::profile::Profile;
use crate::results::TimingProfile;
use crate::trace::Trace;
use crate::units::{HOST, text::printable};

/// "p50 12.00 ms, p99 30.00 ms, max 41.00 ms".
fn spread(trace: &Trace) -> Option<String> {
    let at = |percent: usize| trace.percentile(percent).map(|value| figure::ms(Some(value.as_ms())));
    Some(format!("p50 {}, p99 {}, max {}", at(50)?, at(99)?, at(100)?))
}

fn direction(way: &Recorded) -> String {
    let delays = way.delays.iter().map(|delays| {
        let fates: Vec<_> = delays.values().collect();
        let longest = fates.split(Option::is_some).map(<[_]>::len).max().unwrap_or(0);
        let burst = (longest > 1)
            .then(|| format!(", for up to {:.0} ms", (delays.period() * longest as i64).as_ms()));
        let delay = spread(delays).unwrap_or(figure::NO_DATA.into());
        format!(
            "delay {delay}; loss {}{}",
            figure::percent(Some(way.loss_share())),
            burst.unwrap_or_default()
        )
    });
    let chances =
        way.chances.iter().filter_map(spread).map(|gaps| format!("chances to deliver are apart by {gaps}"));
    Some(delays.chain(chances).collect::<Vec<_>>().join("; "))
        .filter(|text| !text.is_empty())
        .unwrap_or("perfect".into())
}

/// What is in the packed traces of `[observed]`.
pub fn observed(profile: &Profile) -> Vec<String> {
    let names = profile.names();
    let links = profile.observed.links.iter().flat_map(|(&joiner, link)| {
        [(joiner, HOST, &link.to_host), (HOST, joiner, &link.from_host)]
            .map(|(from, to, way)| format!("Link from {} to {}: {}.", names[from], names[to], direction(way)))
    });
    let devices = profile.observed.devices.iter().map(|(&peer, device)| {
        let traces = [
            ("wakes late by", &device.late),
            ("works for", &device.work),
            ("frames are apart by", &device.frames),
        ];
        let traces = traces
            .into_iter()
            .filter_map(|(what, trace)| Some(format!("{what} {}", spread(trace.as_ref()?)?)));
        let facts: Vec<_> =
            traces.chain(device.clock_ppm.map(|ppm| format!("its clock gains {ppm} ppm"))).collect();
        format!("Device {}: {}.", names[peer], facts.join("; "))
    });
    links.chain(devices).collect()
}

pub fn file(timing: &TimingProfile) -> String {
    let results = &timing.results;
    let what =
        results.log.as_ref().map_or(format!("{} run", results.source), |log| format!("{log}, imported"));
    let smooth = results.smooth.map_or("", |smooth| if smooth { ", smooth" } else { ", not smooth" });
    let mut comment = vec![
        format!("A stepgauge timing profile: {:.1} s of a {what}{smooth}.", results.duration_ms / 1e3),
        "`compare` reads [observed.run]. `sim` plays the links and devices of [observed], and adds the rest."
            .into(),
    ];
    comment.extend(observed(&timing.profile));
    timing.to_toml(&comment)
}

pub fn log(log: &Log) -> String {
    let mut lines = vec![format!("Imported from a {}.", log.title())];
    lines.extend(log.hardware.as_ref().map(|hardware| format!("Recorded on {hardware}.")));
    lines.extend(log.column.as_ref().map(|column| format!("The frame interval is its {column}.")));
    lines.extend(log.sent.zip(log.duplicates).map(|(sent, duplicates)| {
        format!(
            "Probes: {sent} sent, {} lost. Duplicates left out: {duplicates}.",
            figure::percent(log.loss_share)
        )
    }));
    lines.extend(log.capacity_mbit_per_second.map(|capacity| {
        let (round, gap) = (log.duration_ms.unwrap_or_default() / 1e3, figure::ms(log.longest_gap_ms));
        format!("Capacity: {capacity:.2} Mbit/s on average, in a loop of {round} s. Longest gap: {gap}.")
    }));
    lines.extend(log.assumption().map(|text| format!("Note: {text}.")));
    let mut text = lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n");
    let stats = log.frame_interval_ms.map(|stats| ("frame interval, ms", Some(stats)));
    if let Some((label, stats)) = stats.or(log.sent.map(|_| ("round trip, ms", log.round_trip_ms))) {
        let heads = [""].into_iter().chain(figure::STATS).map(String::from).collect();
        text += &format!(
            "\n\n{}",
            terminal::table(1, [heads, [vec![label.into()], figure::stats(stats)].concat()])
        );
    }
    text
}
