//! The `listen` command, which follows a match of the user's own game while its recorders stream to this device.

use super::args::ListenArgs;
use super::console::Console;
use super::outcome::{Outcome, Result};
use super::{paired, play};
use crate::formats::profile::{Override, Profile, Source};
use crate::game::plugin::GameBuilds;
use crate::model::settings::{Buffer, Change, WordOrNumber};
use crate::model::units::text::printable;
use crate::platform::Output;
use crate::run::live::{Endpoint, Listen, Plan, Token};

/// Returns a profile that has only the budget which `--set` gives.
fn budget_profile(sets: &[String]) -> Result<Profile> {
    if let Some(set) = sets.iter().find(|set| !set.trim_start().starts_with("budget.")) {
        let problem =
            "the game has its own settings, so only the budget can be set here; to change them, use --sweep";
        return Err(printable(&format!("--set {set}: {problem}")).into());
    }
    let overrides = sets.iter().map(|set| Override::set(set)).collect::<std::result::Result<Vec<_>, _>>()?;
    Ok(Source::from_text("the budget", "").parse(&overrides)?)
}

/// Returns the token for a link that the user has not chosen one for.
fn default_token(opens_a_window: bool) -> Result<Token> {
    #[cfg(feature = "gui")]
    if opens_a_window {
        return Ok(crate::frontends::app::desktop_token()?);
    }
    let _ = opens_a_window;
    Ok(Token::random()?)
}

pub fn run(args: &ListenArgs, games: &GameBuilds, console: &mut Console) -> Result<Outcome> {
    let profile = budget_profile(&args.set)?;
    let required = args.require.of(&profile)?;
    let sweep = args.sweep.steps(profile.settings.protocol)?;
    let is_for_a_game =
        |&Change { interval, delay_ticks, check_ticks, auto_delay, buffer_ticks, .. }: &Change| {
            let margin = delay_ticks.or(buffer_ticks.and_then(Buffer::number));
            (interval.is_some() || margin.is_some() || check_ticks.is_some()) && auto_delay != Some(true)
        };
    if !sweep.steps.iter().all(is_for_a_game) {
        return Err(
            "--sweep: a game takes only numbers for interval, delay_ticks, buffer_ticks or check_ticks; sweep one of those"
                .into(),
        );
    }
    if sweep.steps.iter().any(|step| step.delay_ticks == Some(0)) {
        return Err("--sweep: a delay of 0 would deadlock many games; give 1 or more".into());
    }
    let token = match &args.token {
        Some(text) => Token::parse(text)?,
        None => default_token(!args.headless && !console.json)?,
    };
    let out = args.out.as_deref().map(Output::create).transpose()?;
    let endpoint = Endpoint::open(&args.listen, token)?;
    play::show_qr_code(&endpoint.links[0], console);
    console.note("Listening. Give your game's recorder one of these links, or set STEPGAUGE_LINK to it:");
    for link in &endpoint.links {
        console.note(&format!("  {link}"));
    }
    let plan = Plan::Listen(Listen { endpoint, wait: args.wait, sweep, folder: None });
    paired::run(plan, out, &required, args.headless, games, console)
}
