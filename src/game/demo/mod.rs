//! The demo game: each player has a few units, which walk to where they are sent.
//!
//! All arithmetic is fixed-point. The playing field is the square from 0 to 1 on both axes.

mod fault;

pub use fault::{Fault, FaultKind};

use crate::game::{GameId, Rules};
use crate::model::units::{Interval, MAX_PEERS, PeerId, Tick};
use fault::Faults;
use fixed::types::I32F32 as Fixed;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Returns the demo game's name and version. Raise the version when the same commands would give a different state.
pub fn id() -> GameId {
    GameId { name: "demo".into(), version: "1".into() }
}

/// The number of units that each player has.
pub const UNITS_PER_PLAYER: usize = 3;
/// How far a unit walks in a second, in widths of the playing field.
const UNIT_SPEED: Fixed = Fixed::lit("0.6");
/// The side of the square over which units spread out when they are sent to one point.
const SCATTER: Fixed = Fixed::lit("0.08");
/// The names of the 64-bit words that begin a saved state, in order.
const COUNTERS: [&str; 4] = ["random_state", "random_draws", "commands_run", "command_order"];
/// The names of the 64-bit words that are saved for each unit, in order.
const UNIT_FIELDS: [&str; 4] = ["x", "y", "goal_x", "goal_y"];

/// A unit's position and the point that it is walking to, each as x and y.
#[derive(Clone, Copy)]
struct Unit {
    at: [Fixed; 2],
    goal: [Fixed; 2],
}

impl Unit {
    /// Moves in a straight line towards the goal, by at most `stride` along each axis.
    fn walk(&mut self, stride: Fixed, rounds_to_f32: bool) {
        let offset = [self.goal[0] - self.at[0], self.goal[1] - self.at[1]];
        let distance = offset[0].abs().max(offset[1].abs());
        if distance <= stride {
            self.at = self.goal;
        } else {
            let share = stride / distance;
            self.at = [self.at[0] + offset[0] * share, self.at[1] + offset[1] * share];
        }
        if rounds_to_f32 && distance > Fixed::ZERO {
            self.at = self.at.map(|coordinate| Fixed::from_num(coordinate.to_num::<f32>()));
        }
    }
}

/// Where the demo gets its random numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Randomness {
    /// A good generator, which starts from the run's seed.
    Seeded,
    /// The generator of the games that the classic protocol comes from. It has a fixed seed and repeats after 24 draws,
    /// and every check tick draws one number from it.
    ShortCycle,
}

/// One peer's instance of the demo game.
pub struct Demo {
    random_state: u64,
    random_draws: u64,
    commands_run: u64,
    /// A running hash of the commands, so that running them in a different order changes the state permanently.
    command_order: u64,
    /// All the units, in order of player.
    units: Vec<Unit>,
    randomness: Randomness,
    /// The bugs that are planted in this instance. They are not saved with the state.
    faults: Faults,
    /// The tick that will be stepped next. Only faults use it, and it is not saved.
    next_tick: Tick,
    /// The interval of the previous step. Only faults use it, and it is not saved.
    last_interval: Option<Interval>,
    /// The latest rollback, for drawing. It is not saved.
    correction: Option<Correction>,
    /// Where each unit was just before that rollback, and where it was after the same tick had run again.
    jumps: Vec<[[Fixed; 2]; 2]>,
}

/// A rollback of the demo game.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Correction {
    /// The tick that was about to run for the first time.
    pub before_tick: Tick,
    /// How many ticks ran again.
    pub ticks: u64,
}

/// The demo game's units after one tick, for drawing. Its size is fixed, so that the thread that runs the ticks can
/// copy it out without allocating.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scene {
    pub tick: Tick,
    /// Each player's units. The entries of players who are not in the run are `None`.
    pub units: [[Option<DrawnUnit>; UNITS_PER_PLAYER]; MAX_PEERS],
    /// The latest rollback, if there has been one.
    pub correction: Option<Correction>,
}

/// A unit as it is drawn: its position and its goal, each as x and y from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DrawnUnit {
    pub at: [f32; 2],
    pub goal: [f32; 2],
    /// Where the latest rollback moved it from, and to.
    pub jump: [[f32; 2]; 2],
}

/// Returns the index of the unit that a field such as `units[4].x` belongs to. Units are counted over all players.
pub fn unit_of(field: &str) -> Option<usize> {
    field.strip_prefix("units[")?.split_once(']')?.0.parse().ok()
}

impl Scene {
    /// Rebuilds a scene from the named fields of a snapshot.
    pub fn from_fields(tick: Tick, fields: &[(String, String)]) -> Self {
        let mut scene = Self { tick, ..Self::default() };
        let values: Vec<f32> = fields
            .iter()
            .filter(|(name, _)| unit_of(name).is_some())
            .map(|(_, value)| value.parse().unwrap_or(0.0))
            .collect();
        for (place, &[x, y, goal_x, goal_y]) in scene.units.iter_mut().flatten().zip(values.as_chunks().0) {
            *place = Some(DrawnUnit { at: [x, y], goal: [goal_x, goal_y], jump: Default::default() });
        }
        scene
    }
}

/// Encodes the command that sends all of the issuer's units to `point`, whose x and y run from 0 to 1 across the
/// playing field.
///
/// Any bytes are a valid command: two each for x and y, and then one that picks a unit or all of them. Missing bytes
/// count as zero.
pub fn send_all_to(point: [f32; 2]) -> Vec<u8> {
    let [x, y] = point.map(|part| ((part * 65_536.0) as u16).to_be_bytes());
    vec![x[0], x[1], y[0], y[1], UNITS_PER_PLAYER as u8]
}

impl Demo {
    /// Creates the game in its starting state. `faults` are the bugs planted in the peer that runs this instance.
    pub fn new(seed: u64, randomness: Randomness, players: usize, faults: Vec<Fault>) -> Self {
        let units = (0..players * UNITS_PER_PLAYER).map(|index| {
            let place = |index: usize, of: usize| Fixed::from_num(index + 1) / (of as i64 + 1);
            let at =
                [place(index / UNITS_PER_PLAYER, players), place(index % UNITS_PER_PLAYER, UNITS_PER_PLAYER)];
            Unit { at, goal: at }
        });
        let units = units.collect();
        let random_state = match randomness {
            Randomness::Seeded => seed,
            Randomness::ShortCycle => 99,
        };
        let faults = Faults { list: faults, seed };
        Self {
            random_state,
            randomness,
            random_draws: 0,
            commands_run: 0,
            command_order: 0,
            units,
            faults,
            next_tick: Tick::ZERO,
            last_interval: None,
            correction: None,
            jumps: vec![Default::default(); players * UNITS_PER_PLAYER],
        }
    }

    /// Returns the units' current positions and goals, labelled with `tick`.
    pub fn scene(&self, tick: Tick) -> Scene {
        let mut scene = Scene { tick, correction: self.correction, ..Scene::default() };
        let drawn = |point: [Fixed; 2]| point.map(Fixed::to_num);
        for ((place, unit), jump) in scene.units.iter_mut().flatten().zip(&self.units).zip(&self.jumps) {
            *place = Some(DrawnUnit { at: drawn(unit.at), goal: drawn(unit.goal), jump: jump.map(drawn) });
        }
        scene
    }

    /// Draws a random number that is at least 0 and less than 1.
    fn draw_random(&mut self) -> Fixed {
        self.random_draws += 1;
        if self.faults.has_begun(FaultKind::PlatformRandom, self.next_tick) {
            // The constants of Microsoft's `rand`, which gives 15 bits.
            self.random_state =
                self.random_state.wrapping_mul(214_013).wrapping_add(2_531_011) & u64::from(u32::MAX);
            return Fixed::from_bits(((self.random_state >> 16 & 0x7fff) << 17) as i64);
        }
        if self.randomness == Randomness::ShortCycle {
            self.random_state = (25 * self.random_state + 13) % 255;
            return Fixed::from_num(self.random_state) / 255;
        }
        self.random_state = xxh3_64_with_seed(&self.random_draws.to_le_bytes(), self.random_state);
        Fixed::from_bits((self.random_state >> 32) as i64)
    }

    /// Draws a point from the square of side `spread` around `point`, clamped to the playing field.
    fn random_point_near(&mut self, point: [Fixed; 2], spread: Fixed) -> [Fixed; 2] {
        point.map(|part| {
            (part + (self.draw_random() - Fixed::ONE / 2) * spread).clamp(Fixed::ZERO, Fixed::ONE)
        })
    }
}

impl Rules for Demo {
    fn check(&mut self, tick: Tick) {
        let has_fault = self.faults.has_begun(FaultKind::LogDraw, tick);
        if (self.randomness == Randomness::ShortCycle) != has_fault {
            self.draw_random();
        }
    }

    fn command(&mut self, issuer: PeerId, bytes: &[u8]) {
        self.commands_run += 1;
        self.command_order = xxh3_64_with_seed(bytes, self.command_order.wrapping_add(issuer.0 as u64 + 1));
        let byte = |index: usize| bytes.get(index).copied().unwrap_or(0);
        let point =
            [0, 2].map(|at| Fixed::from_bits(i64::from(u16::from_be_bytes([byte(at), byte(at + 1)])) << 16));
        let chosen = usize::from(byte(4)) % (UNITS_PER_PLAYER + 1);
        for unit in (0..UNITS_PER_PLAYER).filter(|&unit| chosen == unit || chosen == UNITS_PER_PLAYER) {
            self.units[issuer.0 * UNITS_PER_PLAYER + unit].goal = self.random_point_near(point, SCATTER);
        }
    }

    fn step(&mut self, tick: Tick, interval: Interval) {
        let has_changed = self.last_interval.replace(interval).is_some_and(|last| last != interval);
        let length = self.faults.step_length(tick, has_changed);
        let count = self.units.len();
        // One unit's goal is nudged on every tick, so that a wrong random number or step length affects positions.
        let mut nudged = (self.draw_random() * count as i64).to_num::<usize>();
        if self.faults.has_begun(FaultKind::UnorderedIteration, tick) {
            nudged = (nudged + 1 + (self.faults.device_noise(0) % (count as u64 - 1)) as usize) % count;
        }
        self.units[nudged].goal = self.random_point_near(self.units[nudged].goal, SCATTER / 32 * length);
        if self.faults.occurs_on(FaultKind::ExtraDraw, tick) {
            self.draw_random();
        }
        let stride = UNIT_SPEED * interval.span().as_micros() / 1_000_000 * length;
        let rounds_to_f32 = self.faults.has_begun(FaultKind::FloatRounding, tick);
        for unit in &mut self.units {
            unit.walk(stride, rounds_to_f32);
        }
        if self.faults.occurs_on(FaultKind::Uninitialised, tick) {
            let noise = self.faults.device_noise(tick.0);
            self.units[(noise % count as u64) as usize].goal[1] = Fixed::from_bits((noise >> 32) as i64);
        }
        self.next_tick = tick + 1;
        if self.correction.is_some_and(|correction| correction.before_tick == self.next_tick) {
            for ([_, corrected], unit) in self.jumps.iter_mut().zip(&self.units) {
                *corrected = unit.at;
            }
        }
    }

    fn load(&mut self, saved: &[u8], tick: Tick, last_interval: Interval) {
        let (counters, units) = saved.as_chunks().0.split_at(COUNTERS.len());
        [self.random_state, self.random_draws, self.commands_run, self.command_order] =
            std::array::from_fn(|index| u64::from_le_bytes(counters[index]));
        for ((unit, [guessed, _]), words) in
            self.units.iter_mut().zip(&mut self.jumps).zip(units.as_chunks().0)
        {
            let [x, y, goal_x, goal_y] = words.map(Fixed::from_le_bytes);
            *guessed = unit.at;
            *unit = Unit { at: [x, y], goal: [goal_x, goal_y] };
        }
        self.correction = Some(Correction { before_tick: self.next_tick, ticks: self.next_tick - tick });
        self.next_tick = tick;
        self.last_interval = Some(last_interval);
    }

    fn save(&self, out: &mut Vec<u8>) {
        let counters = [self.random_state, self.random_draws, self.commands_run, self.command_order];
        out.extend_from_slice(counters.map(u64::to_le_bytes).as_flattened());
        for Unit { at: [x, y], goal: [goal_x, goal_y] } in &self.units {
            let words = [x.to_le_bytes(), y.to_le_bytes(), goal_x.to_le_bytes(), goal_y.to_le_bytes()];
            out.extend_from_slice(words.as_flattened());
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
    use crate::model::units::HOST;

    fn fields_after(faults: Vec<Fault>, commands: &[(PeerId, &[u8])]) -> Vec<(String, String)> {
        let mut game = Demo::new(1, Randomness::Seeded, 2, faults);
        commands.iter().for_each(|&(issuer, bytes)| game.command(issuer, bytes));
        game.step(Tick::ZERO, Interval::from_hz(60.0));
        let mut saved = Vec::new();
        game.save(&mut saved);
        game.fields(&saved)
    }

    #[test]
    fn the_order_of_commands_matters_even_when_they_are_alike() {
        assert_ne!(
            fields_after(vec![], &[(HOST, b"x"), (PeerId(1), b"x")]),
            fields_after(vec![], &[(PeerId(1), b"x"), (HOST, b"x")])
        );
    }

    #[test]
    fn an_extra_draw_first_shows_in_the_random_fields_alone() {
        let faulty =
            fields_after(vec![Fault { kind: FaultKind::ExtraDraw, peer: HOST, tick: Tick::ZERO }], &[]);
        let clean = fields_after(vec![], &[]);
        let differing: Vec<_> =
            clean.iter().zip(&faulty).filter(|(a, b)| a != b).map(|(a, _)| &a.0).collect();
        assert_eq!(differing, ["random_state", "random_draws"]);
    }

    #[test]
    fn under_classic_the_generator_is_that_schemes_whatever_the_seed() {
        let mut game = Demo::new(7, Randomness::ShortCycle, 2, vec![]);
        let states: Vec<_> = (0..29)
            .map(|tick| {
                game.check(Tick(tick));
                game.random_state
            })
            .collect();
        assert_eq!([&states[..5], &states[24..]], [[193, 248, 93, 43, 68]; 2]);
    }

    #[test]
    fn units_walk_to_where_they_are_sent() {
        let mut game = Demo::new(1, Randomness::Seeded, 2, vec![]);
        game.command(PeerId(1), &send_all_to([0.1, 0.9]));
        (0..120).for_each(|tick| game.step(Tick(tick), Interval::from_hz(60.0)));
        let arrived =
            |unit: &Option<DrawnUnit>| unit.is_some_and(|u| (u.at[0] - 0.1).hypot(u.at[1] - 0.9) < 0.08);
        assert!(game.scene(Tick(120)).units[1].iter().all(arrived));
        assert!(!game.scene(Tick(120)).units[0].iter().any(arrived));
    }
}
