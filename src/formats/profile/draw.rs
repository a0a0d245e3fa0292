//! Draws one match from a profile's population.

use super::definition::{Class, Player, Profile};
use crate::model::random::{Purpose, Random};
use crate::model::units::{PeerId, WithPeerIds};
use std::sync::Arc;

impl Class {
    /// Gives `peer` the values of the keys that this class has. Its link is crossed separately, and is not among them.
    fn apply_to(&self, peer: &mut Player) {
        let own = &self.player;
        for key in &self.given_keys {
            match key.as_str() {
                "pacer" => peer.pacer = own.pacer,
                "refresh_hz" => peer.refresh_hz = own.refresh_hz,
                "timer_resolution" => peer.timer_resolution = own.timer_resolution,
                "work" => peer.work = own.work,
                "check_work" => peer.check_work = own.check_work,
                "commands_per_second" => peer.habits.commands_per_second = own.habits.commands_per_second,
                "commands_at" => peer.habits.commands_at = own.habits.commands_at.clone(),
                "command_bytes" => peer.habits.command_bytes = own.habits.command_bytes,
                "clock_ppm" => peer.skew = own.skew,
                "start" => peer.start = own.start,
                _ => {}
            }
        }
    }
}

impl Profile {
    /// Lists the peers whose class each match draws: those that play, and have not been given one.
    pub(crate) fn peers_to_draw(&self) -> Vec<PeerId> {
        let is_open = |peer: &Player| !self.population.is_empty() && peer.plays && peer.class.is_none();
        self.peers.iter().with_peer_ids().filter(|(_, peer)| is_open(peer)).map(|(id, _)| id).collect()
    }

    /// Returns the index of the class that `peer` draws in the match that has `seed`.
    pub(crate) fn class_drawn(&self, peer: PeerId, seed: u64) -> usize {
        let total: f64 = self.population.iter().map(|class| class.share.fraction()).sum();
        let mut rest = Random::new(seed, Purpose::Class(peer)).uniform() * total;
        let holds_it = |class: &Class| {
            rest -= class.share.fraction();
            rest < 0.0
        };
        self.population.iter().position(holds_it).unwrap_or(self.population.len() - 1)
    }

    /// Returns the one match that this profile's seed draws, in which every player has a class and that class's device.
    /// A profile without a population is returned as it is.
    pub(crate) fn with_classes_drawn(mut self) -> Self {
        let open = self.peers_to_draw();
        if !open.is_empty() {
            self.drawn_from = Some(Arc::new(self.clone()));
        }
        for peer in open {
            self.peers[peer].class = Some(self.population[self.class_drawn(peer, self.seed)].name.clone());
        }
        for peer in PeerId::all(self.peers.len()) {
            let Some(class) = self.class_of(peer).cloned() else { continue };
            class.apply_to(&mut self.peers[peer]);
            self.observed.devices.extend(class.device.map(|device| (peer, device)));
        }
        self
    }
}
