//! The Desync tab: the ticks around the bad one, with each peer's world and the fields that differ.

use super::feed::{self, Feed};
use super::forms::Wish;
use super::{feel, theme};
use crate::analysis::{Fields, differing};
use crate::demo::Scene;
use crate::desync::{self, Replay};
use crate::platform;
use crate::plugin::Games;
use crate::report::plot::Tone;
use crate::report::{self, words};
use crate::units::{Tick, text::printable};
use eframe::egui::{Key, RichText, Sense, Slider, Ui, vec2};
use std::path::Path;
use std::thread::{self, JoinHandle};

const FIELDS_SHOWN: usize = 60;

#[derive(Default)]
pub struct DesyncTab {
    job: Option<JoinHandle<Result<Replay, String>>>,
    replay: Option<Result<Replay, String>>,
    tick: Option<Tick>,
}

impl DesyncTab {
    /// Replays the run so far.
    pub fn start(&mut self, feed: &Feed, games: Games) {
        if let Some((header, events)) = feed.events().filter(|_| self.job.is_none()) {
            self.job = Some(thread::spawn(move || {
                platform::defer_this_thread();
                desync::replay(&header.with_games(&games)?, &events).map_err(|error| error.to_string())
            }));
        }
    }

    pub fn show(&mut self, ui: &mut Ui, names: &[&str], is_demo: bool) -> Option<Wish> {
        if let Some(job) = self.job.take_if(|job| job.is_finished()) {
            self.replay = job.join().ok();
        }
        let replay = match &self.replay {
            Some(Ok(replay)) => replay,
            Some(Err(error)) => {
                ui.label(RichText::new(error).color(theme::palette().bad));
                return None;
            }
            None => {
                ui.ctx().request_repaint_after(std::time::Duration::from_millis(100));
                ui.label("Running it again...");
                return None;
            }
        };
        let desync = replay.desync.as_ref()?;
        let facts = words::likely(desync).into_iter().chain(report::desync::replay_facts(replay));
        facts.for_each(|fact| _ = ui.label(printable(&fact)));
        let shrink =
            ui.add(theme::button(ui, "Shrink")).on_hover_text("Save the smallest profile that still fails");
        let wish = shrink.clicked().then_some(Wish::Shrink);
        let (Some(&first), Some(&last)) = (replay.states.keys().next(), replay.states.keys().next_back())
        else {
            return wish;
        };
        let tick = self.tick.get_or_insert(desync.tick);
        step(ui, tick, first..=last, desync.tick);
        let unknown = vec![None; names.len()];
        let states = replay.states.get(tick).unwrap_or(&unknown);
        let known: Vec<_> = states.iter().flatten().collect();
        let mut fields: Vec<&str> = Vec::new();
        known
            .iter()
            .flat_map(|state| differing(known[0], state))
            .for_each(|name| fields.extend((!fields.contains(&name)).then_some(name)));
        let (text, colour) = match fields.len() {
            0 if known.len() < 2 => {
                (format!("Too few states of tick {tick} are known to compare."), theme::palette().warning)
            }
            0 => (format!("After tick {tick} the states agree."), theme::palette().good),
            1 => (format!("After tick {tick}, 1 field differs."), theme::palette().bad),
            count => (format!("After tick {tick}, {count} fields differ."), theme::palette().bad),
        };
        ui.label(RichText::new(text).color(colour));
        if is_demo {
            worlds(ui, *tick, states, &fields, names);
        }
        let value = |state: &Option<Fields>, name: &str| {
            state
                .iter()
                .flatten()
                .find(|field| field.0 == name)
                .map_or("no data".into(), |field| field.1.clone())
        };
        let rows = fields.iter().take(FIELDS_SHOWN).map(|&name| {
            [name.into()].into_iter().chain(states.iter().map(|state| value(state, name))).collect()
        });
        let heads =
            (!fields.is_empty()).then(|| ["field"].iter().chain(names).map(|&head| head.into()).collect());
        theme::table(ui, "fields", heads.into_iter().chain(rows).map(|row| (Tone::Plain, row)));
        if !replay.commands_before.is_empty() {
            ui.add_space(6.0);
            theme::table(
                ui,
                "commands",
                report::desync::commands_before(replay).into_iter().map(|row| (Tone::Plain, row)),
            );
        }
        wish
    }
}

/// A job that shrinks the run so far into a new file of `folder`, and says where.
pub fn shrinking(
    feed: &Feed,
    games: Games,
    folder: &Path,
) -> Option<impl FnOnce() -> Result<String, String> + Send + use<>> {
    let (header, events) = feed.events()?;
    let path = platform::new_path(folder, &format!("repro {}", platform::time_stamp()), "toml");
    Some(move || {
        platform::defer_this_thread();
        let shrunk = desync::shrink(&header.with_games(&games)?, &events, None, &|_| false)
            .map_err(|error| error.to_string())?;
        feed::write(&path, &report::desync::repro(&shrunk))?;
        Ok(format!("Saved as {}. {}", path.display(), report::desync::shrunk(&shrunk)))
    })
}

fn step(ui: &mut Ui, tick: &mut Tick, ticks: std::ops::RangeInclusive<Tick>, bad_tick: Tick) {
    let pressed = |ui: &Ui, key: Key| {
        ui.memory(|memory| memory.focused().is_none()) && ui.input(|input| input.key_pressed(key))
    };
    ui.horizontal_wrapped(|ui| {
        if ui.add(theme::button(ui, "Back")).clicked() || pressed(ui, Key::ArrowLeft) {
            *tick = tick.saturating_sub(1);
        }
        if ui.add(theme::button(ui, "Forward")).clicked() || pressed(ui, Key::ArrowRight) {
            *tick += 1;
        }
        if ui.add(theme::button(ui, "First bad tick")).clicked() {
            *tick = bad_tick;
        }
    });
    *tick = (*tick).clamp(*ticks.start(), *ticks.end());
    ui.spacing_mut().slider_width = (ui.available_width() - 110.0).max(60.0);
    ui.add(Slider::new(tick, ticks).prefix("tick "));
}

/// A unit that differs has a ring, since the difference is often too small to see.
fn worlds(ui: &mut Ui, tick: Tick, states: &[Option<Fields>], fields: &[&str], names: &[&str]) {
    let count = ((ui.available_width() / 160.0) as usize).clamp(1, states.len().min(4));
    let peers: Vec<_> = states.iter().enumerate().collect();
    for row in peers.chunks(count) {
        ui.columns(count, |columns| {
            for (ui, &(peer, state)) in columns.iter_mut().zip(row) {
                theme::compact(ui, |ui| {
                    ui.label(
                        RichText::new(format!("The world of {}", printable(names[peer])))
                            .color(theme::colour(peer)),
                    )
                });
                let (response, painter) = ui.allocate_painter(
                    vec2(ui.available_width(), (ui.available_width() * 0.7).min(230.0)),
                    Sense::hover(),
                );
                let scene = state.as_ref().map(|state| Scene::from_fields(tick, state));
                feel::draw(&painter, response.rect, scene.as_ref(), names, |unit| {
                    fields.iter().any(|name| crate::demo::unit_of(name) == Some(unit))
                });
            }
        });
    }
}
