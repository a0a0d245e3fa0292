using System;
using System.IO;
using System.Linq;
using System.Text.RegularExpressions;
using System.Threading;

namespace Stepgauge.Tests
{
    /// <summary>What each call puts in a capture file, and what becomes of a wrong one.</summary>
    internal static class CallTests
    {
        public static void ATickThatRunsAgainReplacesItsGuess()
        {
            using (Recorder recorder = Sample.StartToFile())
            {
                recorder.BeginTick(4);
                recorder.BeginTick(5);
                recorder.Rollback(4);
                recorder.BeginTick(4);
                recorder.EndTick(7);
                recorder.Confirm(4);
                Expect.Equal(null, recorder.LastWrongCall);
            }
            Expect.Contains("'tick':4,'ticks':2", Sample.Events("rollback").Single());
            Expect.Contains("'tick':4,'hash':'0000000000000007'", Sample.Events("ran_again").Single());
            Expect.Contains("'tick':4", Sample.Events("confirmed").Single());
        }

        public static void AServerPacedGameRecordsItsBuffer()
        {
            Recording recording = Sample.Recording();
            recording.Protocol = "server";
            recording.CatchUp = "4";
            recording.HasDedicatedHost = true;
            using (Recorder recorder = Recorder.Start(recording, path: Sample.Capture))
            {
                recorder.SettingsApplied(new Settings(0, 20, 5, 9));
            }
            string capture = File.ReadAllText(Sample.Capture).Replace('"', '\'');
            string[] parts =
            {
                "'protocol':'server'", "'buffer_ticks':3", "'catch_up':4", "'plays':false", "'buffer_ticks':5",
            };
            foreach (string part in parts)
            {
                Expect.Contains(part, capture);
            }
        }

        public static void EveryCallReachesTheCaptureWithItsValues()
        {
            Recording recording = new Recording("tänks", "1.4", 1, 3, 50, 6) { Name = "téléphone", Seed = 1UL << 40 };
            using (Recorder recorder = Recorder.Start(recording, path: Sample.Capture))
            {
                recorder.Frame();
                recorder.Stall(2);
                recorder.Adjust(0.97);
                recorder.CommandIssued(11, 1L << 34);
                recorder.SettingsApplied(new Settings(1L << 33, 20, 5, 9));
                recorder.BeginTick(1L << 33);
                recorder.CommandRan(1, 11, 4, new ArraySegment<byte>(new byte[] { 1, 0xab, 0xcd, 2 }, 1, 2));
                recorder.CommandRan(0, 12, 5);
                recorder.EndTick(0xfedcba9876543210);
                recorder.CommandDelivered(11);
                recorder.RoundTrip(2, TimeSpan.FromMilliseconds(25));
                recorder.HostClock(TimeSpan.FromSeconds(5), TimeSpan.FromTicks(30));
                recorder.CommandsSent(21);
                recorder.CommandsArrived(2, 22);
                recorder.PacketSent(2, 31, 100);
                recorder.PacketArrived(0, 32, 200);
                recorder.Mark("boss 🐉");
                Expect.Equal(null, recorder.LastWrongCall);
                Expect.Equal(null, recorder.StreamProblem);
                Expect.True(!recorder.TryPollSettings(out Settings _), "no settings come without a listener");
                recorder.Finish();
            }
            string capture = File.ReadAllText(Sample.Capture).Replace('"', '\'');
            string[] parts =
            {
                "'game':{'name':'tänks','version':'1.4'}", "'seed':1099511627776", "'name':'téléphone'",
                "'interval':'50Hz','delay_ticks':6", "'recorded':[1]", "'kind':'frame'",
                "'kind':'stall','tick':8589934592,'waiting_for':2", "'adjust_ppm':-30000",
                "'kind':'issued','number':11,'tick':0,'target_tick':17179869184",
                "'changes':[{'interval':'20Hz','delay_ticks':5,'check_ticks':9}]",
                "'issuer':1,'number':11,'issued_tick':4,'tick':8589934592,'data':'abcd'",
                "'issuer':0,'number':12,'issued_tick':5", "'tick':8589934592,'hash':'fedcba9876543210'",
                "'kind':'delivered','number':11", "'other':2,'span_ns':25000000",
                "'host_ns':5000000000,'round_trip_ns':3000", "'kind':'commands_sent','tick':21",
                "'kind':'commands_arrived','other':2,'tick':22",
                "'kind':'packet_sent','other':2,'number':31,'bytes':100",
                "'kind':'packet_arrived','other':0,'number':32,'bytes':200", "'text':'boss 🐉'", "'kind':'end'",
            };
            foreach (string part in parts)
            {
                Expect.Contains(part, capture);
            }
        }

        public static void EveryRecorderFunctionOfTheHeaderIsDeclared()
        {
            string header = File.ReadAllText(Path.Combine(Runner.Package, "../../include/stepgauge.h"));
            string native = File.ReadAllText(Path.Combine(Runner.Package, "Runtime/Native.cs"));
            // stepgauge_recorder_open does all that stepgauge_recorder_start and stepgauge_recorder_stream do.
            foreach (Match function in Regex.Matches(header, @"stepgauge_recorder_(?!start\(|stream\()\w+\("))
            {
                Expect.Contains(function.Value, native);
            }
        }

        public static void FieldsKeepTheirTypesAndAShortTextLeavesNothingOfALongOne()
        {
            using (Recorder recorder = Sample.StartToFile())
            {
                recorder.BeginTick(0);
                recorder.Field("a long name", "a long välue");
                recorder.Field("s", "");
                recorder.Field("i", long.MinValue);
                recorder.Field("u", ulong.MaxValue);
                recorder.Field("f", 0.1f);
                recorder.Field("d", 0.1 + 0.2);
                recorder.Field("b", true);
                recorder.Field("half", "\ud83d");
                recorder.EndTick();
            }
            Expect.Contains(
                "[['a long name','a long välue'],['s',''],['i','-9223372036854775808'],['u','18446744073709551615'],"
                + "['f','0.1'],['d','0.30000000000000004'],['b','1'],['half','\ufffd']]",
                Sample.Events("snapshot").Single());
        }

        public static void NowFollowsRealTime()
        {
            using (Recorder recorder = Sample.StartToFile())
            {
                TimeSpan before = recorder.Now;
                Thread.Sleep(100);
                double milliseconds = (recorder.Now - before).TotalMilliseconds;
                Expect.True(milliseconds > 90 && milliseconds < 5000, $"{milliseconds} ms is about 100");
            }
        }

        public static void WrongCallsAreCountedAndExplainedAndSpoilNothingElse()
        {
            using (Recorder recorder = Sample.StartToFile())
            {
                Action<string, Action> refused = (explanation, call) =>
                {
                    long before = recorder.WrongCalls;
                    call();
                    Expect.Equal(before + 1, recorder.WrongCalls);
                    Expect.Contains(explanation, recorder.LastWrongCall);
                };
                refused("EndTick: no tick has begun", () => recorder.EndTick());
                refused("Field: no tick has begun", () => recorder.Field("x", true));
                refused("BeginTick: ticks only go up", () => recorder.BeginTick(-1));
                recorder.BeginTick(5);
                refused("Field: a text is null", () => recorder.Field(null, 1));
                refused("Field: a text is null", () => recorder.Field("x", null));
                refused("Field: a text holds a zero", () => recorder.Field("x\0y", 1));
                refused("Field: a text is too long", () => recorder.Field("x", new string('é', 70000)));
                refused("Field: a field is longer", () => recorder.Field("x", new string('e', 128 * 1024)));
                refused("CommandRan: ", () => recorder.CommandRan(0, 0, 0, new ArraySegment<byte>(new byte[65537])));
                refused("Stall: that is no other player", () => recorder.Stall(1));
                refused("Stall: that is no other player", () => recorder.Stall(-1));
                refused("RoundTrip: that time is out", () => recorder.RoundTrip(0, TimeSpan.FromTicks(-1)));
                refused("RoundTrip: that time is out", () => recorder.RoundTrip(0, TimeSpan.MaxValue));
                refused("PacketSent: that size is negative", () => recorder.PacketSent(0, 0, -1));
                refused("Adjust: a rate is", () => recorder.Adjust(double.NaN));
                refused("Mark: a mark has at most", () => recorder.Mark(new string('m', 1001)));
                refused("SettingsApplied: a setting is out", () => recorder.SettingsApplied(new Settings(6, 30, -1)));
                recorder.Field("x", 1);
                recorder.EndTick();
                recorder.Finish();
                refused("Frame: the recording has ended", recorder.Frame);
                refused("TryPollSettings: the recording has ended", () => recorder.TryPollSettings(out Settings _));
                recorder.Finish();
            }
            Expect.Contains("'tick':5,'fields':[['x','1']]", Sample.Events("snapshot").Single());
        }

        public static void AFullQueueDropsEventsAndIsNoWrongCall()
        {
            byte[] command = new byte[65536];
            using (Recorder recorder = Recorder.Start(Sample.Recording(), path: "capture.jsonl.gz"))
            {
                recorder.BeginTick(0);
                for (int number = 0; number < 5000 && recorder.DroppedEvents == 0; number++)
                {
                    recorder.CommandRan(0, number, 0, new ArraySegment<byte>(command));
                }
                Expect.Equal(1, recorder.DroppedEvents);
                Expect.Equal(0, recorder.WrongCalls);
            }
        }

        public static void StartingRefusesWhatCannotBeRecorded()
        {
            Expect.RecorderError("give 2 to 16 players", () => Recorder.Start(new Recording("a", "1", 0, 1, 60, 3)));
            Expect.RecorderError("give 2 to 16 players", () => Recorder.Start(Sample.Recording(-1)));
            Expect.RecorderError("game is NULL", () => Recorder.Start(new Recording(null, "1", 0, 2, 60, 3)));
            Expect.RecorderError("delay_ticks", () => Recorder.Start(new Recording("a", "1", 0, 2, 60, -1)));
            Expect.RecorderError("is not like ws://", () => Recorder.Start(Sample.Recording(), "not a link"));
            Expect.RecorderError("absent/é", () => Recorder.Start(Sample.Recording(), path: "absent/é.jsonl"));
            Expect.RecorderError("zero character", () => Recorder.Start(Sample.Recording(), path: "a\0b"));
        }

        public static void ABlankLinkAndPathMeanNone()
        {
            Recorder.Start(Sample.Recording(), "", "").Finish();
            Expect.Equal(0, Directory.GetFiles(".").Length);
        }

        public static void FinishingWhileAnotherThreadRecordsIsSafe()
        {
            Recorder recorder = Sample.StartToFile();
            Thread game = new Thread(() =>
            {
                for (long tick = 0; recorder.WrongCalls == 0; tick++)
                {
                    Sample.Frame(recorder, tick);
                }
            });
            game.Start();
            Thread.Sleep(10);
            recorder.Finish();
            game.Join();
            Expect.Equal(1, Sample.Events("end").Length);
        }

        public static void AForgottenRecorderIsFinishedByTheGarbageCollector()
        {
            // Mono takes stale words on a living thread's stack for references, so this uses a thread that ends.
            Thread game = new Thread(() => Sample.StartToFile().Frame());
            game.Start();
            game.Join();
            Expect.Eventually(
                () =>
                {
                    GC.Collect();
                    GC.WaitForPendingFinalizers();
                    return Sample.Events("end").Length == 1;
                },
                "the capture ends");
        }

        public static void RecordingAllocatesNothingEvenForWrongCalls()
        {
            ArraySegment<byte> command = new ArraySegment<byte>(new byte[8]);
            using (Recorder recorder = Sample.StartToFile())
            {
                Action<long> everyCall = round =>
                {
                    Sample.Frame(recorder, 2 * round);
                    recorder.Stall(0);
                    recorder.SettingsApplied(new Settings(2 * round + 1, 30, 4, 7));
                    recorder.BeginTick(2 * round + 1);
                    recorder.CommandIssued(round, 2 * round + 4);
                    recorder.CommandDelivered(round);
                    recorder.CommandRan(1, round, 0, command);
                    recorder.EndTick(1);
                    recorder.PacketSent(0, 2 * round + 1, 40);
                    recorder.RoundTrip(0, TimeSpan.FromTicks(10));
                    recorder.HostClock(recorder.Now, TimeSpan.FromTicks(10));
                    recorder.Adjust(1.01);
                    recorder.Mark("größer");
                    recorder.EndTick();
                    recorder.Mark(null);
                };
                // The first round pays for compiling the methods and loading their literals.
                everyCall(0);
                long before = GC.GetAllocatedBytesForCurrentThread();
                for (long round = 1; round < 1000; round++)
                {
                    everyCall(round);
                }
                long after = GC.GetAllocatedBytesForCurrentThread();
                Expect.Equal(0, after - before);
                Expect.Equal(2000, recorder.WrongCalls);

                // The counter has to notice even one small object, or the zero above would prove nothing.
                before = GC.GetAllocatedBytesForCurrentThread();
                GC.KeepAlive(new byte[1]);
                Expect.True(GC.GetAllocatedBytesForCurrentThread() > before, "an allocation is counted");
            }
        }
    }
}
