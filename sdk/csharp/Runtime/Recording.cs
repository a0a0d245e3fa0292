namespace Stepgauge
{
    /// <summary>A description of the match to record. <see cref="Recorder.Start"/> checks its values.</summary>
    public sealed class Recording
    {
        /// <summary>Describes a match, with the default name for the player and a seed of 0.</summary>
        public Recording(string game, string version, int player, int players, double ticksPerSecond, int delayTicks)
        {
            Game = game;
            Version = version;
            Player = player;
            Players = players;
            TicksPerSecond = ticksPerSecond;
            DelayTicks = delayTicks;
        }

        /// <summary>The game's name, which must not be empty or "demo", and is the same for every player.</summary>
        public string Game { get; }

        /// <summary>The game's version, which is the same for every player.</summary>
        public string Version { get; }

        /// <summary>The number of the player on this device, from 0.</summary>
        public int Player { get; }

        /// <summary>The number of players in the match, from 2 to 16.</summary>
        public int Players { get; }

        /// <summary>The game's nominal tick rate.</summary>
        public double TicksPerSecond { get; }

        /// <summary>
        /// The number of ticks between issuing a command and running it, or that a server's client buffers.
        /// </summary>
        public int DelayTicks { get; }

        /// <summary>The name that reports give this player. With null it is "player 0", "player 1" and so on.</summary>
        public string Name { get; set; }

        /// <summary>The seed of the game's random numbers, below 2^63. Only <c>stepgauge replay</c> needs it.</summary>
        public ulong Seed { get; set; }

        /// <summary>
        /// The kind of netcode that the game has. With null or "strict", every player waits for the others' commands.
        /// With "server", player 0 is a server that sets the pace. With "rollback", players run ticks on a guess.
        /// </summary>
        public string Protocol { get; set; }

        /// <summary>
        /// How a server's client catches up: "smooth", "drain", or the most ticks that it runs in a frame, such as "3".
        /// With null it is taken to be "smooth".
        /// </summary>
        public string CatchUp { get; set; }

        /// <summary>Whether player 0 only hosts the match. It then gets no verdict.</summary>
        public bool HasDedicatedHost { get; set; }
    }
}
