//! The layout of the window: panels on a desktop, and a pinned plot over tabs on a phone or in a small window.

use super::action::Action;
use super::drawer::Drawer;
use super::page::{MAIN_PAGES, Page};
use super::plots::Parts;
use super::state::App;
use super::view::{SideTab, View};
use super::{inspector, pages, phone, theme, top_bar, tuning_panel};
use crate::analysis::Analysis;
use crate::analysis::metrics::Chart;
use eframe::egui::{
    Align, Button, CentralPanel, Color32, ComboBox, Frame, Layout, Margin, Panel, ScrollArea, Ui, UiBuilder,
};

/// The height of a row that a finger has to hit.
const TOUCH_ROW: f32 = 48.0;

/// Draws the whole window, in the layout that suits its size and device, and carries out what the user asked for.
pub fn show(app: &mut App, ui: &mut Ui) {
    // Keep clear of a phone's notch and system bars.
    let safe = ui.max_rect().intersect(ui.ctx().content_rect());
    let touch = app.hardware.handset.is_some() || safe.width() < 800.0 || safe.height() < 520.0;
    let was_touch = app.touch.replace(touch);
    if was_touch != Some(touch) {
        theme::install(ui.ctx(), touch);
    }
    if was_touch.is_none() {
        theme::install_fonts(ui.ctx());
        ui.ctx().request_repaint();
        return;
    }
    theme::follow(ui);
    let mut actions = Vec::new();
    ui.scope_builder(UiBuilder::new().max_rect(safe), |ui| {
        if touch { for_a_phone(app, ui, &mut actions) } else { for_a_desktop(app, ui, &mut actions) }
    });
    if app.picture_in.is_none() {
        app.toasts.show(ui.ctx(), touch);
    }
    for action in actions {
        app.perform(action);
        ui.ctx().request_repaint();
    }
}

fn frame(fill: Color32, [across, down]: [i8; 2]) -> Frame {
    Frame::new().fill(fill).inner_margin(Margin::symmetric(across, down))
}

fn shows_timeline(app: &App) -> bool {
    app.page == Page::Timeline && app.view.summary.is_some()
}

/// Shows a button of this `size` for each main page.
fn navigation(ui: &mut Ui, current: Page, size: [f32; 2], actions: &mut Vec<Action>) {
    for (page, name) in MAIN_PAGES {
        if ui.add_sized(size, Button::selectable(current.main_page() == page, name)).clicked() {
            actions.push(Action::GoTo(page));
        }
    }
}

fn for_a_desktop(app: &mut App, ui: &mut Ui, actions: &mut Vec<Action>) {
    let palette = theme::palette();
    Panel::top("top").exact_size(36.0).resizable(false).frame(frame(palette.panel, [10, 4])).show(ui, |ui| {
        actions.extend(top_bar::desktop(ui, app));
    });
    Panel::left("pages").exact_size(88.0).resizable(false).frame(frame(palette.panel, [6, 8])).show(
        ui,
        |ui| {
            navigation(ui, app.page, [ui.available_width(), 34.0], actions);
            ui.with_layout(Layout::bottom_up(Align::Center), |ui| {
                theme::chooser(ui);
                repaint_cost(app, ui);
            });
        },
    );
    if shows_timeline(app) {
        Panel::right("side").exact_size(330.0).resizable(false).frame(frame(palette.panel, [10, 6])).show(
            ui,
            |ui| {
                let tab = &mut app.view.side_tab;
                if matches!(tab, SideTab::Tables | SideTab::View) {
                    *tab = SideTab::Sliders;
                }
                theme::tabs(ui, tab, [(SideTab::Sliders, "Sliders"), (SideTab::Inspector, "Inspector")]);
                ui.add_space(4.0);
                actions.extend(side_tab(app, ui));
            },
        );
    }
    // Above a comparison, the verdict would be mistaken for the comparison's.
    if matches!(app.page.main_page(), Page::Timeline | Page::Tune) && app.view.summary.is_some() {
        let has_finding = app.view.summary.as_ref().is_some_and(|summary| summary.has_finding());
        let fill = if has_finding {
            palette.alarm.lerp_to_gamma(palette.background, 0.6)
        } else {
            palette.background
        };
        Panel::top("verdict")
            .exact_size(top_bar::VERDICT_HEIGHT)
            .resizable(false)
            .frame(frame(fill, [10, 3]))
            .show(ui, |ui| {
                actions.extend(top_bar::verdict(ui, app));
            });
    }
    let page = CentralPanel::default().frame(frame(palette.background, [10, 6]));
    if !shows_timeline(app) {
        page.show(ui, |ui| actions.extend(pages::show(ui, app, ui.available_width() < 820.0)));
        return;
    }
    let drawer = Panel::bottom("drawer")
        .resizable(true)
        .default_size(ui.available_height() * 0.2)
        .size_range(60.0..=500.0);
    drawer.frame(frame(palette.panel, [10, 4])).show(ui, |ui| tables(app, ui));
    page.show(ui, |ui| {
        view_controls(app, ui);
        let parts = Parts {
            charts: &charts(app),
            has_overview: true,
            has_lanes: true,
            height: ui.available_height() - 4.0,
        };
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| timeline(app, ui, &parts));
    });
}

fn for_a_phone(app: &mut App, ui: &mut Ui, actions: &mut Vec<Action>) {
    let palette = theme::palette();
    Panel::top("phone top")
        .exact_size(TOUCH_ROW + 4.0)
        .resizable(false)
        .frame(frame(palette.panel, [8, 2]))
        .show(ui, |ui| {
            actions.extend(top_bar::phone(ui, app));
        });
    let is_upright = ui.available_height() > ui.available_width() * 0.75;
    if is_upright {
        Panel::bottom("phone pages")
            .exact_size(TOUCH_ROW + 2.0)
            .resizable(false)
            .frame(frame(palette.panel, [0, 0]))
            .show(ui, |ui| {
                ui.spacing_mut().item_spacing.x = 0.0;
                let size = [ui.available_width() / MAIN_PAGES.len() as f32, TOUCH_ROW];
                ui.horizontal(|ui| navigation(ui, app.page, size, actions));
            });
    } else {
        Panel::left("phone rail").exact_size(80.0).resizable(false).frame(frame(palette.panel, [2, 2])).show(
            ui,
            |ui| {
                navigation(ui, app.page, [ui.available_width(), TOUCH_ROW], actions);
            },
        );
    }
    let page = CentralPanel::default().frame(frame(palette.background, [8, 2]));
    if !shows_timeline(app) {
        page.show(ui, |ui| actions.extend(pages::show(ui, app, true)));
        return;
    }
    let pinned = if is_upright {
        Panel::top("pinned").exact_size(ui.available_height() * 0.42)
    } else {
        Panel::left("pinned beside").exact_size(ui.available_width() * 0.55)
    };
    pinned.resizable(false).frame(frame(palette.background, [4, 2])).show(ui, |ui| pinned_plot(app, ui));
    page.show(ui, |ui| {
        let tabs = [
            (SideTab::Sliders, "Sliders"),
            (SideTab::Inspector, "Inspector"),
            (SideTab::Tables, "Tables"),
            (SideTab::View, "View"),
        ];
        theme::tabs(ui, &mut app.view.side_tab, tabs);
        actions.extend(side_tab(app, ui));
    });
}

/// Draws the one plot that a phone has room for, under the tabs that choose it.
fn pinned_plot(app: &mut App, ui: &mut Ui) {
    let charts = charts(app);
    // The last run may have had more charts than this one.
    app.view.pinned_plot = app.view.pinned_plot.min(charts.len());
    let names = charts.iter().map(|chart| chart.short_title).chain(["Packets"]);
    theme::tabs(ui, &mut app.view.pinned_plot, names.enumerate());
    let chosen = charts.get(app.view.pinned_plot..=app.view.pinned_plot).unwrap_or_default();
    let height = ui.available_height() - 4.0;
    let parts = Parts { charts: chosen, has_overview: true, has_lanes: chosen.is_empty(), height };
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| timeline(app, ui, &parts));
}

/// The charts of the run that is open.
fn charts(app: &App) -> Vec<&'static Chart> {
    app.feed.with_analysis(Analysis::charts).unwrap_or_default()
}

fn timeline(app: &mut App, ui: &mut Ui, parts: &Parts<'_>) {
    let View { plots, incidents, .. } = &mut app.view;
    app.feed.with_analysis(|analysis| plots.show(ui, analysis, &incidents.worst_first, parts));
}

/// Shows the buttons that move the view, and those that hide peers.
fn view_controls(app: &mut App, ui: &mut Ui) {
    let running = app.is_running();
    let View { plots, status, .. } = &mut app.view;
    ui.horizontal_wrapped(|ui| {
        app.feed.with_analysis(|analysis| plots.legend(ui, analysis, status.me));
        ui.add_space(8.0);
        plots.controls(ui, running);
    });
}

/// Draws the drawer's tabs and its open table. A phone has a list in place of the tabs.
fn tables(app: &mut App, ui: &mut Ui) {
    let View { drawer, summary: Some(summary), incidents, plots, .. } = &mut app.view else { return };
    let incidents = &incidents.worst_first;
    // A panel shrinks to its content, which would move the plots whenever a tab had little in it.
    ui.set_min_height(ui.available_height());
    let tabs = Drawer::tabs(summary, incidents);
    if app.touch == Some(true) {
        let current = tabs.iter().find(|(tab, _)| *tab == drawer.tab).map_or("", |(_, name)| name);
        ComboBox::from_id_salt("table").selected_text(current).height(5.5 * TOUCH_ROW).show_ui(ui, |ui| {
            for (tab, name) in &tabs {
                ui.selectable_value(&mut drawer.tab, *tab, name);
            }
        });
    } else {
        theme::tabs(ui, &mut drawer.tab, tabs);
    }
    app.feed.with_analysis(|analysis| drawer.show(ui, analysis, summary, incidents, plots));
}

/// Draws the open tab of the panel beside or under the plots, and returns the action that the user asked for.
fn side_tab(app: &mut App, ui: &mut Ui) -> Option<Action> {
    let running = app.is_running();
    let scrolling = ScrollArea::vertical().id_salt(app.view.side_tab as u8).auto_shrink(false);
    match app.view.side_tab {
        SideTab::Inspector => {
            let show =
                |ui: &mut Ui| app.feed.with_analysis(|analysis| inspector::show(ui, analysis, &mut app.view));
            return scrolling.show(ui, show).inner.flatten();
        }
        SideTab::Sliders => {
            scrolling.show(ui, |ui| {
                tuning_panel::show(&app.feed, &mut app.view, running, ui);
                if app.proxy.is_running() && app.listening.is_some() {
                    theme::section(ui, "The proxy's link");
                    app.proxy.sliders(ui);
                }
                phone::wifi_lock(ui, &app.hardware);
            });
        }
        SideTab::Tables => tables(app, ui),
        SideTab::View => {
            scrolling.show(ui, |ui| {
                view_controls(app, ui);
                repaint_cost(app, ui);
            });
        }
    }
    None
}

/// Shows the processor time of a repaint during a live run, since drawing competes with the run.
fn repaint_cost(app: &App, ui: &mut Ui) {
    if let Some(ms) = app.throttle.cost_ms().filter(|_| app.is_running()) {
        ui.label(theme::faint(format!("a repaint takes {ms:.0} ms")).size(10.0));
    }
}
