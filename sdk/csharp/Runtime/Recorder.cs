using System;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Stepgauge
{
    /// <summary>
    /// Records the timing of a lockstep game to a capture file, streams it to <c>stepgauge listen</c>, or does both.
    /// </summary>
    /// <remarks>
    /// Between <see cref="Start"/> and <see cref="Finish"/> no call that records blocks, allocates or throws. A call
    /// with a wrong value, or in the wrong place, is left out and counted in <see cref="WrongCalls"/>. Only
    /// <see cref="BeginTick"/> is required; each other call adds figures to the report. Use a recorder on one thread at
    /// a time.
    /// </remarks>
    public sealed partial class Recorder : IDisposable
    {
        // This file starts and ends a recording, and keeps count of refusals. Recorder.Calls.cs has the game's calls.

        /// <summary>The library refuses a field that is longer than this.</summary>
        private const int MaxTextBytes = 128 * 1024;
        private const int MaxErrorBytes = 1024;

        private readonly TextBuffer nameBuffer = new TextBuffer(MaxTextBytes);
        private readonly TextBuffer textBuffer = new TextBuffer(MaxTextBytes);
        private readonly TextBuffer libraryProblem = new TextBuffer(MaxErrorBytes);

        /// <summary>The library's recorder, or zero once the recording has ended.</summary>
        private IntPtr handle;

        /// <summary>1 while a call is using the handle and the buffers, and otherwise 0.</summary>
        private int busy;
        private long wrongCalls;
        private string lastWrongCallName;

        /// <summary>What was wrong with the last wrong call, or null if <see cref="libraryProblem"/> says it.</summary>
        private string lastProblem;

        private Recorder(IntPtr handle)
        {
            this.handle = handle;
        }

        /// <summary>Ends a recording that the game has forgotten, so that the library's threads end too.</summary>
        ~Recorder()
        {
            End();
        }

        /// <summary>How many calls have been left out because of a wrong value or a wrong order.</summary>
        public long WrongCalls => Interlocked.Read(ref wrongCalls);

        /// <summary>
        /// The latest wrong call, as in "EndTick: no tick has begun", or null if there has been none. Reading it
        /// allocates.
        /// </summary>
        public string LastWrongCall =>
            lastWrongCallName == null ? null : lastWrongCallName + ": " + (lastProblem ?? libraryProblem.ToString());

        /// <summary>How many calls have been left out because the queue to the library's thread was full.</summary>
        public long DroppedEvents { get; private set; }

        /// <summary>
        /// Why events are not reaching the listener at present. It is null while they are, if there is no link, and
        /// once the recording has ended. Reading it allocates, so read it about once a second and not on every frame.
        /// </summary>
        public string StreamProblem
        {
            get
            {
                if (handle == IntPtr.Zero || !Enter())
                {
                    return null;
                }
                Native.Status status = Native.stepgauge_recorder_stream_status(handle);
                Release();
                return status == Native.Status.Ok ? null : TextBuffer.LastError();
            }
        }

        /// <summary>Starts a recording. It does not wait for the listener, and an absent one is no error.</summary>
        /// <param name="recording">The match to record.</param>
        /// <param name="link">
        /// The link that <c>stepgauge listen</c> prints. With null or "", the environment variable STEPGAUGE_LINK is
        /// used if it is set.
        /// </param>
        /// <param name="path">
        /// The capture file, which replaces any that is there, and is gzipped if it ends in .gz. With null or "", no
        /// file is written.
        /// </param>
        /// <exception cref="ArgumentNullException"><paramref name="recording"/> is null.</exception>
        /// <exception cref="RecorderException">
        /// A value is not allowed, the file cannot be created, or the native library is missing or too old.
        /// </exception>
        public static Recorder Start(Recording recording, string link = null, string path = null)
        {
            if (recording == null)
            {
                throw new ArgumentNullException(nameof(recording));
            }
            try
            {
                // Unity's inspector turns a text that was left blank into "", and never into null.
                return new Recorder(Open(recording, link == "" ? null : link, path == "" ? null : path));
            }
            catch (Exception error) when (error is DllNotFoundException || error is EntryPointNotFoundException)
            {
                throw new RecorderException(
                    "stepgauge's native library is missing or too old; put the one for this platform beside the "
                    + "program, or in Unity under Assets/Plugins",
                    error);
            }
        }

        /// <summary>
        /// Ends the recording, and waits until the capture is written. It waits at most a second for a listener. A
        /// second call does nothing.
        /// </summary>
        /// <exception cref="RecorderException">Writing the file failed at some time in the recording.</exception>
        public void Finish()
        {
            GC.SuppressFinalize(this);
            if (End() != Native.Status.Ok)
            {
                throw new RecorderException(TextBuffer.LastError());
            }
        }

        /// <summary>Ends the recording like <see cref="Finish"/>, but ignores a failure to write the file.</summary>
        public void Dispose()
        {
            GC.SuppressFinalize(this);
            End();
        }

        private static IntPtr Open(Recording recording, string link, string path)
        {
            using (PinnedText pinnedLink = new PinnedText(link, "the link"))
            using (PinnedText pinnedPath = new PinnedText(path, "the path"))
            using (PinnedText game = new PinnedText(recording.Game, "the game's name"))
            using (PinnedText version = new PinnedText(recording.Version, "the game's version"))
            using (PinnedText name = new PinnedText(recording.Name, "the player's name"))
            using (PinnedText protocol = new PinnedText(recording.Protocol, "the protocol"))
            using (PinnedText catchUp = new PinnedText(recording.CatchUp, "the way of catching up"))
            {
                Native.Recording native = new Native.Recording
                {
                    InterfaceVersion = Native.InterfaceVersion,
                    Game = game.Address,
                    Version = version.Address,
                    Name = name.Address,
                    Player = recording.Player,
                    Players = recording.Players,
                    TicksPerSecond = recording.TicksPerSecond,
                    DelayTicks = recording.DelayTicks,
                    Seed = recording.Seed,
                };
                Native.Netcode netcode = new Native.Netcode
                {
                    Protocol = protocol.Address,
                    CatchUp = catchUp.Address,
                    HasDedicatedHost = recording.HasDedicatedHost ? 1u : 0u,
                };
                IntPtr opened;
                Native.Status status = Native.stepgauge_recorder_open(
                    pinnedLink.Address, pinnedPath.Address, ref native, ref netcode, out opened);
                if (status != Native.Status.Ok)
                {
                    throw new RecorderException(TextBuffer.LastError());
                }
                return opened;
            }
        }

        /// <summary>Frees the library's recorder, once no other thread is in the middle of a call on it.</summary>
        private Native.Status End()
        {
            while (!TryClaim())
            {
                Thread.Yield();
            }
            IntPtr ending = handle;
            handle = IntPtr.Zero;
            Release();
            return ending == IntPtr.Zero ? Native.Status.Ok : Native.stepgauge_recorder_finish(ending);
        }

        private bool TryClaim()
        {
            return Interlocked.CompareExchange(ref busy, 1, 0) == 0;
        }

        /// <summary>Ends a claim. Since it uses this object, it also keeps the finalizer away until then.</summary>
        private void Release()
        {
            Volatile.Write(ref busy, 0);
        }

        /// <summary>
        /// Claims the recorder for one call, which <see cref="Leave"/> has to end. If it cannot, it counts a wrong call
        /// and returns false. Without the claim, finishing on one thread could free what another is using.
        /// </summary>
        private bool Enter([CallerMemberName] string call = null)
        {
            if (!TryClaim())
            {
                CountWrongCall(call, "another call on the recorder has not returned");
                return false;
            }
            return Require(handle == IntPtr.Zero ? "the recording has ended" : null, call);
        }

        /// <summary>Returns true if there is no problem. Otherwise counts a wrong call, and ends the claim.</summary>
        private bool Require(string problem, [CallerMemberName] string call = null)
        {
            if (problem != null)
            {
                CountWrongCall(call, problem);
                Release();
            }
            return problem == null;
        }

        /// <summary>Takes note of the library's answer to a call, and ends the claim.</summary>
        private void Leave(Native.Status status, [CallerMemberName] string call = null)
        {
            if (status == Native.Status.Full)
            {
                DroppedEvents++;
            }
            else if (status != Native.Status.Ok)
            {
                libraryProblem.CopyLastError();
                CountWrongCall(call, null);
            }
            Release();
        }

        private void CountWrongCall(string call, string problem)
        {
            lastProblem = problem;
            lastWrongCallName = call;
            Interlocked.Increment(ref wrongCalls);
        }
    }
}
