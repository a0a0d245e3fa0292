//! Draws whichever page is open, other than the timeline of a run.

use super::action::Action;
use super::page::Page;
use super::state::App;
use super::{lobby, phone, theme};
use crate::game::demo;
use crate::platform::log;
use crate::run::live::Stage;
use eframe::egui::{ScrollArea, Ui};

/// The width beyond which a form's fields do not grow.
const FORM_WIDTH: f32 = 560.0;

/// Draws the open page under its tabs, and returns the action that the user asked for.
pub fn show(ui: &mut Ui, app: &mut App, is_narrow: bool) -> Option<Action> {
    let mut chosen = app.page;
    if !app.page.tabs().is_empty() {
        theme::tabs(ui, &mut chosen, app.page.tabs().iter().copied());
        ui.add_space(4.0);
    }
    let action = match app.page {
        Page::SetUp => app.setup.show(ui, is_narrow),
        Page::Library => app.library.show(ui, &app.captures_folder),
        _ => {
            let scrolling = ScrollArea::vertical().id_salt(app.page as u8).auto_shrink(false);
            scrolling.show(ui, |ui| scrolling_page(ui, app, is_narrow)).inner
        }
    };
    (chosen != app.page).then_some(Action::GoTo(chosen)).or(action)
}

fn scrolling_page(ui: &mut Ui, app: &mut App, is_narrow: bool) -> Option<Action> {
    let running = app.is_running();
    if matches!(app.page, Page::Join | Page::Listen | Page::Timeline) {
        ui.set_max_width(ui.available_width().min(FORM_WIDTH));
    }
    match app.page {
        Page::Join => {
            let action = app.forms.join_page(ui, app.touch == Some(true));
            if app.joining.is_some() {
                ui.label("Connecting...");
            }
            phone::wifi_lock(ui, &app.hardware);
            return action;
        }
        Page::Listen => {
            let action = app.forms.listen_page(ui);
            app.proxy.show(ui, &app.launcher);
            return action;
        }
        Page::Probe => app.probe.show(ui, &app.hardware, running),
        Page::Log => app.log.show(ui, log::kept()),
        Page::Compare => {
            let segments = app.view.summary.as_ref().map_or(0, |summary| summary.segments.len());
            return app.compare.show(ui, &app.captures_folder, segments);
        }
        Page::Tune | Page::Protocols | Page::Desync if app.view.summary.is_some() => {
            return about_the_run(ui, app, is_narrow);
        }
        Page::Tune | Page::Protocols | Page::Desync | Page::Timeline => waiting(ui, app),
        // These scroll by themselves.
        Page::SetUp | Page::Library => {}
    }
    None
}

/// Draws one of the pages that work on the run on screen.
fn about_the_run(ui: &mut Ui, app: &mut App, is_narrow: bool) -> Option<Action> {
    let can_apply = app.is_running() && app.view.status.cannot_change.is_none();
    let App { feed, view, page, .. } = app;
    let action = feed.with_analysis(|analysis| match page {
        Page::Desync => {
            view.desync.show(ui, &analysis.header().profile.names(), analysis.header().game == demo::id())
        }
        Page::Protocols => view.protocols.show(ui, analysis, is_narrow),
        _ => view.recommend.show(ui, analysis, view.summary.as_ref()?, can_apply),
    });
    action.flatten()
}

/// Shows what the app is waiting for while it has no run.
fn waiting(ui: &mut Ui, app: &App) {
    match (app.feed.session(), &app.view.status.stage) {
        (Some(session), Stage::Waiting(seats)) if !session.links().is_empty() => {
            lobby::listening(ui, seats, session.links())
        }
        (Some(session), Stage::Waiting(seats)) => {
            lobby::waiting(ui, seats);
            if let Some(invitation) = session.invitation() {
                lobby::invitation(ui, invitation);
            }
        }
        (Some(_), Stage::Connecting) => _ = ui.heading("Connecting..."),
        _ => _ = ui.label("There is no run on screen. Start one under Set up, or open one from the Library."),
    }
}
