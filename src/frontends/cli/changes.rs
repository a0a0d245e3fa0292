//! Turns the `KEY=VALUE` arguments of `--sweep` and `set` into changes of a running match.

use super::args::SweepArgs;
use super::outcome::Result;
use crate::formats::profile::{Incident, IncidentKind, Override, Profile, Source};
use crate::model::settings::{Change, Protocol};
use crate::model::units::Span;
use crate::model::units::text::printable;
use crate::run::live::Sweep;

/// The shortest step of a sweep. A change takes up to a second to reach every player.
const SHORTEST_STEP: Span = Span::secs(2);
/// The most values in a sweep.
const MAX_STEPS: usize = 1_000;

/// Splits `KEY=VALUE`, and gives the key in full. `flag` is the whole argument, which errors quote.
fn split<'a>(flag: &str, text: &'a str) -> Result<(String, &'a str)> {
    let no_sign = || printable(&format!("{flag}: there is no \"=\"; write it like delay_ticks=4"));
    let (key, value) = text.split_once('=').ok_or_else(no_sign)?;
    let key = key.trim();
    let is_in_full = key.starts_with("settings.") || key.starts_with("link.");
    Ok((if is_in_full { key.into() } else { format!("settings.{key}") }, value.trim()))
}

/// Checks values as the `set` event of a profile with `protocol` does, and returns that event's change. Each of
/// `values` is the argument to quote in an error, the key and the value.
fn parse(values: &[(String, String, &str)], protocol: Protocol) -> Result<Change> {
    let text = format!("settings.protocol = '{protocol}'\n[[event]]\nkind = 'set'");
    let overrides: Vec<_> = values
        .iter()
        .map(|(flag, key, value)| Override::new(flag, &format!("event.1.{key}"), value))
        .collect();
    Ok(Source::from_text("the change", &text).parse(&overrides)?.events[0].change)
}

/// Parses the arguments of `set` into one change of a run that has `protocol`.
pub fn of_arguments(arguments: &[String], protocol: Protocol) -> Result<Change> {
    let mut values = Vec::new();
    for argument in arguments {
        let (key, value) = split(argument, argument)?;
        values.push((argument.clone(), key, value));
    }
    let change = parse(&values, protocol)?;
    check_effect(&change, protocol)?;
    Ok(change)
}

/// Refuses a change to a setting that `protocol` ignores, since the run would go on just as before.
fn check_effect(change: &Change, protocol: Protocol) -> Result<()> {
    let is_server_paced = protocol.description().is_server_paced();
    let is_about_the_buffer =
        change.buffer_ticks.is_some() || change.redundancy.is_some() || change.catch_up.is_some();
    if is_server_paced && change.delay_ticks.is_some() {
        return Err(
            format!("the {protocol} protocol has no command delay; change buffer_ticks instead").into()
        );
    }
    if !is_server_paced && is_about_the_buffer {
        let keys = "buffer_ticks, redundancy or catch_up";
        return Err(format!("the {protocol} protocol has no {keys}; change delay_ticks instead").into());
    }
    Ok(())
}

impl SweepArgs {
    /// Returns the sweep's values, each with the argument to quote in an error and its key. Empty without `--sweep`.
    fn values(&self) -> Result<Vec<(String, String, &str)>> {
        let Some(text) = &self.sweep else { return Ok(Vec::new()) };
        let flag = format!("--sweep {text}");
        let (key, values) = split(&flag, text)?;
        if self.each < Some(SHORTEST_STEP) || self.each > Some(Span::secs(8 * 3_600)) {
            return Err(format!("--each is out of range; give from {SHORTEST_STEP} to 8h").into());
        }
        if values.split(',').count() > MAX_STEPS {
            return Err(format!("--sweep has too many values; give at most {MAX_STEPS}").into());
        }
        Ok(values.split(',').map(|value| (flag.clone(), key.clone(), value.trim())).collect())
    }

    /// Returns the sweep for a run that has `protocol`. It has no steps without `--sweep`.
    pub fn steps(&self, protocol: Protocol) -> Result<Sweep> {
        let steps =
            self.values()?.into_iter().map(|value| parse(&[value], protocol)).collect::<Result<_>>()?;
        Ok(Sweep { steps, each: self.each.unwrap_or_default() })
    }

    /// Makes `profile` begin with the sweep's first value, and change to each of the others in turn. The run then ends
    /// with the sweep, unless `keeps_duration` is set.
    pub fn add_to(&self, profile: &mut Profile, keeps_duration: bool) -> Result<()> {
        let Sweep { steps, each } = self.steps(profile.settings.protocol)?;
        let Some(first) = steps.first() else { return Ok(()) };
        check_effect(first, profile.settings.protocol)?;
        profile.settings.apply(first);
        profile.link = first.link.unwrap_or_default().over(profile.link);
        let start_of = |index: usize| profile.warmup + each * index as i64;
        for (index, &change) in steps.iter().enumerate().skip(1) {
            let event =
                Incident { kind: IncidentKind::Set, at: start_of(index), span: None, peer: None, change };
            profile.events.push(event);
        }
        if !keeps_duration {
            profile.duration = Some(start_of(steps.len()));
        }
        Ok(())
    }
}
