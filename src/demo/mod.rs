//! The demo game: each player has a few units, which walk to where they are sent.
//!
//! All arithmetic is fixed-point. The field is the square from 0 to 1.

mod fault;

pub use fault::{Fault, FaultKind};

use crate::game::{GameId, Rules};
use crate::settings::Protocol;
use crate::units::{Interval, MAX_PEERS, PeerId, Tick};
use fault::Faults;
use fixed::types::I32F32 as Fixed;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Raise the version when the same commands would give another state.
pub fn id() -> GameId {
    GameId { name: "demo".into(), version: "1".into() }
}

pub const UNITS_EACH: usize = 3;
const FIELDS_PER_SECOND: Fixed = Fixed::lit("0.6");
/// Units sent to one point spread out over a square of this side.
const SCATTER: Fixed = Fixed::lit("0.08");
const COUNTERS: [&str; 4] = ["random_state", "random_draws", "commands_run", "command_order"];
const UNIT_FIELDS: [&str; 4] = ["x", "y", "goal_x", "goal_y"];

#[derive(Clone, Copy)]
struct Unit {
    at: [Fixed; 2],
    goal: [Fixed; 2],
}

pub struct Demo {
    random_state: u64,
    random_draws: u64,
    commands_run: u64,
    /// A running hash of the commands, so that any change of order shows for good.
    command_order: u64,
    units: Vec<Unit>,
    protocol: Protocol,
    /// These three are no part of the state. Only faults use them.
    faults: Faults,
    next_tick: Tick,
    last_interval: Option<Interval>,
}

/// Where the units are and where they are going, for drawing. It is copied out without allocating.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scene {
    pub tick: Tick,
    pub units: [[Option<Figure>; UNITS_EACH]; MAX_PEERS],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Figure {
    pub at: [f32; 2],
    pub goal: [f32; 2],
}

/// Which unit a field belongs to, counted over all players.
pub fn unit_of(field: &str) -> Option<usize> {
    field.strip_prefix("units[")?.split_once(']')?.0.parse().ok()
}

impl Scene {
    /// From a snapshot.
    pub fn from_fields(tick: Tick, fields: &[(String, String)]) -> Self {
        let mut scene = Self { tick, ..Self::default() };
        let values: Vec<f32> = fields
            .iter()
            .filter(|field| unit_of(&field.0).is_some())
            .map(|field| field.1.parse().unwrap_or(0.0))
            .collect();
        for (place, &[x, y, goal_x, goal_y]) in scene.units.iter_mut().flatten().zip(values.as_chunks().0) {
            *place = Some(Figure { at: [x, y], goal: [goal_x, goal_y] });
        }
        scene
    }
}

/// The command that sends all of the issuer's units to a point of the field.
///
/// Any bytes are a command: two each for x and y, then one that picks a unit, or all of them.
/// Missing bytes are zero.
pub fn send_all_to(point: [f32; 2]) -> Vec<u8> {
    let [x, y] = point.map(|part| ((part * 65_536.0) as u16).to_be_bytes());
    vec![x[0], x[1], y[0], y[1], UNITS_EACH as u8]
}

impl Demo {
    /// `faults` are those of the peer that runs this copy.
    pub fn new(seed: u64, protocol: Protocol, players: usize, faults: Vec<Fault>) -> Self {
        let units = (0..players * UNITS_EACH).map(|index| {
            let place = |index: usize, of: usize| Fixed::from_num(index + 1) / (of as i64 + 1);
            let at = [place(index / UNITS_EACH, players), place(index % UNITS_EACH, UNITS_EACH)];
            Unit { at, goal: at }
        });
        let units = units.collect();
        let random_state = if protocol == Protocol::Classic { 99 } else { seed };
        let faults = Faults { list: faults, seed };
        Self {
            random_state,
            protocol,
            random_draws: 0,
            commands_run: 0,
            command_order: 0,
            units,
            faults,
            next_tick: 0,
            last_interval: None,
        }
    }

    pub fn scene(&self, tick: Tick) -> Scene {
        let mut scene = Scene { tick, ..Scene::default() };
        for (place, unit) in scene.units.iter_mut().flatten().zip(&self.units) {
            *place = Some(Figure { at: unit.at.map(Fixed::to_num), goal: unit.goal.map(Fixed::to_num) });
        }
        scene
    }

    /// From 0 up to 1.
    fn draw(&mut self) -> Fixed {
        self.random_draws += 1;
        if self.faults.has_begun(FaultKind::PlatformRandom, self.next_tick) {
            // The constants of Microsoft's `rand`, which gives 15 bits.
            self.random_state =
                self.random_state.wrapping_mul(214_013).wrapping_add(2_531_011) & u64::from(u32::MAX);
            return Fixed::from_bits(((self.random_state >> 16 & 0x7fff) << 17) as i64);
        }
        if self.protocol == Protocol::Classic {
            // That scheme's own generator, which repeats after 24 draws.
            self.random_state = (25 * self.random_state + 13) % 255;
            return Fixed::from_num(self.random_state) / 255;
        }
        self.random_state = xxh3_64_with_seed(&self.random_draws.to_le_bytes(), self.random_state);
        Fixed::from_bits((self.random_state >> 32) as i64)
    }

    fn near(&mut self, point: [Fixed; 2], spread: Fixed) -> [Fixed; 2] {
        point.map(|part| (part + (self.draw() - Fixed::ONE / 2) * spread).clamp(Fixed::ZERO, Fixed::ONE))
    }
}

impl Rules for Demo {
    fn check(&mut self, tick: Tick) {
        let differs = self.faults.has_begun(FaultKind::LogDraw, tick);
        if (self.protocol == Protocol::Classic) != differs {
            self.draw();
        }
    }

    fn command(&mut self, issuer: PeerId, bytes: &[u8]) {
        self.commands_run += 1;
        self.command_order = xxh3_64_with_seed(bytes, self.command_order.wrapping_add(issuer as u64 + 1));
        let byte = |index: usize| bytes.get(index).copied().unwrap_or(0);
        let point =
            [0, 2].map(|at| Fixed::from_bits(i64::from(u16::from_be_bytes([byte(at), byte(at + 1)])) << 16));
        let chosen = usize::from(byte(4)) % (UNITS_EACH + 1);
        for unit in (0..UNITS_EACH).filter(|&unit| chosen == unit || chosen == UNITS_EACH) {
            self.units[issuer * UNITS_EACH + unit].goal = self.near(point, SCATTER);
        }
    }

    fn step(&mut self, tick: Tick, interval: Interval) {
        let has_changed = self.last_interval.replace(interval).is_some_and(|last| last != interval);
        let (length, count) = (self.faults.step_length(tick, has_changed), self.units.len());
        // One unit fidgets on every tick, so that a random stream or a step that has slipped shows in the world.
        let mut restless = (self.draw() * count as i64).to_num::<usize>();
        if self.faults.has_begun(FaultKind::UnorderedIteration, tick) {
            restless = (restless + 1 + (self.faults.luck(0) % (count as u64 - 1)) as usize) % count;
        }
        self.units[restless].goal = self.near(self.units[restless].goal, SCATTER / 32 * length);
        if self.faults.strikes(FaultKind::ExtraDraw, tick) {
            self.draw();
        }
        let stride = FIELDS_PER_SECOND * interval.span().as_micros() / 1_000_000 * length;
        let rounds = self.faults.has_begun(FaultKind::FloatRounding, tick);
        for unit in &mut self.units {
            let way = [unit.goal[0] - unit.at[0], unit.goal[1] - unit.at[1]];
            let distance = way[0].abs().max(way[1].abs());
            if distance <= stride {
                unit.at = unit.goal;
            } else {
                let part = stride / distance;
                unit.at = [unit.at[0] + way[0] * part, unit.at[1] + way[1] * part];
            }
            if rounds && distance > Fixed::ZERO {
                unit.at = unit.at.map(|part| Fixed::from_num(part.to_num::<f32>()));
            }
        }
        if self.faults.strikes(FaultKind::Uninitialised, tick) {
            let luck = self.faults.luck(tick);
            self.units[(luck % count as u64) as usize].goal[1] = Fixed::from_bits((luck >> 32) as i64);
        }
        self.next_tick = tick + 1;
    }

    fn save(&self, out: &mut Vec<u8>) {
        for counter in [self.random_state, self.random_draws, self.commands_run, self.command_order] {
            out.extend_from_slice(&counter.to_le_bytes());
        }
        for part in self.units.iter().flat_map(|unit| unit.at.iter().chain(&unit.goal)) {
            out.extend_from_slice(&part.to_le_bytes());
        }
    }

    fn fields(&self, saved: &[u8]) -> Vec<(String, String)> {
        let field = |(index, word): (usize, &[u8; 8])| match index.checked_sub(COUNTERS.len()) {
            None => (COUNTERS[index].to_owned(), u64::from_le_bytes(*word).to_string()),
            Some(index) => {
                let (unit, part) = (index / UNIT_FIELDS.len(), index % UNIT_FIELDS.len());
                (format!("units[{unit}].{}", UNIT_FIELDS[part]), Fixed::from_le_bytes(*word).to_string())
            }
        };
        saved.as_chunks().0.iter().enumerate().map(field).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fields_after(faults: Vec<Fault>, commands: &[(PeerId, &[u8])]) -> Vec<(String, String)> {
        let mut game = Demo::new(1, Protocol::Strict, 2, faults);
        commands.iter().for_each(|&(issuer, bytes)| game.command(issuer, bytes));
        game.step(0, Interval::from_hz(60.0));
        let mut saved = Vec::new();
        game.save(&mut saved);
        game.fields(&saved)
    }

    #[test]
    fn the_order_of_commands_matters_even_when_they_are_alike() {
        assert_ne!(
            fields_after(vec![], &[(0, b"x"), (1, b"x")]),
            fields_after(vec![], &[(1, b"x"), (0, b"x")])
        );
    }

    #[test]
    fn an_extra_draw_first_shows_in_the_random_fields_alone() {
        let faulty = fields_after(vec![Fault { kind: FaultKind::ExtraDraw, peer: 0, tick: 0 }], &[]);
        let clean = fields_after(vec![], &[]);
        let differing: Vec<_> =
            clean.iter().zip(&faulty).filter(|(a, b)| a != b).map(|(a, _)| &a.0).collect();
        assert_eq!(differing, ["random_state", "random_draws"]);
    }

    #[test]
    fn under_classic_the_generator_is_that_schemes_whatever_the_seed() {
        let mut game = Demo::new(7, Protocol::Classic, 2, vec![]);
        let states: Vec<_> = (0..29)
            .map(|tick| {
                game.check(tick);
                game.random_state
            })
            .collect();
        assert_eq!([&states[..5], &states[24..]], [[193, 248, 93, 43, 68]; 2]);
    }

    #[test]
    fn units_walk_to_where_they_are_sent() {
        let mut game = Demo::new(1, Protocol::Strict, 2, vec![]);
        game.command(1, &send_all_to([0.1, 0.9]));
        (0..120).for_each(|tick| game.step(tick, Interval::from_hz(60.0)));
        let arrived =
            |unit: &Option<Figure>| unit.is_some_and(|u| (u.at[0] - 0.1).hypot(u.at[1] - 0.9) < 0.08);
        assert!(game.scene(120).units[1].iter().all(arrived));
        assert!(!game.scene(120).units[0].iter().any(arrived));
    }
}
