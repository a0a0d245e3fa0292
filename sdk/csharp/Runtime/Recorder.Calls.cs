using System;

namespace Stepgauge
{
    // The calls that a game makes while it plays, one for each in stepgauge.h.
    public sealed partial class Recorder
    {
        private const long NanosecondsPerTimeSpanTick = 100;

        /// <summary>
        /// The time since the recording started, or zero once it has ended. Player 0 sends this to the other players,
        /// who pass it to <see cref="HostClock"/>.
        /// </summary>
        public TimeSpan Now
        {
            get
            {
                long nowNs = 0;
                if (Enter())
                {
                    Leave(Native.stepgauge_recorder_now(handle, out nowNs));
                }
                return TimeSpan.FromTicks(nowNs / NanosecondsPerTimeSpanTick);
            }
        }

        /// <summary>
        /// Records the start of a frame: one wake-up of your loop, which may run any number of ticks.
        /// </summary>
        public void Frame()
        {
            if (Enter())
            {
                Leave(Native.stepgauge_recorder_frame(handle));
            }
        }

        /// <summary>
        /// Records that a tick is due but cannot run, because the commands of player <paramref name="waitingFor"/> have
        /// not arrived. The stall lasts until the next tick begins.
        /// </summary>
        public void Stall(int waitingFor)
        {
            if (Enter())
            {
                Leave(Native.stepgauge_recorder_stall(handle, waitingFor));
            }
        }

        /// <summary>Records the start of a tick. Tick numbers must increase, and be the same on every device.</summary>
        public void BeginTick(long tick)
        {
            if (Enter())
            {
                Leave(Native.stepgauge_recorder_begin_tick(handle, tick));
            }
        }

        /// <summary>Records the end of the current tick. Its fields, if any, are used to detect desyncs.</summary>
        public void EndTick()
        {
            if (Enter())
            {
                Leave(Native.stepgauge_recorder_end_tick(handle));
            }
        }

        /// <summary>Records the end of the current tick, with the hash of the game state after it.</summary>
        public void EndTick(ulong hash)
        {
            if (Enter())
            {
                Leave(Native.stepgauge_recorder_end_tick_with_hash(handle, hash));
            }
        }

        /// <summary>
        /// Records a named signed integer of the game state after the current tick, so that a desync report can say
        /// which fields differ. Call it before the tick ends, and list the same fields on every device.
        /// </summary>
        public void Field(string name, long value)
        {
            if (Enter() && Require(nameBuffer.Encode(name)))
            {
                Leave(Native.stepgauge_recorder_field_int(handle, ref nameBuffer.Bytes[0], value));
            }
        }

        /// <summary>Records a named unsigned integer of the game state after the current tick.</summary>
        public void Field(string name, ulong value)
        {
            if (Enter() && Require(nameBuffer.Encode(name)))
            {
                Leave(Native.stepgauge_recorder_field_uint(handle, ref nameBuffer.Bytes[0], value));
            }
        }

        /// <summary>Records a named float of the game state after the current tick.</summary>
        public void Field(string name, float value)
        {
            if (Enter() && Require(nameBuffer.Encode(name)))
            {
                Leave(Native.stepgauge_recorder_field_float(handle, ref nameBuffer.Bytes[0], value));
            }
        }

        /// <summary>Records a named double of the game state after the current tick.</summary>
        public void Field(string name, double value)
        {
            if (Enter() && Require(nameBuffer.Encode(name)))
            {
                Leave(Native.stepgauge_recorder_field_double(handle, ref nameBuffer.Bytes[0], value));
            }
        }

        /// <summary>Records a named boolean of the game state after the current tick, as 0 or 1.</summary>
        public void Field(string name, bool value)
        {
            Field(name, value ? 1UL : 0UL);
        }

        /// <summary>Records a named string of the game state after the current tick.</summary>
        public void Field(string name, string value)
        {
            if (Enter() && Require(nameBuffer.Encode(name)) && Require(textBuffer.Encode(value)))
            {
                Leave(Native.stepgauge_recorder_field_text(handle, ref nameBuffer.Bytes[0], ref textBuffer.Bytes[0]));
            }
        }

        /// <summary>
        /// Records that this player has issued and sent a command that should run on <paramref name="targetTick"/>.
        /// <paramref name="number"/> is your own identifier for the command, by which later calls refer to it.
        /// </summary>
        public void CommandIssued(long number, long targetTick)
        {
            if (Enter())
            {
                Leave(Native.stepgauge_recorder_command_issued(handle, number, targetTick));
            }
        }

        /// <summary>Records that this player has heard that every other player has received its command.</summary>
        public void CommandDelivered(long number)
        {
            if (Enter())
            {
                Leave(Native.stepgauge_recorder_command_delivered(handle, number));
            }
        }

        /// <summary>
        /// Records that a command of <paramref name="player"/> runs in the current tick. Call it for every player's
        /// commands. Only <c>stepgauge replay</c> needs the <paramref name="command"/> itself, of at most 65,536 bytes.
        /// </summary>
        public void CommandRan(int player, long number, long issuedTick, ArraySegment<byte> command = default)
        {
            if (Enter())
            {
                // An empty command has no first byte to point to. The library reads nothing, so any address will do.
                byte[] bytes = command.Count == 0 ? textBuffer.Bytes : command.Array;
                int offset = command.Count == 0 ? 0 : command.Offset;
                Leave(Native.stepgauge_recorder_command_ran(
                    handle, player, number, issuedTick, ref bytes[offset], new IntPtr(command.Count)));
            }
        }

        /// <summary>
        /// Records a round trip to the player <paramref name="other"/>: a packet's time there and back, less the time
        /// that the player held its answer.
        /// </summary>
        public void RoundTrip(int other, TimeSpan time)
        {
            if (Enter())
            {
                Leave(Native.stepgauge_recorder_round_trip(handle, other, Nanoseconds(time)));
            }
        }

        /// <summary>
        /// Records a reading of player 0's clock, as soon as it arrives in an answer. <paramref name="hostNow"/> is
        /// what <see cref="Now"/> gave on player 0, and <paramref name="roundTrip"/> is the time since this player
        /// asked. A few readings a second let <c>stepgauge merge</c> put all players on one clock.
        /// </summary>
        public void HostClock(TimeSpan hostNow, TimeSpan roundTrip)
        {
            if (Enter())
            {
                Leave(Native.stepgauge_recorder_host_clock(handle, Nanoseconds(hostNow), Nanoseconds(roundTrip)));
            }
        }

        /// <summary>
        /// Records the speed that your drift control asks for from now on: 1 is nominal, and 0.97 is 3% slow.
        /// <paramref name="rate"/> must be from 0.001 to 1,000.
        /// </summary>
        public void Adjust(double rate)
        {
            if (Enter())
            {
                Leave(Native.stepgauge_recorder_adjust(handle, rate));
            }
        }

        /// <summary>
        /// Records that the game has loaded its state from before <paramref name="tick"/>, to run that tick and the
        /// later ones again. Mark each of those as usual: their hashes and fields replace the earlier ones.
        /// </summary>
        public void Rollback(long tick)
        {
            if (Enter())
            {
                Leave(Native.stepgauge_recorder_rollback(handle, tick));
            }
        }

        /// <summary>
        /// Records that all ticks up to <paramref name="tick"/> are final, and may be compared between players. In a
        /// game that rolls back, call it on every frame, after any rollback has run its ticks again.
        /// </summary>
        public void Confirm(long tick)
        {
            if (Enter())
            {
                Leave(Native.stepgauge_recorder_confirm(handle, tick));
            }
        }

        /// <summary>
        /// Records that this player's commands for <paramref name="tick"/> are final, and go out for the first time.
        /// Call it for every tick, with or without commands, and not for a resend.
        /// </summary>
        public void CommandsSent(long tick)
        {
            if (Enter())
            {
                Leave(Native.stepgauge_recorder_commands_sent(handle, tick));
            }
        }

        /// <summary>
        /// Records that the game now holds all the commands of the other player <paramref name="player"/> for
        /// <paramref name="tick"/>. Call it for every tick and every other player, where your loop takes them in.
        /// </summary>
        public void CommandsArrived(int player, long tick)
        {
            if (Enter())
            {
                Leave(Native.stepgauge_recorder_commands_arrived(handle, player, tick));
            }
        }

        /// <summary>
        /// Records that a packet of <paramref name="size"/> bytes has been sent to the player <paramref name="other"/>.
        /// Number the packets to each player consecutively, since a gap in the numbers is how loss is seen.
        /// </summary>
        public void PacketSent(int other, long number, int size)
        {
            if (Enter() && Require(size < 0 ? "that size is negative" : null))
            {
                Leave(Native.stepgauge_recorder_packet_sent(handle, other, number, new IntPtr(size)));
            }
        }

        /// <summary>
        /// Records that a packet of <paramref name="size"/> bytes has arrived from the player <paramref name="other"/>,
        /// who gave it <paramref name="number"/>.
        /// </summary>
        public void PacketArrived(int other, long number, int size)
        {
            if (Enter() && Require(size < 0 ? "that size is negative" : null))
            {
                Leave(Native.stepgauge_recorder_packet_arrived(handle, other, number, new IntPtr(size)));
            }
        }

        /// <summary>Marks this moment in the plots and the summary, with a note of at most 1,000 bytes.</summary>
        public void Mark(string note)
        {
            if (Enter() && Require(textBuffer.Encode(note)))
            {
                Leave(Native.stepgauge_recorder_mark(handle, ref textBuffer.Bytes[0]));
            }
        }

        /// <summary>
        /// Returns true if the listener has asked for new settings since the last call. Call it on every frame: the
        /// listener enables its sliders only when every player does. Keep the settings until their tick is about to
        /// begin, apply them, and then call <see cref="SettingsApplied"/>.
        /// </summary>
        public bool TryPollSettings(out Settings settings)
        {
            Native.Settings polled = default;
            int isNew = 0;
            if (Enter())
            {
                Leave(Native.stepgauge_recorder_poll_settings(handle, ref polled, ref isNew));
            }
            int? checkTicks = polled.CheckTicks == 0 ? (int?)null : polled.CheckTicks;
            settings = new Settings(polled.Tick, polled.TicksPerSecond, polled.DelayTicks, checkTicks);
            return isNew != 0;
        }

        /// <summary>
        /// Records that the game uses <paramref name="settings"/> from now on, which begins a new segment of the
        /// capture. Call it just before or just after the <see cref="BeginTick"/> of the first tick that uses them.
        /// </summary>
        public void SettingsApplied(Settings settings)
        {
            if (Enter())
            {
                Native.Settings applied = new Native.Settings
                {
                    Tick = settings.Tick,
                    TicksPerSecond = settings.TicksPerSecond,
                    DelayTicks = settings.DelayTicks,
                    CheckTicks = settings.CheckTicks ?? 0,
                };
                Leave(Native.stepgauge_recorder_settings_applied(handle, ref applied));
            }
        }

        /// <summary>
        /// Converts a time. One that is negative or would overflow becomes one that the library refuses.
        /// </summary>
        private static long Nanoseconds(TimeSpan time)
        {
            bool fits = time.Ticks >= 0 && time.Ticks <= long.MaxValue / NanosecondsPerTimeSpanTick;
            return fits ? time.Ticks * NanosecondsPerTimeSpanTick : long.MaxValue;
        }
    }
}
