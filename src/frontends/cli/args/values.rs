//! Parsers for the values of flags. Each error says how to write the value.

use crate::analysis::FindingKind;
use crate::model::settings::{INTERVAL, Named, Protocol, Transport};
use crate::model::units::{Interval, Share, Span, text};
use crate::tools::compare::Requirement;
use std::path::PathBuf;

/// Parses a text argument, which must have from 1 to `MAX_CHARS` characters once it is trimmed.
pub(super) fn bounded_text<const MAX_CHARS: usize>(text: &str) -> Result<String, String> {
    let fits = (1..=MAX_CHARS).contains(&text.trim().chars().count());
    fits.then(|| text.trim().into()).ok_or(format!("give a text of 1 to {MAX_CHARS} characters"))
}

pub(super) fn finding(text: &str) -> Result<FindingKind, String> {
    FindingKind::ALL
        .iter()
        .copied()
        .find(|kind| kind.name() == text)
        .ok_or("give desync, jam or deadlock".into())
}

pub(super) fn protocol(text: &str) -> Result<Protocol, String> {
    Protocol::from_name(&text.trim().to_lowercase())
        .ok_or("give strict, server, rollback or classic, with commas between them".into())
}

pub(super) fn transport(text: &str) -> Result<Transport, String> {
    Transport::from_name(&text.trim().to_lowercase())
        .ok_or("give udp, kcp or tcp, with commas between them".into())
}

pub(super) fn requirement(text: &str) -> Result<Requirement, String> {
    let named = Requirement::ALL.iter().find(|requirement| requirement.name() == text.trim());
    named.copied().ok_or("give smooth, budget, or smooth,budget".into())
}

pub(super) fn device(text: &str) -> Result<(String, PathBuf), String> {
    text.split_once('=')
        .map(|(peer, file)| (peer.into(), file.into()))
        .ok_or("write it like b=frames.csv".into())
}

pub(super) fn tolerance(input: &str) -> Result<(String, Share), String> {
    let (metric, share) = input.split_once('=').ok_or("write it like command_latency_ms.p99=10%")?;
    Ok((
        metric.trim().into(),
        text::share(share).map_err(|problem| format!("the share {problem}; give one such as 10%"))?,
    ))
}

pub(super) fn interval(input: &str) -> Result<Interval, String> {
    let (least, most) = INTERVAL.into_inner();
    text::parse_interval(input)
        .map_err(|problem| problem.to_string())
        .and_then(|interval| {
            if INTERVAL.contains(&interval.span()) { Ok(interval) } else { Err("is out of range".into()) }
        })
        .map_err(|problem| {
            format!("it {problem}; give a time from {least} to {most}, or a rate such as 60Hz")
        })
}

pub(super) fn time(input: &str) -> Result<Span, String> {
    text::parse_span(input)
        .map_err(|problem| problem.to_string())
        .and_then(|span| if span < Span::ZERO { Err("is below zero".into()) } else { Ok(span) })
        .map_err(|problem| format!("it {problem}; give a time such as 30s"))
}
