//! A Mahimahi link trace: on each line a time in ms at which the link can carry 1,500 bytes. It loops.

use super::{Data, Format, Lines, Log, Parsed, Problem};
use crate::link::CHANCE_BYTES;
use crate::trace::MAX_VALUES;
use crate::units::Span;

const LONGEST_MS: u32 = 86_400_000;

pub fn recognises(lines: &[String]) -> bool {
    let mut first = lines.iter().map(|line| line.trim()).filter(|line| !line.is_empty()).take(2).peekable();
    first.peek().is_some() && first.all(|line| line.bytes().all(|byte| byte.is_ascii_digit()))
}

pub fn read(mut lines: Lines<'_>) -> Parsed<Log> {
    let (mut gaps, mut last, mut blank) = (Vec::new(), 0, None);
    while let Some(line) = lines.next()? {
        if line.trim().is_empty() {
            blank.get_or_insert(lines.number);
            continue;
        }
        let problem = |text: &str| Problem::new(blank.unwrap_or(lines.number), text);
        let time = line.trim().parse().ok().filter(|&time: &u32| time <= LONGEST_MS && blank.is_none());
        let time = time.ok_or_else(|| {
            problem("this is no time; give each line of a Mahimahi trace a whole number of ms, up to a day")
        })?;
        let gap = time
            .checked_sub(last)
            .ok_or_else(|| problem("the time goes back; a Mahimahi trace's never do, so sort it"))?;
        if gaps.len() == MAX_VALUES {
            return Err(problem("a trace has at most 4,000,000 lines; cut it here"));
        }
        gaps.push(Span::millis(gap.into()));
        last = time;
    }
    if last == 0 {
        return Err(Problem::new(
            gaps.len() as u64,
            "the last time of a Mahimahi trace is its period; make it more than 0",
        ));
    }
    Ok(Log {
        format: Some(Format::Mahimahi),
        duration_ms: Some(last.into()),
        capacity_mbit_per_second: Some((gaps.len() * CHANCE_BYTES * 8) as f64 / f64::from(last) / 1e3),
        longest_gap_ms: gaps.iter().max().map(|gap| gap.as_ms()),
        data: Data::Chances(gaps),
        ..Log::default()
    })
}
