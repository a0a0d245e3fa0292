//! A capture's events with the peers kept abreast.
//!
//! The analysis holds a peer's ticks until the other peers' have come. Under `telemetry = "end"` a file has
//! all of one peer and then all of the next, so a peer that falls behind is read from a place of its own.

use super::Header;
use super::read::{CaptureError, Cursor};
use crate::event::{EndReason, Event, Kind};
use crate::units::{MAX_PEERS, PeerId, Span, Time};
use std::io::Read;

const MAX_LAG: Span = Span::secs(120);
const MAX_LAG_TICKS: i64 = 50_000;

/// Opens the same file again, if that can be done.
type Reopen<'a> = Box<dyn Fn() -> Option<Box<dyn Read + 'a>> + 'a>;

#[derive(Default)]
struct Progress<'a> {
    reached: Time,
    next_seq: u64,
    finished: bool,
    own: Option<Cursor<'a>>,
}

pub struct Reader<'a> {
    label: String,
    /// It reads every line, so it is the one that knows how the file ends.
    main: Cursor<'a>,
    /// The latest time that it has handed on, or `NEVER` at the end of the file.
    main_reached: Time,
    peers: Vec<Progress<'a>>,
    max_lag: Span,
    reopen: Option<Reopen<'a>>,
}

impl<'a> Reader<'a> {
    /// `label` names the file in errors. Gzip and UTF-16 are recognised by content.
    pub fn open(label: &str, input: impl Read + 'a) -> Result<(Header, Self), CaptureError> {
        let (header, main) = Cursor::open(label, input)?;
        let peers = (0..header.devices.len().min(MAX_PEERS)).map(|_| Progress::default()).collect();
        let max_lag = MAX_LAG.min(header.profile.settings.interval.span() * MAX_LAG_TICKS);
        Ok((
            header,
            Self { label: label.into(), main, main_reached: Time::ZERO, peers, max_lag, reopen: None },
        ))
    }

    pub fn set_reopen(&mut self, reopen: Reopen<'a>) {
        self.reopen = Some(reopen);
    }

    /// `None` at the end of the file, torn or not.
    pub fn next_event(&mut self) -> Result<Option<Event>, CaptureError> {
        let event = loop {
            if let Some(peer) = self.laggard()? {
                break self.next_of(peer)?;
            }
            if self.main_reached == Time::NEVER {
                return Ok(None);
            }
            match self.main.next_event()? {
                None => self.main_reached = Time::NEVER,
                Some(event) if self.peers[event.peer].own.is_some() => {}
                Some(event) => {
                    self.main_reached = self.main_reached.max(event.time);
                    break event;
                }
            }
        };
        let progress = &mut self.peers[event.peer];
        (progress.reached, progress.next_seq) =
            (progress.reached.max(event.time), event.seq.saturating_add(1));
        progress.finished |= matches!(event.kind, Kind::Finished { .. });
        Ok(Some(event))
    }

    /// The peer that is to be read from its own place next.
    fn laggard(&mut self) -> Result<Option<PeerId>, CaptureError> {
        for progress in self.peers.iter_mut().filter(|each| each.own.is_none() && !each.finished) {
            if self.main_reached < Time::NEVER
                && self.main_reached - progress.reached > self.max_lag
                && let Some(input) = self.reopen.as_ref().and_then(|reopen| reopen())
            {
                progress.own = Some(Cursor::open(&self.label, input)?.1);
            }
        }
        let apart = self.peers.iter().enumerate().filter(|(_, each)| each.own.is_some() && !each.finished);
        let last = apart.min_by_key(|(_, each)| each.reached);
        Ok(last.filter(|(_, each)| each.reached < self.main_reached).map(|(peer, _)| peer))
    }

    /// If it has no more, says that its record breaks off, so that nothing waits for it.
    fn next_of(&mut self, peer: PeerId) -> Result<Event, CaptureError> {
        let Progress { reached, next_seq, own, .. } = &mut self.peers[peer];
        while let Some(event) = own.as_mut().map_or(Ok(None), Cursor::next_event)? {
            if event.peer == peer && event.seq >= *next_seq {
                return Ok(event);
            }
        }
        Ok(Event { peer, seq: *next_seq, time: *reached, kind: Kind::Finished { reason: EndReason::Torn } })
    }

    /// At the line that has been reached.
    pub fn error(&self, problem: &str, remedy: &str) -> CaptureError {
        self.main.error(problem, remedy)
    }

    /// Call this once `next_event` has given `None`.
    pub fn end_reason(&self) -> EndReason {
        self.main.end_reason()
    }

    /// What the reader of the results should know, once the file has been read.
    pub fn warnings(&self) -> Vec<String> {
        self.main.warnings()
    }
}
