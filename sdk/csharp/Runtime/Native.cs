using System;
using System.Runtime.InteropServices;

namespace Stepgauge
{
    /// <summary>
    /// The recorder's part of stepgauge.h. Every parameter is blittable, so the runtime neither copies nor allocates
    /// for a call, and IL2CPP can compile it ahead of time. A text is passed as its first byte, and ends in a zero.
    /// </summary>
    internal static class Native
    {
#if UNITY_IOS && !UNITY_EDITOR
        // On iOS the static library is linked into the program itself.
        private const string Library = "__Internal";
#else
        private const string Library = "stepgauge";
#endif
        private const CallingConvention Cdecl = CallingConvention.Cdecl;

        internal const uint InterfaceVersion = 1;

        /// <summary>The values of StepgaugeStatus that this package tells apart. Any other is an error.</summary>
        internal enum Status
        {
            Ok = 0,
            Full = -6,
        }

        [StructLayout(LayoutKind.Sequential)]
        internal struct Recording
        {
            internal uint InterfaceVersion;
            internal IntPtr Game;
            internal IntPtr Version;
            internal IntPtr Name;
            internal int Player;
            internal int Players;
            internal double TicksPerSecond;
            internal int DelayTicks;
            internal ulong Seed;
        }

        [StructLayout(LayoutKind.Sequential)]
        internal struct Netcode
        {
            internal IntPtr Protocol;
            internal IntPtr CatchUp;
            internal uint HasDedicatedHost;
        }

        [StructLayout(LayoutKind.Sequential)]
        internal struct Settings
        {
            internal long Tick;
            internal double TicksPerSecond;
            internal int DelayTicks;
            internal int CheckTicks;
        }

        // Where the header has an unsigned integer, most of these have the signed one of the same width, as is usual
        // in C#. The library sees a negative player or tick as a huge one, and refuses it.

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern IntPtr stepgauge_last_error();

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern Status stepgauge_recorder_open(
            IntPtr link, IntPtr path, ref Recording recording, ref Netcode netcode, out IntPtr recorder);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern Status stepgauge_recorder_stream_status(IntPtr recorder);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern Status stepgauge_recorder_finish(IntPtr recorder);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern Status stepgauge_recorder_frame(IntPtr recorder);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern Status stepgauge_recorder_stall(IntPtr recorder, int waitingFor);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern Status stepgauge_recorder_begin_tick(IntPtr recorder, long tick);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern Status stepgauge_recorder_end_tick(IntPtr recorder);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern Status stepgauge_recorder_end_tick_with_hash(IntPtr recorder, ulong hash);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern Status stepgauge_recorder_field_int(IntPtr recorder, ref byte name, long value);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern Status stepgauge_recorder_field_uint(IntPtr recorder, ref byte name, ulong value);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern Status stepgauge_recorder_field_float(IntPtr recorder, ref byte name, float value);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern Status stepgauge_recorder_field_double(IntPtr recorder, ref byte name, double value);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern Status stepgauge_recorder_field_text(IntPtr recorder, ref byte name, ref byte value);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern Status stepgauge_recorder_command_issued(IntPtr recorder, long number, long targetTick);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern Status stepgauge_recorder_command_delivered(IntPtr recorder, long number);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern Status stepgauge_recorder_command_ran(
            IntPtr recorder, int player, long number, long issuedTick, ref byte command, IntPtr length);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern Status stepgauge_recorder_round_trip(IntPtr recorder, int other, long timeNs);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern Status stepgauge_recorder_now(IntPtr recorder, out long nowNs);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern Status stepgauge_recorder_host_clock(IntPtr recorder, long hostNowNs, long roundTripNs);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern Status stepgauge_recorder_adjust(IntPtr recorder, double rate);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern Status stepgauge_recorder_commands_sent(IntPtr recorder, long tick);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern Status stepgauge_recorder_rollback(IntPtr recorder, long tick);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern Status stepgauge_recorder_confirm(IntPtr recorder, long tick);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern Status stepgauge_recorder_commands_arrived(IntPtr recorder, int player, long tick);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern Status stepgauge_recorder_packet_sent(
            IntPtr recorder, int other, long number, IntPtr size);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern Status stepgauge_recorder_packet_arrived(
            IntPtr recorder, int other, long number, IntPtr size);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern Status stepgauge_recorder_mark(IntPtr recorder, ref byte note);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern Status stepgauge_recorder_poll_settings(
            IntPtr recorder, ref Settings settings, ref int isNew);

        [DllImport(Library, CallingConvention = Cdecl)]
        internal static extern Status stepgauge_recorder_settings_applied(IntPtr recorder, ref Settings settings);
    }
}
