//! Server-paced frame sync: the first peer seals each tick on its own clock and waits for nobody.
//!
//! A client sends each command at once, and the server puts it in the next tick that it seals. The client keeps a few
//! ticks in a buffer, stalls alone when that runs dry, and catches up afterwards. docs/server.md describes the protocol.
//!
//! What the server decides is one sequence, in which each command and each tick's seal has a *position*. A client
//! acknowledges, and asks for, ranges of positions. A tick's commands can therefore span datagrams, and a run of empty
//! ticks takes two bytes.

mod client_link;
mod client_loop;
mod description;
mod frames;
mod in_order;
mod link;
mod playout;
mod runner;
mod seat;
mod server_loop;
mod tick_log;
mod wire;

pub use description::DESCRIPTION;

use super::main_loop::MainLoop;
use crate::engine::stepper::{Setup, Stepper};
use crate::game::Rules;
use crate::model::units::HOST;

/// Starts the server's main loop on the first peer, and a client's on any other.
pub fn start<G: Rules>(setup: &Setup, stepper: &mut Stepper<G>) -> Box<dyn MainLoop<G>> {
    if setup.me == HOST {
        Box::new(server_loop::ServerLoop::new(setup, stepper))
    } else {
        Box::new(client_loop::ClientLoop::new(setup))
    }
}
