//! Live runs: `host`, `join` and the demo, in a window if there can be one and otherwise in the terminal.

use super::args::{HostArgs, JoinArgs};
use super::console::{self, Console};
use super::{Outcome, Result, soak};
use crate::live::{self, Code, Invitation, Link, Options, Plan, Session, Stage};
use crate::platform::Output;
use crate::plugin::Games;
use crate::profile::{Override, Profile, Source};
use crate::report::terminal;
use crate::units::{HOST, text::printable};
use std::path::PathBuf;
use std::time::Duration;

const BETWEEN_MATCHES: Duration = Duration::from_secs(1);

pub fn demo(games: &Games, console: &mut Console) -> Result<Outcome> {
    let plan = |overrides: &[Override]| Source::built_in("demo")?.parse(overrides).map(Plan::Loopback);
    if !console.json {
        match window(plan(&[])?, None, games, console)? {
            Shown::InWindow(outcome) => return Ok(outcome),
            Shown::Not(why, ..) => {
                console.note(&format!("{why}, so here is a 5 s demo in the terminal: two peers on loopback."))
            }
        }
    }
    headless(plan(&[Override::flag("duration", "5s")])?, None, games, console)
}

pub fn host(args: &HostArgs, games: &Games, console: &mut Console) -> Result<Outcome> {
    if !args.run.setup.device.is_empty() {
        return Err(
            "--device is for `sim` and `tune`, since a live run has real devices; leave it out".into()
        );
    }
    let code = args.code.as_deref().map_or_else(Code::random, Code::parse)?;
    let (profile, listen) = (args.run.load(games, console)?, live::resolve_listen(&args.listen)?);
    if args.run.soak.is_asked_for() {
        profile.duration.ok_or("each match has to end; give --duration, or a profile that has one")?;
        let mut address = listen;
        let plan = |index: u64| {
            // Port 0 is chosen once, since the joiners call the same address again.
            let port = live::Port::open(address)?;
            address = port.address;
            Ok(Plan::Host {
                profile: Profile { seed: (profile.seed + index) & i64::MAX as u64, ..profile.clone() },
                port,
                code: code.clone(),
                wait: args.wait,
            })
        };
        return soak::live(plan, &args.run.soak, games, console);
    }
    let out = args.run.output()?;
    run(
        Plan::Host { profile, port: live::Port::open(listen)?, code, wait: args.wait },
        out,
        args.headless,
        games,
        console,
    )
}

pub fn join(args: &JoinArgs, games: &Games, console: &mut Console) -> Result<Outcome> {
    let mut link = Link::parse(&args.address)?;
    if link.again || link.wifi_lock {
        return Err(
            "again and wifi-lock are for the phone app; leave them out of the link, and use --matches".into(),
        );
    }
    link.code = args.code.as_deref().map(Code::parse).transpose()?.or(link.code);
    link.code.as_ref().ok_or("there is no code; add --code with the six digits that the host shows")?;
    (link.name, link.watch) = (args.name.clone().or(link.name), args.watch || link.watch);
    let invite = link.invite(args.retry)?;
    if args.soak.is_asked_for() {
        let plan = |index: u64| {
            // The host is still there for a moment after a match, and would turn an early caller away.
            std::thread::sleep(if index > 0 { BETWEEN_MATCHES } else { Duration::ZERO });
            Ok(Plan::Join(invite.clone()))
        };
        return soak::live(plan, &args.soak, games, console);
    }
    run(
        Plan::Join(invite),
        args.out.as_deref().map(Output::create).transpose()?,
        args.headless,
        games,
        console,
    )
}

fn run(
    plan: Plan,
    out: Option<Output>,
    stay_in_terminal: bool,
    games: &Games,
    console: &mut Console,
) -> Result<Outcome> {
    if stay_in_terminal || console.json {
        return headless(plan, out, games, console);
    }
    match window(plan, out, games, console)? {
        Shown::InWindow(outcome) => Ok(outcome),
        Shown::Not(why, plan, out) => {
            console.note(&format!("{why}, so this runs in the terminal."));
            headless(*plan, out, games, console)
        }
    }
}

#[cfg_attr(not(feature = "gui"), allow(dead_code))]
enum Shown {
    InWindow(Outcome),
    /// Why not, and what was to be run.
    Not(String, Box<Plan>, Option<Output>),
}

#[cfg(feature = "gui")]
fn window(plan: Plan, out: Option<Output>, games: &Games, console: &mut Console) -> Result<Shown> {
    use crate::ui::{self, Opening};
    console::catch_interrupts();
    let is_demo = matches!(plan, Plan::Loopback(_));
    let mut opening = Some(Opening::Run(Box::new(plan), out));
    match (ui::run(ui::Shell::desktop(), games, &mut opening, || console::interrupts() > 0), opening) {
        (Err(why), Some(Opening::Run(plan, out))) => Ok(Shown::Not(why, plan, out)),
        (Err(why), _) => Err(why.into()),
        (Ok(Some(session)), _) if !is_demo => conclude(&session, console).map(Shown::InWindow),
        (Ok(_), _) => Ok(Shown::InWindow(Outcome::Well)),
    }
}

#[cfg(not(feature = "gui"))]
fn window(plan: Plan, out: Option<Output>, _: &Games, _: &mut Console) -> Result<Shown> {
    Ok(Shown::Not("This build has no app".into(), Box::new(plan), out))
}

#[cfg(feature = "gui")]
pub fn open(files: &[PathBuf], games: &Games) -> Result<Outcome> {
    let mut opening = Some(crate::ui::load(files)?);
    console::catch_interrupts();
    crate::ui::run(crate::ui::Shell::desktop(), games, &mut opening, || console::interrupts() > 0)
        .map_err(|why| format!("{why}; use `stepgauge report` in the terminal"))?;
    Ok(Outcome::Well)
}

#[cfg(not(feature = "gui"))]
pub fn open(_: &[PathBuf], _: &Games) -> Result<Outcome> {
    Err("this build has no app; use `stepgauge report`, or build with the default features".into())
}

fn headless(plan: Plan, out: Option<Output>, games: &Games, console: &mut Console) -> Result<Outcome> {
    let session = play(
        plan,
        Options { out, games: games.clone(), desync_folder: Some(".".into()), ..Options::default() },
        true,
        console,
    )?;
    conclude(&session, console)
}

/// Plays one run in the terminal, to its end. A host that `invites` says how to join it.
pub fn play(plan: Plan, options: Options, invites: bool, console: &mut Console) -> Result<Session> {
    console::catch_interrupts();
    let session = Session::start(plan, options)?;
    if let Some(invitation) = session.invitation().filter(|_| invites) {
        invite(invitation, console);
    }
    let (mut interrupts, mut last_stage) = (0, Stage::Calling);
    while !session.is_over() {
        std::thread::sleep(Duration::from_millis(20));
        if console::interrupts() > interrupts {
            interrupts += 1;
            session.stop();
        }
        session.take_notices().iter().for_each(|notice| console.note(notice));
        let status = session.status();
        match &status.stage {
            Stage::Waiting(seats) if status.stage != last_stage && seats.iter().any(|seat| !seat.taken) => {
                let free: Vec<_> =
                    seats.iter().filter(|seat| !seat.taken).map(|seat| printable(&seat.name)).collect();
                console.note(&format!("Waiting for {}.", free.join(", ")));
            }
            Stage::Running if status.stage != last_stage => {
                console.note("Running. Ctrl-C stops the run and prints its summary.")
            }
            Stage::Running => console.status(|| {
                session
                    .with_analysis(|analysis| terminal::status_line(analysis, status.me.unwrap_or(HOST)))
                    .unwrap_or_default()
            }),
            Stage::Ending => {
                console.status(|| "Collecting the other devices' last events. Ctrl-C stops waiting.".into())
            }
            _ => {}
        }
        last_stage = status.stage;
    }
    Ok(session)
}

fn invite(invitation: &Invitation, console: &mut Console) {
    if console.is_terminal {
        // Black on white whatever the terminal's colours, two rows to a line.
        for rows in invitation.qr_code().chunks(2) {
            let cell = |x: usize| {
                [' ', '▀', '▄', '█']
                    [usize::from(rows[0][x]) + 2 * usize::from(rows.get(1).is_some_and(|row| row[x]))]
            };
            console.note(&format!("\x1b[30;107m{}\x1b[0m", (0..rows[0].len()).map(cell).collect::<String>()));
        }
    }
    console.note(&format!("Hosting with code {}. On another device, run:", invitation.code));
    for address in &invitation.addresses {
        console.note(&format!("  stepgauge join {address} --code {}", invitation.code));
    }
}

/// Prints the summary of a session that is over.
fn conclude(session: &Session, console: &mut Console) -> Result<Outcome> {
    let status = session.status();
    if let Stage::Failed(error) = status.stage {
        return Err(error.into());
    }
    let summary = session.summary().ok_or("the run never began")?;
    let outcome = console.summary(&summary)?;
    if let Some(path) = status.desync_capture {
        console.note(&printable(&format!(
            "To trace the desync, run or hand over: stepgauge replay {}",
            path.display()
        )));
    }
    if let Some(error) = status.capture_error {
        return Err(error.into());
    }
    match summary.end_reason.filter(|reason| !reason.is_complete()) {
        Some(reason) if outcome == Outcome::Well => Err(format!(
            "the run ended early ({reason}); check the other devices and the link, or raise settings.timeout"
        )
        .into()),
        _ => Ok(outcome),
    }
}
