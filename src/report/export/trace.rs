//! Chrome's Trace Event format, which Perfetto opens. Each peer is a process with four tracks and its
//! counters. A flow goes from where a command was issued to each place where it ran.

use super::exporter::Exporter;
use crate::analysis::{Fact, PER_UNIT, Quantity, Sample};
use crate::formats::capture::Header;
use crate::model::event::{Event, Kind};
use crate::model::units::{HOST, MAX_PEERS, PeerId, Span, Tick, Time, WithPeerIds};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::io::{self, Write};

/// A row of a peer's timeline, which the trace represents as a thread.
#[derive(Clone, Copy)]
enum Track {
    Ticks = 1,
    Commands,
    Stalls,
    Hitches,
}

const TRACKS: [(Track, &str); 4] = [
    (Track::Ticks, "ticks"),
    (Track::Commands, "commands"),
    (Track::Stalls, "stalls"),
    (Track::Hitches, "hitches"),
];
/// The length of the slice drawn where a command is issued or run, since a flow arrow needs a slice at each end. Slices
/// at the same instant are placed one after another.
const COMMAND_SLICE: Span = Span::micros(2);
/// How much earlier than it should a slice ends. Times are written as fractions of microseconds, and a reader that cuts
/// those to whole nanoseconds may start the next slice one early. The two would then overlap.
const CLEARANCE: Span = Span(1);
/// The most commands that are remembered while their flow arrows are incomplete, which bounds memory.
const MAX_OPEN_FLOWS: usize = 200_000;

/// The slices of one command that have yet to be connected by flow arrows.
#[derive(Default)]
struct Flow {
    issued: Option<Time>,
    ran: Vec<(PeerId, Time)>,
    /// The number of arrows written so far. The command is complete when there is one for every peer.
    joined: usize,
}

/// A tick whose slice has not been written yet, because the slice lasts until the next tick begins.
struct OpenTick {
    tick: Tick,
    from: Time,
    work: Span,
}

/// The exporter that writes Chrome's Trace Event JSON.
pub struct Trace<W> {
    names: Vec<String>,
    /// The tick that each peer is currently in.
    open: [Option<OpenTick>; MAX_PEERS],
    /// The end of the last slice on each track of each peer. Later slices start no earlier, because converting to the
    /// common clock could otherwise make them overlap.
    track_end: [[Time; TRACKS.len() + 1]; MAX_PEERS],
    /// The commands with incomplete flow arrows, by command number and issuer.
    flows: BTreeMap<(u64, PeerId), Flow>,
    /// The number of flow arrows written, which also gives each arrow its id.
    flow_count: u64,
    out: W,
}

fn micros(span: Span) -> f64 {
    span.0.max(0) as f64 / 1e3
}

/// Returns the thread id of a peer's track. Ids are unique across peers, because Perfetto treats equal ids as one
/// thread even in different processes.
fn thread(peer: PeerId, track: Track) -> usize {
    (peer.0 + 1) * 10 + track as usize
}

impl<W: Write> Trace<W> {
    pub fn new(header: &Header, mut out: W) -> io::Result<Self> {
        let about =
            json!({ "source": header.source, "name": header.profile.name, "stepgauge": header.build });
        write!(out, "{{\"displayTimeUnit\":\"ms\",\"otherData\":{about},\"traceEvents\":[")?;
        let names: Vec<_> = header.profile.names().into_iter().map(String::from).collect();
        for (peer, name) in names.iter().with_peer_ids() {
            let meta = |key: &str, tid: usize, args: Value| json!({ "ph": "M", "name": key, "pid": peer.0 + 1, "tid": tid, "ts": 0, "args": args });
            let first = thread(peer, Track::Ticks);
            write!(
                out,
                "{}\n{}",
                if peer == HOST { "" } else { "," },
                meta("process_name", first, json!({ "name": name }))
            )?;
            write!(out, ",\n{}", meta("process_labels", first, json!({ "labels": header.source })))?;
            for (track, name) in TRACKS {
                write!(out, ",\n{}", meta("thread_name", thread(peer, track), json!({ "name": name })))?;
            }
        }
        Ok(Self {
            names,
            open: Default::default(),
            track_end: Default::default(),
            flows: BTreeMap::new(),
            flow_count: 0,
            out,
        })
    }

    /// Writes a trace event, after adding its process, thread and time.
    fn put(&mut self, peer: PeerId, track: Track, time: Time, mut event: Value) -> io::Result<()> {
        event["pid"] = (peer.0 + 1).into();
        event["tid"] = thread(peer, track).into();
        event["ts"] = micros(time.since_start()).into();
        write!(self.out, ",\n{event}")
    }

    /// Writes a slice on a track, and returns its start. The start is later than `from` if the slice would overlap the
    /// previous one.
    fn slice(
        &mut self,
        peer: PeerId,
        track: Track,
        from: Time,
        length: Span,
        name: &str,
        args: Value,
    ) -> io::Result<Time> {
        let track_end = &mut self.track_end[peer][track as usize];
        let start = from.max(*track_end);
        *track_end =
            if matches!(track, Track::Commands) { start + length } else { (from + length).max(start) };
        let (_, category) = TRACKS[track as usize - 1];
        let duration = micros(*track_end - start - CLEARANCE);
        let event = json!({ "ph": "X", "name": name, "cat": category, "dur": duration, "args": args });
        self.put(peer, track, start, event).map(|()| start)
    }

    /// Writes the slice of a peer's current tick, ending at `end`. For the run's last tick `end` is `None`, and the
    /// slice lasts as long as that tick took to compute.
    fn close_tick(&mut self, peer: PeerId, end: Option<Time>) -> io::Result<()> {
        let Some(OpenTick { tick, from, work }) = self.open[peer].take() else { return Ok(()) };
        let length = end.map_or(work, |end| end - from);
        self.slice(peer, Track::Ticks, from, length, "tick", json!({ "tick": tick, "work_ms": work.as_ms() }))
            .map(drop)
    }

    /// Writes an instant event on a peer's timeline.
    fn mark(&mut self, peer: PeerId, time: Time, name: &str, args: Value) -> io::Result<()> {
        self.put(
            peer,
            Track::Ticks,
            time,
            json!({ "ph": "i", "s": "p", "cat": "marks", "name": name, "args": args }),
        )
    }

    /// Records that a command was issued or run, by letting `note` update its `Flow`. Then writes an arrow from the
    /// issue to each run, where both are known. Either may be recorded first, because different peers' events are not
    /// in time order.
    fn join(&mut self, issuer: PeerId, number: u64, note: impl FnOnce(&mut Flow)) -> io::Result<()> {
        let mut flow = self.flows.remove(&(number, issuer)).unwrap_or_default();
        note(&mut flow);
        while let Some((issued, (peer, ran))) = flow.issued.and_then(|issued| Some((issued, flow.ran.pop()?)))
        {
            flow.joined += 1;
            self.flow_count += 1;
            let id = self.flow_count;
            let inside = COMMAND_SLICE / 2;
            self.put(
                issuer,
                Track::Commands,
                issued + inside,
                json!({ "ph": "s", "name": "command", "cat": "commands", "id": id }),
            )?;
            self.put(
                peer,
                Track::Commands,
                ran + inside,
                json!({ "ph": "f", "bp": "e", "name": "command", "cat": "commands", "id": id }),
            )?;
        }
        if flow.joined < self.names.len() {
            self.flows.insert((number, issuer), flow);
        }
        if self.flows.len() > MAX_OPEN_FLOWS {
            self.flows.pop_first();
        }
        Ok(())
    }
}

impl<W: Write> Exporter for Trace<W> {
    fn event(&mut self, event: &Event, time: Time) -> io::Result<()> {
        let peer = event.peer;
        let name = |peer: PeerId| self.names[peer].clone();
        match event.kind {
            Kind::Tick { tick, work_ns, .. } => {
                self.close_tick(peer, Some(time))?;
                self.open[peer] = Some(OpenTick { tick, from: time, work: work_ns });
                Ok(())
            }
            Kind::Issued { number, tick, target_tick } => {
                let args = json!({ "number": number, "tick": tick, "target_tick": target_tick });
                let at = self.slice(peer, Track::Commands, time, COMMAND_SLICE, "issue", args)?;
                self.join(peer, number, |flow| flow.issued = Some(at))
            }
            Kind::Command { issuer, number, tick, .. } => {
                let args = json!({ "issuer": name(issuer), "number": number, "tick": tick });
                let at = self.slice(peer, Track::Commands, time, COMMAND_SLICE, "run", args)?;
                self.join(issuer, number, |flow| flow.ran.push((peer, at)))
            }
            Kind::Settings { from_tick, ref changes } => {
                self.mark(peer, time, "settings", json!({ "from_tick": from_tick, "changes": changes }))
            }
            Kind::Rollback { tick, ticks, .. } => {
                self.mark(peer, time, "rollback", json!({ "tick": tick, "ticks": ticks }))
            }
            Kind::Pause { other } => self.mark(peer, time, "pause", json!({ "other": name(other) })),
            Kind::Resume { other } => self.mark(peer, time, "resume", json!({ "other": name(other) })),
            Kind::Left { other, .. } => self.mark(peer, time, "left", json!({ "other": name(other) })),
            Kind::Away { why, span_ns } => {
                self.mark(peer, time, &why.to_string(), json!({ "ms": span_ns.as_ms() }))
            }
            Kind::Mismatch { tick, .. } => self.mark(peer, time, "desync", json!({ "by_tick": tick })),
            Kind::Jam { tick, .. } => self.mark(peer, time, "jam", json!({ "tick": tick })),
            Kind::Deadlock { tick } => self.mark(peer, time, "deadlock", json!({ "tick": tick })),
            _ => Ok(()),
        }
    }

    fn sample(&mut self, Sample { peer, time, fact, .. }: Sample) -> io::Result<()> {
        match fact {
            Fact::Value(Quantity::TickInterval, _) | Fact::Loss { .. } => Ok(()),
            Fact::Value(quantity, value) => {
                let event =
                    json!({ "ph": "C", "name": quantity, "args": { "value": value as f64 / PER_UNIT } });
                self.put(peer, Track::Ticks, time, event)
            }
            Fact::FastForward { tick } => self
                .slice(peer, Track::Stalls, time, Span::ZERO, "fast-forward", json!({ "tick": tick }))
                .map(drop),
            Fact::Hitch { tick, gap, cause } => self
                .slice(
                    peer,
                    Track::Hitches,
                    time - gap,
                    gap,
                    &format!("hitch: {cause}"),
                    json!({ "before_tick": tick }),
                )
                .map(drop),
            Fact::Stall { tick, waiting_for, length } => {
                let args = json!({ "tick": tick, "waiting_for": self.names[waiting_for] });
                self.slice(peer, Track::Stalls, time, length, "stall", args).map(drop)
            }
        }
    }

    fn finish(&mut self) -> io::Result<()> {
        PeerId::all(MAX_PEERS).try_for_each(|peer| self.close_tick(peer, None))?;
        writeln!(self.out, "\n]}}")?;
        self.out.flush()
    }
}
