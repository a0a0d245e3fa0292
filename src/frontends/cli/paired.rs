//! The commands that use the app's window: `host`, `join`, `open` and the demo. A live run falls back to the terminal
//! if no window can be opened.

use super::args::{HostArgs, JoinArgs};
use super::console::Console;
use super::outcome::{Outcome, Result};
use super::play::play;
use super::require::Required;
use super::soak;
use crate::formats::profile::{Override, Profile, Source};
use crate::game::plugin::GameBuilds;
use crate::model::units::text::printable;
use crate::platform::Output;
use crate::run::live::{self, Code, Link, Options, Plan, Session, Stage};
use std::path::PathBuf;
use std::time::Duration;

/// How long a joiner waits after one match of a soak test before it connects for the next.
const BETWEEN_MATCHES: Duration = Duration::from_secs(1);

/// Runs two peers on loopback, which is what the program does when it is given no command.
pub fn demo(games: &GameBuilds, console: &mut Console) -> Result<Outcome> {
    let plan = |overrides: &[Override]| Source::built_in("demo")?.parse(overrides).map(Plan::Loopback);
    if !console.json {
        match window(plan(&[])?, None, &Required::default(), games, console)? {
            Shown::InWindow(outcome) => return Ok(outcome),
            Shown::NoWindow { why, .. } => {
                console.note(&format!("{why}, so here is a 5 s demo in the terminal: two peers on loopback."))
            }
        }
    }
    headless(plan(&[Override::flag("duration", "5s")])?, None, &Required::default(), games, console)
}

pub fn host(args: &HostArgs, games: &GameBuilds, console: &mut Console) -> Result<Outcome> {
    if !args.run.setup.device.is_empty() {
        return Err(
            "--device is for `sim` and `tune`, since a live run has real devices; leave it out".into()
        );
    }
    let code = args.code.as_deref().map_or_else(Code::random, Code::parse)?;
    let profile = args.run.load(games, console)?;
    let listen = live::resolve_listen(&args.listen)?;
    let required = args.run.require.of(&profile)?;
    if args.run.soak.is_asked_for() {
        profile.duration.ok_or("each match has to end; give --duration, or a profile that has one")?;
        let mut address = listen;
        let plan = |index: u64| {
            // Reuse the port that the system chose for port 0, because the joiners reconnect to the same address.
            let port = live::Port::open(address)?;
            address = port.address;
            Ok(Plan::Host {
                profile: Profile { seed: (profile.seed + index) & i64::MAX as u64, ..profile.clone() },
                port,
                code: code.clone(),
                wait: args.wait,
            })
        };
        return soak::live(plan, &args.run.soak, &required, games, console);
    }
    let out = args.run.output()?;
    run(
        Plan::Host { profile, port: live::Port::open(listen)?, code, wait: args.wait },
        out,
        &required,
        args.headless,
        games,
        console,
    )
}

pub fn join(args: &JoinArgs, games: &GameBuilds, console: &mut Console) -> Result<Outcome> {
    let mut link = Link::parse(&args.address)?;
    if link.again || link.wifi_lock {
        return Err(
            "again and wifi-lock are for the phone app; leave them out of the link, and use --matches".into(),
        );
    }
    link.code = args.code.as_deref().map(Code::parse).transpose()?.or(link.code);
    link.code.as_ref().ok_or("there is no code; add --code with the six digits that the host shows")?;
    link.name = args.name.clone().or(link.name);
    link.watch |= args.watch;
    let invite = link.invite(args.retry)?;
    if args.soak.is_asked_for() {
        let plan = |index: u64| {
            // The host's last session stays open for a moment after a match, and would refuse an early connection.
            if index > 0 {
                std::thread::sleep(BETWEEN_MATCHES);
            }
            Ok(Plan::Join(invite.clone()))
        };
        return soak::live(plan, &args.soak, &Required::default(), games, console);
    }
    run(
        Plan::Join(invite),
        args.out.as_deref().map(Output::create).transpose()?,
        &Required::default(),
        args.headless,
        games,
        console,
    )
}

/// Plays one live run, in a window if that is wanted and possible, and otherwise in the terminal.
pub fn run(
    plan: Plan,
    out: Option<Output>,
    required: &Required,
    stay_in_terminal: bool,
    games: &GameBuilds,
    console: &mut Console,
) -> Result<Outcome> {
    if stay_in_terminal || console.json {
        return headless(plan, out, required, games, console);
    }
    match window(plan, out, required, games, console)? {
        Shown::InWindow(outcome) => Ok(outcome),
        Shown::NoWindow { why, plan, out } => {
            console.note(&format!("{why}, so this runs in the terminal."));
            headless(*plan, out, required, games, console)
        }
    }
}

/// The result of trying to play a run in the app's window.
#[cfg_attr(not(feature = "gui"), allow(dead_code))]
enum Shown {
    InWindow(Outcome),
    /// No window could be opened. The plan and the output file are handed back, so that the run can use the terminal.
    NoWindow {
        why: String,
        plan: Box<Plan>,
        out: Option<Output>,
    },
}

#[cfg(feature = "gui")]
fn window(
    plan: Plan,
    out: Option<Output>,
    required: &Required,
    games: &GameBuilds,
    console: &mut Console,
) -> Result<Shown> {
    use super::console;
    use crate::frontends::app::{self, Opening};
    console::catch_interrupts();
    let is_demo = matches!(plan, Plan::Loopback(_));
    let mut opening = Some(Opening::Run(Box::new(plan), out));
    match (app::run(app::Shell::desktop(), games, &mut opening, || console::interrupts() > 0), opening) {
        (Err(why), Some(Opening::Run(plan, out))) => Ok(Shown::NoWindow { why: why.to_string(), plan, out }),
        (Err(why), _) => Err(why.into()),
        (Ok(Some(session)), _) if !is_demo => conclude(&session, required, console).map(Shown::InWindow),
        (Ok(_), _) => Ok(Shown::InWindow(Outcome::Well)),
    }
}

#[cfg(not(feature = "gui"))]
fn window(plan: Plan, out: Option<Output>, _: &Required, _: &GameBuilds, _: &mut Console) -> Result<Shown> {
    Ok(Shown::NoWindow { why: "This build has no app".into(), plan: Box::new(plan), out })
}

/// Opens captures or profiles in the app.
#[cfg(feature = "gui")]
pub fn open(files: &[PathBuf], games: &GameBuilds) -> Result<Outcome> {
    use super::console;
    use crate::frontends::app;
    let mut opening = Some(app::load(files)?);
    console::catch_interrupts();
    app::run(app::Shell::desktop(), games, &mut opening, || console::interrupts() > 0)
        .map_err(|why| format!("{why}; use `stepgauge report` in the terminal"))?;
    Ok(Outcome::Well)
}

#[cfg(not(feature = "gui"))]
pub fn open(_: &[PathBuf], _: &GameBuilds) -> Result<Outcome> {
    Err("this build has no app; use `stepgauge report`, or build with the default features".into())
}

/// Plays one live run in the terminal, and prints its summary.
fn headless(
    plan: Plan,
    out: Option<Output>,
    required: &Required,
    games: &GameBuilds,
    console: &mut Console,
) -> Result<Outcome> {
    let session = play(
        plan,
        Options { out, games: games.clone(), finding_folder: Some(".".into()), ..Options::default() },
        true,
        console,
    )?;
    conclude(&session, required, console)
}

/// Prints the summary of a finished session, and returns its exit status. A run that ended early is an error, unless it
/// had a desync, jam or deadlock or missed a requirement, in which case the exit status reports that instead.
fn conclude(session: &Session, required: &Required, console: &mut Console) -> Result<Outcome> {
    let status = session.status();
    if let Stage::Failed(error) = status.stage {
        return Err(error.into());
    }
    let summary = session.summary().ok_or("the run never began")?;
    let outcome = required.print(&summary, console)?;
    if let Some(path) = status.finding_capture {
        // A game that recorded itself cannot be run again here, but its recorded states can be compared.
        let command = if summary.own_loop.is_some() { "diff" } else { "replay" };
        let path = path.display();
        let finding = summary.findings.first().filter(|_| summary.desync.is_none());
        let finding = finding.map_or("desync".into(), |finding| finding.kind.to_string());
        console.note(&printable(&format!(
            "To trace the {finding}, run or hand over: stepgauge {command} {path}"
        )));
    }
    if let Some(error) = status.capture_error {
        return Err(error.into());
    }
    match summary.end_reason.filter(|reason| !reason.is_complete()) {
        Some(_) if outcome == Outcome::Well && summary.own_loop.is_some() => {
            Err("a player's stream broke off; check that its game calls finish, or merge the players' files"
                .into())
        }
        Some(reason) if outcome == Outcome::Well => Err(format!(
            "the run ended early ({reason}); check the other devices and the link, or raise settings.timeout"
        )
        .into()),
        _ => Ok(outcome),
    }
}
