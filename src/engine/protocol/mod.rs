//! The lockstep protocols. They touch no clock and no socket: times and bytes are arguments.
//!
//! Each protocol is one folder, with a [`MainLoop`] that runs it and a [`Description`] that tells the rest of stepgauge
//! how it behaves. The two matches in this file are the only places that choose between protocols.

mod auto;
mod checks;
mod classic;
mod description;
mod echoes;
mod main_loop;
mod over_kcp;
mod rollback;
mod server;
mod settings;
mod strict;
mod traffic;

pub use description::{Adjustments, Description, Margin, Scheduling, Stalls};
pub use main_loop::{MainLoop, Reception};
pub use over_kcp::OverKcp;
/// The strict protocol's wire format, for tests that write a datagram by hand.
#[cfg(test)]
pub use strict::wire as strict_wire;

use crate::engine::stepper::{Setup, Stepper};
use crate::game::Rules;
use crate::model::settings::Protocol;

impl Protocol {
    /// How this protocol behaves, and which settings it has.
    pub fn description(self) -> &'static Description {
        match self {
            Self::Strict => &strict::DESCRIPTION,
            Self::Classic => &classic::DESCRIPTION,
            Self::Server => &server::DESCRIPTION,
            Self::Rollback => &rollback::DESCRIPTION,
        }
    }
}

/// Starts the main loop of the protocol that `setup` names.
pub fn start<G: Rules>(setup: &Setup, stepper: &mut Stepper<G>) -> Box<dyn MainLoop<G>> {
    match setup.settings.protocol {
        Protocol::Strict => Box::new(strict::StrictLoop::new(setup, stepper, strict::InStep::default())),
        Protocol::Classic => Box::new(classic::ClassicLoop::new(setup, stepper)),
        Protocol::Server => server::start(setup, stepper),
        Protocol::Rollback => {
            let runner = rollback::Guessing::new(setup, &stepper.game);
            Box::new(strict::StrictLoop::new(setup, stepper, runner))
        }
    }
}
