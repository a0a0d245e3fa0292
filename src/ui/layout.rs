//! Where everything goes: panels on a desktop, and one column on a phone.

use super::app::{App, Tab, View};
use super::feed::Feed;
use super::forms::{Page, Wish};
use super::{banner, figures, hitches, lobby, phone, theme};
use crate::analysis::Analysis;
use crate::demo;
use crate::live::Stage;
use crate::report::words;
use crate::units::text::printable;
use eframe::egui::{
    Align, Align2, Area, CentralPanel, Frame, Id, Layout, Panel, RichText, ScrollArea, Ui, UiBuilder,
};

pub fn show(app: &mut App, ui: &mut Ui) {
    // Clear of notches and system bars.
    let safe = ui.max_rect().intersect(ui.ctx().content_rect());
    let touch = app.hardware.handset.is_some() || safe.width() < 800.0 || safe.height() < 520.0;
    if app.touch.replace(touch) != Some(touch) {
        theme::install(ui.ctx(), touch);
    }
    theme::follow(ui);
    ui.scope_builder(UiBuilder::new().max_rect(safe), |ui| {
        if touch { one_column(app, ui) } else { panels(app, ui) }
    });
}

fn panels(app: &mut App, ui: &mut Ui) {
    Panel::top("top").frame(Frame::new().fill(theme::palette().panel).inner_margin(8)).show(ui, |ui| {
        ui.horizontal(|ui| {
            ui.label(RichText::new("stepgauge").heading().strong().color(theme::palette().strong));
            ui.add_space(8.0);
            buttons(app, ui);
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                theme::chooser(ui);
                repaint_cost(app, ui)
            });
        });
        headline(app, ui);
    });
    let page = CentralPanel::default().frame(Frame::new().fill(theme::palette().background).inner_margin(8));
    if !shows_run(app) {
        page.show(ui, |ui| ScrollArea::vertical().auto_shrink(false).show(ui, |ui| before_run(app, ui)));
        return;
    }
    let running = app.is_running();
    let App { feed, view, .. } = app;
    Panel::right("side").exact_size(320.0).resizable(false).show(ui, |ui| {
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| side(feed, view, running, ui));
    });
    if view.tab == Tab::Plots {
        Panel::bottom("figures")
            .resizable(true)
            .default_size((ui.available_height() * 0.18).min(142.0))
            .size_range(70.0..=400.0)
            .show(ui, |ui| {
                view.summary.as_ref().inspect(|summary| figures::wide(ui, summary));
            });
    }
    let wish =
        page.show(ui, |ui| feed.with_analysis(|analysis| tabs(analysis, view, running, false, ui))).inner;
    wish.flatten().into_iter().for_each(|wish| app.grant(wish));
}

fn one_column(app: &mut App, ui: &mut Ui) {
    let mut column = |ui: &mut Ui| {
        ui.horizontal_wrapped(|ui| buttons(app, ui));
        headline(app, ui);
        if !shows_run(app) {
            return before_run(app, ui);
        }
        let running = app.is_running();
        let App { feed, view, hardware, .. } = app;
        let wish = feed.with_analysis(|analysis| tabs(analysis, view, running, true, ui));
        side(feed, view, running, ui);
        phone::wifi_lock(ui, hardware);
        theme::section(ui, "Segments");
        view.summary.as_ref().inspect(|summary| figures::narrow(ui, summary));
        repaint_cost(app, ui);
        wish.flatten().into_iter().for_each(|wish| app.grant(wish));
    };
    let page = CentralPanel::default().frame(Frame::new().fill(theme::palette().background).inner_margin(8));
    page.show(ui, |ui| {
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            column(ui);
            ui.add_space(8.0);
            theme::chooser(ui);
        })
    });
}

fn shows_run(app: &App) -> bool {
    app.page.is_none() && app.view.summary.is_some()
}

fn buttons(app: &mut App, ui: &mut Ui) {
    for (page, text) in [
        (Page::Host, "Host"),
        (Page::Join, "Join"),
        (Page::Open, "Open"),
        (Page::Compare, "Compare"),
        (Page::Probe, "Probe"),
    ] {
        if ui.add(theme::button(ui, text).selected(app.page == Some(page))).clicked() {
            (app.page, app.error) = (Some(page).filter(|&page| app.page != Some(page)), None);
            app.compare.look_again();
        }
    }
    let Some(session) = app.feed.session() else { return };
    if !session.is_over()
        && ui
            .add(theme::button(ui, "Stop"))
            .on_hover_text("End the run, or leave it if the others can play on")
            .clicked()
    {
        app.stop();
    }
    if app.view.summary.is_some()
        && ui.add(theme::button(ui, "Save")).on_hover_text("Write the run so far as a capture").clicked()
    {
        app.save();
    }
}

fn repaint_cost(app: &App, ui: &mut Ui) {
    if let Some(ms) = app.repaint_ms.filter(|_| app.is_running()) {
        ui.label(
            theme::figure(format!("drawing this window: {ms:3.0} ms"))
                .size(10.0)
                .color(theme::palette().faint),
        );
    }
}

fn headline(app: &mut App, ui: &mut Ui) {
    // Above a form, a verdict that changes would move the keys. Above a comparison, it would be taken for that one's.
    if let Some(summary) = app.view.summary.as_ref().filter(|_| app.page.is_none()) {
        app.feed.with_analysis(|analysis| banner::verdict(ui, analysis, summary));
        if banner::finding(ui, summary, app.feed.session().is_some()) {
            app.save();
        }
        let saved = app.view.status.desync_capture.as_ref();
        saved.inspect(|path| {
            _ = ui.label(theme::faint(printable(&format!("The run is being kept in {}", path.display()))))
        });
    }
    if let Some(error) = &app.error {
        ui.label(RichText::new(error).color(theme::palette().bad));
    } else if let Some((notice, f64::MAX)) = &app.notice {
        ui.label(notice);
    } else if let Some((notice, _)) = &app.notice {
        // One that passes would move every control twice, so it floats.
        Area::new(Id::unique("notice")).anchor(Align2::CENTER_BOTTOM, [0.0, -12.0]).interactable(false).show(
            ui.ctx(),
            |ui| {
                ui.set_max_width(ui.ctx().content_rect().width() - 32.0);
                Frame::popup(ui.style()).show(ui, |ui| ui.label(notice))
            },
        );
    }
}

/// A form, the lobby, or a word on what is being waited for.
fn before_run(app: &mut App, ui: &mut Ui) {
    if app.page != Some(Page::Compare) {
        ui.set_max_width(ui.available_width().min(560.0));
    }
    ui.add_space(8.0);
    if let Some(page) = app.page {
        let (mut wish, running) = (app.forms.show(ui, page, app.touch == Some(true)), app.is_running());
        let segments = app.view.summary.as_ref().map_or(0, |summary| summary.segments.len());
        match page {
            Page::Host | Page::Join => phone::wifi_lock(ui, &app.hardware),
            Page::Probe => app.probe.show(ui, &app.hardware, running),
            Page::Compare => wish = app.compare.show(ui, &app.captures_folder, segments),
            _ => {}
        }
        if app.view.summary.is_some() {
            if !matches!(page, Page::Probe | Page::Compare) {
                ui.label(theme::faint("This replaces the run on screen. Save that first if you need it."));
            }
            if ui.button("Back to the run").clicked() {
                app.page = None;
            }
        }
        if app.is_working() {
            ui.label("Working...");
        }
        return wish.into_iter().for_each(|wish| app.grant(wish));
    }
    match (app.feed.session(), &app.view.status.stage) {
        (Some(session), Stage::Waiting(seats)) => {
            lobby::waiting(ui, seats);
            session.invitation().inspect(|invitation| lobby::invitation(ui, invitation));
        }
        (Some(_), Stage::Calling) => _ = ui.heading("Connecting..."),
        _ => _ = ui.label("Choose Host, Join or Open."),
    }
}

/// In one column the whole page scrolls. Otherwise the tab fills what is left.
fn tabs(analysis: &Analysis, view: &mut View, running: bool, one_column: bool, ui: &mut Ui) -> Option<Wish> {
    let View { summary, tab, lives, versus, recommend, desync, .. } = view;
    let diagnoses = summary.as_ref().map_or(&[][..], |summary| &summary.diagnoses);
    let has_finding = summary.as_ref().is_some_and(|summary| summary.has_finding());
    let has_desync = summary.as_ref().is_some_and(|summary| summary.desync.is_some());
    let findings =
        if diagnoses.is_empty() { "Findings".into() } else { format!("Findings ({})", diagnoses.len()) };
    let mut wish = None;
    let names = [
        (Tab::Plots, "Plots"),
        (Tab::Recommend, "Recommend"),
        (Tab::Desync, "Desync"),
        (Tab::Findings, &findings),
        (Tab::Commands, "Commands"),
        (Tab::Versus, if one_column { "Protocols" } else { "Classic and strict" }),
    ];
    ui.horizontal_wrapped(|ui| {
        for (each, name) in names.into_iter().filter(|name| name.0 != Tab::Desync || has_desync) {
            if ui.add(theme::button(ui, name).selected(*tab == each)).clicked() {
                wish = match each {
                    Tab::Recommend if recommend.is_unused() => Some(Wish::Recommend),
                    Tab::Desync => Some(Wish::Replay),
                    _ => None,
                };
                *tab = each;
            }
        }
    });
    ui.separator();
    let tab = *tab;
    let mut content = |ui: &mut Ui| match tab {
        Tab::Findings if diagnoses.is_empty() && has_finding => {
            _ = ui.label(
                "The desync above did not come from the protocol or a pacer. Look at the game, under Desync.",
            )
        }
        Tab::Findings if diagnoses.is_empty() => {
            _ = ui.label("No flaw of the protocol or of a pacer has struck.")
        }
        Tab::Findings => banner::diagnoses(ui, diagnoses),
        Tab::Recommend => {
            let asked = summary.as_ref().and_then(|summary| recommend.show(ui, analysis, summary, running));
            wish = wish.take().or(asked);
        }
        Tab::Desync => {
            let asked =
                desync.show(ui, &analysis.header().profile.names(), analysis.header().game == demo::id());
            wish = wish.take().or(asked);
        }
        Tab::Commands => lives.show(ui, analysis),
        Tab::Versus => {
            wish = versus.show(ui, analysis, one_column).map(|profile| Wish::Run(Box::new(profile)))
        }
        Tab::Plots => {}
    };
    match tab {
        Tab::Plots => plots(analysis, view, running, one_column, ui),
        _ if one_column => content(ui),
        _ => _ = ScrollArea::vertical().id_salt(tab as u8).auto_shrink(false).show(ui, content),
    }
    wish
}

fn plots(analysis: &Analysis, view: &mut View, running: bool, one_column: bool, ui: &mut Ui) {
    let controls = |ui: &mut Ui, view: &mut View| {
        ui.horizontal_wrapped(|ui| {
            view.plots.axis.controls(ui, running);
            view.plots.legend(ui, analysis, view.status.me);
        });
        if !running {
            view.plots.axis.scrubber(ui, analysis);
        }
        match view.plots.chosen {
            Some(chosen) => hitches::explain(ui, analysis, chosen),
            None => _ = ui.label(theme::faint("Shaded bands are stalls. Click a hitch to see its cause.")),
        }
    };
    // On a phone the plots come first, or the first screen would be all buttons.
    if one_column {
        view.plots.show(ui, analysis, 500.0, true);
        controls(ui, view);
    } else {
        controls(ui, view);
        view.plots.show(ui, analysis, ui.available_height(), false);
    }
}

fn side(feed: &Feed, view: &mut View, running: bool, ui: &mut Ui) {
    let current = feed.with_analysis(|analysis| analysis.segments().iter().copied().enumerate().next_back());
    let (Some((index, segment)), Some(summary)) = (current.flatten(), &view.summary) else { return };
    ui.add_space(4.0);
    if summary.own_loop.is_some() {
        ui.label(words::settings_told(&summary.settings));
        feed.with_analysis(|analysis| hitches::worst(ui, analysis, &mut view.plots));
        return;
    }
    ui.label(
        RichText::new(if running { "Tune all peers" } else { "Settings at the end" })
            .strong()
            .color(theme::palette().strong),
    );
    ui.add_enabled_ui(running, |ui| {
        view.tune.settings(ui, index, segment);
        ui.collapsing("Emulated link impairment", |ui| view.tune.link(ui, index, segment));
    });
    summary.segments.last().inspect(|segment| figures::pacers(ui, &segment.peers));
    if let Some((session, me)) =
        feed.session().zip(view.status.me).filter(|_| running && summary.game == demo::id())
    {
        theme::section(ui, "Feel the delay");
        view.feel.show(
            ui,
            session,
            me,
            &summary.peers.iter().map(|peer| peer.name.as_str()).collect::<Vec<_>>(),
        );
    }
    feed.with_analysis(|analysis| hitches::worst(ui, analysis, &mut view.plots));
    if let Some(invitation) = feed.session().and_then(|session| session.invitation()).filter(|_| running) {
        ui.collapsing("Let a device watch", |ui| lobby::invitation(ui, invitation));
    }
}
