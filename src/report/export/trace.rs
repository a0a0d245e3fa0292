//! Chrome's Trace Event format, which Perfetto opens. Each peer is a process with four tracks and its
//! counters. A flow goes from where a command was issued to each place where it ran.

use super::Exporter;
use crate::analysis::{Fact, PER_UNIT, Quantity, Sample};
use crate::capture::Header;
use crate::event::{Event, Kind};
use crate::units::{MAX_PEERS, PeerId, Span, Tick, Time};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::io::{self, Write};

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
/// A flow needs a slice at each end. Those of one instant are put side by side.
const COMMAND_SLICE: Span = Span::micros(2);
const MAX_OPEN_FLOWS: usize = 200_000;

/// The slices of one command that are still to be joined.
#[derive(Default)]
struct Flow {
    issued: Option<Time>,
    ran: Vec<(PeerId, Time)>,
    joined: usize,
}

pub struct Trace<W> {
    names: Vec<String>,
    /// The tick that each peer is in, since its slice lasts until the next: its number, start and work.
    open: [Option<(Tick, Time, Span)>; MAX_PEERS],
    /// Where each track's last slice ended. The common clock must not make slices overlap.
    clear: [[Time; TRACKS.len() + 1]; MAX_PEERS],
    /// By number and issuer.
    flows: BTreeMap<(u64, PeerId), Flow>,
    flow_count: u64,
    out: W,
}

fn micros(span: Span) -> f64 {
    span.0.max(0) as f64 / 1e3
}

/// Perfetto takes a thread's id to be the same thread in every process.
fn thread(peer: PeerId, track: Track) -> usize {
    (peer + 1) * 10 + track as usize
}

impl<W: Write> Trace<W> {
    pub fn new(header: &Header, mut out: W) -> io::Result<Self> {
        let about =
            json!({ "source": header.source, "name": header.profile.name, "stepgauge": header.build });
        write!(out, "{{\"displayTimeUnit\":\"ms\",\"otherData\":{about},\"traceEvents\":[")?;
        let names: Vec<_> = header.profile.names().into_iter().map(String::from).collect();
        for (peer, name) in names.iter().enumerate() {
            let meta = |key: &str, tid: usize, args: Value| json!({ "ph": "M", "name": key, "pid": peer + 1, "tid": tid, "ts": 0, "args": args });
            let first = thread(peer, Track::Ticks);
            write!(
                out,
                "{}\n{}",
                if peer == 0 { "" } else { "," },
                meta("process_name", first, json!({ "name": name }))
            )?;
            write!(out, ",\n{}", meta("process_labels", first, json!({ "labels": header.source })))?;
            for (track, name) in TRACKS {
                write!(out, ",\n{}", meta("thread_name", thread(peer, track), json!({ "name": name })))?;
            }
        }
        let (open, clear, flows) = Default::default();
        Ok(Self { names, open, clear, flows, flow_count: 0, out })
    }

    fn put(&mut self, peer: PeerId, track: Track, time: Time, mut event: Value) -> io::Result<()> {
        (event["pid"], event["tid"], event["ts"]) =
            ((peer + 1).into(), thread(peer, track).into(), micros(time.since_start()).into());
        write!(self.out, ",\n{event}")
    }

    /// Returns when it begins.
    fn slice(
        &mut self,
        peer: PeerId,
        track: Track,
        from: Time,
        length: Span,
        name: &str,
        args: Value,
    ) -> io::Result<Time> {
        let clear = &mut self.clear[peer][track as usize];
        let start = from.max(*clear);
        *clear = if matches!(track, Track::Commands) { start + length } else { (from + length).max(start) };
        let event = json!({ "ph": "X", "name": name, "cat": TRACKS[track as usize - 1].1, "dur": micros(*clear - start), "args": args });
        self.put(peer, track, start, event).map(|()| start)
    }

    fn close_tick(&mut self, peer: PeerId, end: Option<Time>) -> io::Result<()> {
        let Some((tick, from, work)) = self.open[peer].take() else { return Ok(()) };
        let length = end.map_or(work, |end| end - from);
        self.slice(peer, Track::Ticks, from, length, "tick", json!({ "tick": tick, "work_ms": work.as_ms() }))
            .map(drop)
    }

    fn mark(&mut self, peer: PeerId, time: Time, name: &str, args: Value) -> io::Result<()> {
        self.put(
            peer,
            Track::Ticks,
            time,
            json!({ "ph": "i", "s": "p", "cat": "marks", "name": name, "args": args }),
        )
    }

    /// Peers' events come in any order, so either end may be known first.
    fn join(&mut self, issuer: PeerId, number: u64, note: impl FnOnce(&mut Flow)) -> io::Result<()> {
        let mut flow = self.flows.remove(&(number, issuer)).unwrap_or_default();
        note(&mut flow);
        while let Some((issued, (peer, ran))) = flow.issued.and_then(|issued| Some((issued, flow.ran.pop()?)))
        {
            (flow.joined, self.flow_count) = (flow.joined + 1, self.flow_count + 1);
            let (id, inside) = (self.flow_count, COMMAND_SLICE / 2);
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
        self.flows.extend((flow.joined < self.names.len()).then_some(((number, issuer), flow)));
        if self.flows.len() > MAX_OPEN_FLOWS {
            self.flows.pop_first();
        }
        Ok(())
    }
}

impl<W: Write> Exporter for Trace<W> {
    fn event(&mut self, event: &Event, time: Time) -> io::Result<()> {
        let (peer, name) = (event.peer, |peer: PeerId| self.names[peer].clone());
        match event.kind {
            Kind::Tick { tick, work_ns, .. } => {
                self.close_tick(peer, Some(time))?;
                self.open[peer] = Some((tick, time, work_ns));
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
        (0..MAX_PEERS).try_for_each(|peer| self.close_tick(peer, None))?;
        writeln!(self.out, "\n]}}")?;
        self.out.flush()
    }
}
