//! What the rollback protocol says about itself.

use crate::engine::protocol::description::Description;
use crate::engine::protocol::strict;

/// The properties of the rollback protocol that the rest of stepgauge depends on. Its packets and its drift control are
/// those of strict.
pub const DESCRIPTION: Description = Description {
    rolls_back: true,
    default_delay_ticks: 2,
    // An automatic delay hides every wait, and would leave nothing to roll back.
    has_auto_delay: false,
    ..strict::DESCRIPTION
};
