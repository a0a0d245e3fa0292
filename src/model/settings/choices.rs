//! The settings whose value is one of a few names.

use super::names::named;

named! {
    /// The lockstep protocol that the peers of a run use.
    Protocol {
        /// A peer runs a tick only when it has every peer's commands for that tick. See docs/strict.md.
        Strict = "strict",
        /// Two peers agree on each command's tick by a handshake over a reliable stream. See docs/classic.md.
        Classic = "classic",
        /// A server seals each tick on its own clock and waits for nobody. See docs/server.md.
        Server = "server",
        /// A peer runs ahead on a guess, and runs ticks again when a command comes late. See docs/rollback.md.
        Rollback = "rollback",
    }
}

named! {
    /// What carries a protocol's packets. See docs/transports.md.
    #[derive(Default)]
    Transport {
        /// Plain datagrams. The protocol repeats whatever has not been acknowledged.
        #[default]
        Udp = "udp",
        /// KCP in its fast mode, over datagrams.
        Kcp = "kcp",
        /// A TCP connection.
        Tcp = "tcp",
    }
}

impl Transport {
    /// Whether the transport delivers every message once and in order, so that the protocol need repeat nothing.
    pub fn is_reliable(self) -> bool {
        self != Self::Udp
    }
}

named! {
    /// The method by which a peer decides when to wake up and run ticks. See docs/pacers.md.
    PacerKind {
        /// Sleeps until just before each deadline, and spins for the rest of the wait.
        Precise = "precise",
        /// Wakes on each refresh of the display.
        Vsync = "vsync",
        /// Reproduces the main loop of cocos2d-x on Windows, which waits with `Sleep(1)`.
        CocosWin32 = "cocos-win32",
        /// Reproduces the render loop of cocos2d-x on Android.
        CocosAndroid = "cocos-android",
        /// Reproduces the loop of cocos2d-x on iOS, which a display link drives.
        CocosIos = "cocos-ios",
    }
}

named! {
    /// How a peer corrects its tick rate when its game time drifts away from that of the other peers.
    DriftControl {
        /// Adjusts the rate continuously, in proportion to the drift.
        Smooth = "smooth",
        /// Never adjusts the rate.
        Off = "off",
        /// Slows down for n ticks when another peer's periodic check message carries a tick that is n behind this
        /// peer's.
        SlowOnly = "slow-only",
        /// Slows down as `SlowOnly` does, and also speeds up when the message carries a tick that is ahead of this
        /// peer's.
        SlowAndFast = "slow-and-fast",
    }
}

named! {
    /// When the devices of a live run send each other the events that they record.
    Telemetry {
        /// Events are sent during the run.
        Live = "live",
        /// Events are held until the run is over, so that they do not compete with the game's traffic.
        End = "end",
    }
}

impl PacerKind {
    /// Returns whether this pacer wakes on the refreshes of a display, and not on a timer.
    pub fn follows_a_display(self) -> bool {
        match self {
            Self::Vsync | Self::CocosAndroid | Self::CocosIos => true,
            Self::Precise | Self::CocosWin32 => false,
        }
    }
}
