//! One capture, on one clock, from the captures that a game's recorders wrote on several devices.

use crate::analysis::WANDER;
use crate::capture::{Header, OwnLoop, Reader};
use crate::event::{EndReason, Event, Kind};
use crate::platform::{self, InputError, Output};
use crate::units::{HOST, PeerId, Span, Time, text::printable};
use std::error::Error;
use std::path::{Path, PathBuf};

/// If the two kinds of clock disagree by more, the captures may be of different matches.
const CLOCKS_AGREE: Span = Span::secs(10);

/// What the first reading of a file finds.
struct Part<'a> {
    path: &'a Path,
    header: Header,
    peer: PeerId,
    first: Time,
    last: Time,
    /// From its own clock to the time of day.
    to_wall: Span,
    /// From its own clock to the host's at `first`, and the most by which that is off.
    to_host: Option<(Span, Span)>,
    end: EndReason,
}

fn wall(unix_us: i64) -> Time {
    Time(unix_us.saturating_mul(1_000))
}

fn survey<'a>(path: &'a Path, warnings: &mut Vec<String>) -> Result<Part<'a>, InputError> {
    platform::must_exist(path)?;
    let (header, mut reader) = platform::open_capture(path)?;
    let peer = match header.own_loop.as_ref().map(|own| &own.recorded[..]) {
        Some(&[peer]) if path.is_file() => peer,
        Some([_]) => return Err(InputError::unfit(path, "it is read twice, so give a file and not a pipe")),
        _ => {
            return Err(InputError::unfit(
                path,
                "it holds several peers already; give what each device's recorder wrote",
            ));
        }
    };
    let (mut paced, mut to_wall, mut best) = (None, None, None::<(Time, Span, Span)>);
    // Queues only ever lengthen a round trip, so the best sample has the least error, counting its age.
    let error = |(at, _, round_trip): (Time, Span, Span), then: Time| {
        round_trip.abs() / 2 + (at - then).abs().scaled(WANDER)
    };
    while let Some(Event { time, kind, .. }) = reader.next_event()? {
        let first = paced.map_or(time, |(first, _)| first);
        match kind {
            Kind::Frame { .. } | Kind::Tick { .. } => paced = Some((first, time)),
            Kind::WallClock { unix_us } if paced.is_none() => to_wall = Some(wall(unix_us) - time),
            Kind::HostClock { host_ns, round_trip_ns } => {
                let sample = (time, host_ns - time, round_trip_ns);
                best = best.filter(|&best| error(best, first) <= error(sample, first)).or(Some(sample));
            }
            _ => {}
        }
    }
    warnings.extend(reader.warnings());
    let empty = || InputError::unfit(path, "it has no frame and no tick; leave it out");
    let ((first, last), to_wall) = paced.zip(to_wall).ok_or_else(empty)?;
    let to_host =
        if peer == HOST { Some(Default::default()) } else { best.map(|best| (best.1, error(best, first))) };
    Ok(Part { path, header, peer, first, last, to_wall, to_host, end: reader.end_reason() })
}

impl Part<'_> {
    /// From its own clock to the common one, and the most by which that is known to be off.
    fn offset(&self, by_wall_clocks: bool) -> (Span, Span) {
        self.to_host.filter(|_| !by_wall_clocks).unwrap_or((self.to_wall, Span::ZERO))
    }

    fn check_against(
        &self,
        other: &Self,
        by_wall_clocks: bool,
        warnings: &mut Vec<String>,
    ) -> Result<(), InputError> {
        let (ours, theirs, name) = (&self.header, &other.header, other.path.display());
        let shape = |header: &Header| {
            format!("{} players at {}", header.devices.len(), header.profile.settings.interval)
        };
        let [own, others] = [self, other]
            .map(|part| [part.first, part.last].map(|time| time + part.offset(by_wall_clocks).0));
        let problem = if self.peer == other.peer {
            format!("it is of player {}, and so is {name}; give one capture for each player", self.peer)
        } else if ours.game != theirs.game {
            format!("it is of {}, and {name} of {}; give captures of one match", ours.game, theirs.game)
        } else if shape(ours) != shape(theirs) {
            format!("it has {}, and {name} has {}; give captures of one match", shape(ours), shape(theirs))
        } else if ours.profile.peers[self.peer].name == theirs.profile.peers[other.peer].name {
            format!("its player has the same name as that of {name}; record each under a name of its own")
        } else if own[0] > others[1] || others[0] > own[1] {
            format!(
                "it was not running at the same time as {name}; give captures of one match, and record host_clock"
            )
        } else {
            let [a, b] = [self, other].map(|part| part.to_wall - part.offset(by_wall_clocks).0);
            warnings.extend(((a - b).abs() > CLOCKS_AGREE).then(|| {
                let (this, apart) = (self.path.display(), (a - b).abs().as_secs());
                printable(&format!("{this} and {name} are {apart:.0} s apart by their time of day; check that they are of one match"))
            }));
            return Ok(());
        };
        Err(InputError::unfit(self.path, printable(&problem)))
    }
}

/// One part's events as they go into the merged capture.
struct Stream {
    reader: Reader<'static>,
    peer: PeerId,
    /// Its own clock is moved to about the common one, by this.
    shift: Span,
    origin: Span,
    by_wall_clocks: bool,
    next: Option<Event>,
}

impl Stream {
    fn advance(&mut self) -> Result<Option<Event>, InputError> {
        let (last, mut read) = (self.next.take(), self.reader.next_event()?);
        while read.as_ref().is_some_and(|event| event.peer != self.peer) {
            read = self.reader.next_event()?;
        }
        self.next = match (read, &last) {
            (Some(Event { peer, seq, time, kind }), _) => {
                let kind = match (kind, self.by_wall_clocks) {
                    (Kind::WallClock { unix_us }, true) => {
                        Kind::Clock { common_ns: wall(unix_us) - self.origin, round_trip_ns: Span::ZERO }
                    }
                    (Kind::HostClock { host_ns, round_trip_ns }, false) => {
                        Kind::Clock { common_ns: host_ns - self.origin, round_trip_ns }
                    }
                    (kind, _) => kind,
                };
                Some(Event { peer, seq: seq.saturating_add(1), time: time + self.shift, kind })
            }
            (None, Some(last)) if !matches!(last.kind, Kind::Finished { .. }) => Some(Event {
                seq: last.seq.saturating_add(1),
                kind: Kind::Finished { reason: EndReason::Torn },
                ..*last
            }),
            (None, _) => None,
        };
        Ok(last)
    }
}

/// Returns warnings.
pub fn merge(paths: &[PathBuf], mut out: Output) -> Result<Vec<String>, Box<dyn Error>> {
    let mut warnings = Vec::new();
    let mut parts = paths.iter().map(|path| survey(path, &mut warnings)).collect::<Result<Vec<_>, _>>()?;
    parts.sort_by_key(|part| part.peer);
    let by_wall_clocks = parts.iter().any(|part| part.to_host.is_none());
    let mut header = parts.first().ok_or("there is nothing to merge")?.header.clone();
    for (index, part) in parts.iter().enumerate() {
        parts[..index]
            .iter()
            .try_for_each(|other| part.check_against(other, by_wall_clocks, &mut warnings))?;
        header.devices[part.peer] = part.header.devices[part.peer].clone();
        header.profile.peers[part.peer] = part.header.profile.peers[part.peer].clone();
    }
    header.own_loop =
        Some(OwnLoop { recorded: parts.iter().map(|part| part.peer).collect(), by_wall_clocks });
    let origin = parts
        .iter()
        .map(|part| part.first.since_start() + part.offset(by_wall_clocks).0)
        .min()
        .unwrap_or_default();
    let mut streams = Vec::new();
    for part in &parts {
        let (offset, error) = part.offset(by_wall_clocks);
        let (peer, shift, reader) = (part.peer, offset - origin, platform::open_capture(part.path)?.1);
        let (time, round_trip_ns) = (part.first + shift, error * 2);
        let next = Some(Event { peer, seq: 0, time, kind: Kind::Clock { common_ns: time, round_trip_ns } });
        streams.push(Stream { reader, peer, shift, origin, by_wall_clocks, next });
    }
    let mut writer = out.capture(&header).map_err(|cause| out.error(&cause))?;
    let time = |stream: &&mut Stream| stream.next.as_ref().map_or(Time::NEVER, |event| event.time);
    while let Some(event) = streams.iter_mut().min_by_key(time).map_or(Ok(None), Stream::advance)? {
        writer.event(&event).map_err(|cause| out.error(&cause))?;
    }
    let end = parts.iter().map(|part| part.end).max().unwrap_or(EndReason::Torn);
    writer.finish(end).and_then(|()| out.commit()).map_err(|cause| out.error(&cause))?;
    Ok(warnings)
}
