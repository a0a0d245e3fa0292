//! Describes timing profiles and imported logs in words.

use super::{figure, terminal};
use crate::analysis::timing_profile::TimingProfile;
use crate::engine::link::Recorded;
use crate::formats::profile::Profile;
use crate::model::playback::Playback;
use crate::model::units::HOST;
use crate::model::units::text::printable;
use crate::tools::import::{Holds, Log};

/// Summarises a recorded series of durations, as in "p50 12.00 ms, p99 30.00 ms, max 41.00 ms". Returns `None` if the
/// series has no values.
fn percentiles(trace: &Playback) -> Option<String> {
    let at = |percent: usize| trace.percentile(percent).map(|value| figure::ms(Some(value.as_ms())));
    Some(format!("p50 {}, p99 {}, max {}", at(50)?, at(99)?, at(100)?))
}

/// Describes the recorded delay and loss of one direction of a link. `shows_loss` is false if the recording could not
/// detect lost packets.
fn direction(recorded: &Recorded, shows_loss: bool) -> String {
    let delays = recorded.delays.iter().map(|delays| {
        let packets: Vec<_> = delays.values().collect();
        let longest = packets.split(Option::is_some).map(<[_]>::len).max().unwrap_or(0);
        let burst = (longest > 1)
            .then(|| format!(", for up to {:.0} ms", (delays.period() * longest as i64).as_ms()));
        let delay = percentiles(delays).unwrap_or(figure::NO_DATA.into());
        let is_known = shows_loss || recorded.loss_share() > 0.0;
        let loss =
            if is_known { figure::percent(Some(recorded.loss_share())) } else { "was not measured".into() };
        format!("delay {delay}; loss {loss}{}", burst.unwrap_or_default())
    });
    let chances = recorded
        .chances
        .iter()
        .filter_map(percentiles)
        .map(|gaps| format!("chances to deliver are apart by {gaps}"));
    let parts: Vec<_> = delays.chain(chances).collect();
    if parts.is_empty() { "perfect".into() } else { parts.join("; ") }
}

/// Summarises the measurements that are stored in a profile's `[observed]` table, with one sentence for each link
/// direction and each device.
pub fn observed(profile: &Profile) -> Vec<String> {
    let names = profile.names();
    let shows_loss = !profile.observed.loss_unmeasured;
    let links = profile.observed.links.iter().flat_map(|(&joiner, link)| {
        [(joiner, HOST, &link.to_host), (HOST, joiner, &link.from_host)].map(|(from, to, recorded)| {
            format!("Link from {} to {}: {}.", names[from], names[to], direction(recorded, shows_loss))
        })
    });
    let devices = profile.observed.devices.iter().map(|(&peer, device)| {
        let traces = [
            ("wakes late by", &device.late),
            ("works for", &device.work),
            ("frames are apart by", &device.frames),
        ];
        let traces = traces
            .into_iter()
            .filter_map(|(what, trace)| Some(format!("{what} {}", percentiles(trace.as_ref()?)?)));
        let facts: Vec<_> =
            traces.chain(device.clock_ppm.map(|ppm| format!("its clock gains {ppm} ppm"))).collect();
        format!("Device {}: {}.", names[peer], facts.join("; "))
    });
    links.chain(devices).collect()
}

/// Returns a timing profile as the text of a TOML file, headed by a comment that summarises it.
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

/// Formats the figures of an imported log for the terminal.
pub fn log(log: &Log) -> String {
    let mut lines = vec![format!("Imported from a {}.", log.title())];
    if let Some(hardware) = &log.hardware {
        lines.push(format!("Recorded on {hardware}."));
    }
    if let Some(column) = &log.column {
        let unit = log.column_unit.map(|unit| format!(", in {unit}")).unwrap_or_default();
        lines.push(match log.column_holds {
            Some(Holds::Times) => {
                format!("The frame interval is the step in its {column} from row to row{unit}.")
            }
            Some(Holds::RoundTrips) => format!("The round trip is its {column}{unit}."),
            Some(Holds::Intervals) | None => format!("The frame interval is its {column}{unit}."),
        });
    }
    if let Some(generated) = log.generated_frames.filter(|&count| count > 0) {
        lines.push(format!("Frames that a driver generated, which are left out: {generated}."));
    }
    if log.frame_interval_ms.is_some() {
        lines.push(match log.clock_share {
            Some(share) => format!("The intervals cover {:.1}% of the time on its clock.", share * 100.0),
            None => "It has no clock to show whether rows are missing.".into(),
        });
    }
    if let Some(sent) = log.sent {
        let duplicates =
            log.duplicates.map(|count| format!(" Duplicates left out: {count}.")).unwrap_or_default();
        lines.push(format!("Probes: {sent} sent, {} lost.{duplicates}", figure::percent(log.loss_share)));
    }
    if log.send_loss_share.is_some() {
        let [there, back] = [log.send_loss_share, log.receive_loss_share].map(figure::percent);
        lines.push(format!("Lost on the way to the server: {there}. On the way back: {back}."));
    }
    if let Some(capacity) = log.capacity_mbit_per_second {
        let seconds = log.duration_ms.unwrap_or_default() / 1e3;
        let gap = figure::ms(log.longest_gap_ms);
        lines.push(format!(
            "Capacity: {capacity:.2} Mbit/s on average, in a loop of {seconds} s. Longest gap: {gap}."
        ));
    }
    if let Some(assumption) = log.assumption() {
        lines.push(format!("Note: {assumption}."));
    }
    let mut text = lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n");
    let distributions = [
        ("frame interval, ms", log.frame_interval_ms, false),
        ("round trip, ms", log.round_trip_ms, log.sent.is_some()),
        ("delay to the server, ms", log.send_delay_ms, false),
        ("delay back, ms", log.receive_delay_ms, false),
    ];
    let shown =
        distributions.into_iter().filter(|(_, stats, is_always_shown)| stats.is_some() || *is_always_shown);
    let rows: Vec<_> =
        shown.map(|(label, stats, _)| [vec![label.into()], figure::stats(stats)].concat()).collect();
    if !rows.is_empty() {
        let heads = [""].into_iter().chain(figure::STATS).map(String::from).collect();
        text += &format!("\n\n{}", terminal::table(1, [heads].into_iter().chain(rows)));
    }
    text
}
