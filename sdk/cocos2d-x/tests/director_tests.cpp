// Tests of the header against the stand-in Director and the real library, which writes a capture file.

#include <memory>

#include "support.h"

// AddressSanitizer calls these hooks for every allocation and release, including those of the library.
extern "C" int __sanitizer_install_malloc_and_free_hooks(void (*onAllocate)(const volatile void*, size_t),
                                                         void (*onRelease)(const volatile void*));

using stepgauge::DirectorRecorder;
using stepgauge::ScopedTick;

namespace {

thread_local uint64_t allocationsOnThisThread = 0;

// A game that is being recorded, and that runs one tick in each frame.
struct Game {
    Game() {
        EXPECT(recorder.start(recordingOf(1), "", CAPTURE));
        schedule([this] { ScopedTick scope(recorder, tick++); });
    }

    DirectorRecorder recorder;
    uint64_t tick = 0;
};

void aFrameComesBeforeTheGamesListenersAndTheScheduler() {
    DirectorRecorder recorder;
    cocos2d::EventListenerCustom* early = cocos2d::EventListenerCustom::create(
        cocos2d::Director::EVENT_BEFORE_UPDATE, [&recorder](cocos2d::EventCustom*) { recorder.mark("listener"); });
    theDirector().getEventDispatcher()->addEventListenerWithFixedPriority(early, -1000);
    EXPECT(recorder.start(recordingOf(1), "", CAPTURE));
    schedule([&recorder] {
        { ScopedTick first(recorder, 0); }
        { ScopedTick second(recorder, 1); }
    });
    runFrames(1);
    schedule([] {});
    runFrames(1);
    EXPECT(recorder.finish());
    EXPECT(kinds() == "frame mark tick tick frame mark finished end");
}

void aTickThatRunsAgainReplacesItsGuess() {
    Game game;
    runFrames(2);
    schedule([&game] {
        game.recorder.rollback(1);
        { ScopedTick again(game.recorder, 1); }
        game.recorder.confirm(1);
    });
    runFrames(1);
    EXPECT(game.recorder.finish());
    EXPECT(kinds() == "frame tick frame tick frame rollback ran_again confirmed finished end");
}

void aServerPacedGameRecordsItsBuffer() {
    DirectorRecorder recorder;
    EXPECT(!recorder.start(recordingOf(1), "", CAPTURE, {"classic", nullptr, 0}));
    EXPECT(recorder.start(recordingOf(1), "", CAPTURE, {"server", "drain", 1}));
    EXPECT(recorder.finish());
    EXPECT(contains(capture(), "'protocol':'server'") && contains(capture(), "'buffer_ticks':3"));
    EXPECT(contains(capture(), "'catch_up':'drain'") && contains(capture(), "'plays':false"));
}

void everyCallReachesTheCaptureWithItsValues() {
    DirectorRecorder recorder;
    EXPECT(recorder.start(recordingOf(1), "", CAPTURE));
    recorder.stall(0);
    recorder.adjust(0.97);
    recorder.commandIssued(11, 8);
    {
        ScopedTick tick(recorder, 5);
        const uint8_t command[] = {0xab, 0xcd};
        tick.commandRan(1, 11, 4, command, sizeof command);
        tick.commandRan(0, 12, 3);
        tick.field("i", static_cast<short>(-2));
        tick.field("u", UINT64_MAX);
        tick.field("b", true);
        tick.field("f", 0.1f);
        tick.field("d", 0.1 + 0.2);
        tick.field("c", "one");
        tick.field("s", std::string("two"));
        tick.setHash(0xfedcba9876543210);
    }
    recorder.commandDelivered(11);
    recorder.roundTrip(0, 25000);
    recorder.hostClock(5000000, 3000);
    recorder.commandsSent(21);
    recorder.commandsArrived(0, 22);
    recorder.packetSent(0, 31, 100);
    recorder.packetArrived(0, 32, 200);
    recorder.mark("boss");
    EXPECT(recorder.nowNs() > 0);
    EXPECT(recorder.wrongCalls() == 0);
    EXPECT(recorder.streamProblem().empty());
    EXPECT(recorder.finish());
    const std::string text = capture();
    EXPECT(contains(text, "'kind':'stall','tick':5,'waiting_for':0"));
    EXPECT(contains(text, "'adjust_ppm':-30000"));
    EXPECT(contains(text, "'kind':'issued','number':11,'tick':0,'target_tick':8"));
    EXPECT(contains(text, "'issuer':1,'number':11,'issued_tick':4,'tick':5,'data':'abcd'"));
    EXPECT(contains(text, "'issuer':0,'number':12,'issued_tick':3"));
    EXPECT(contains(text, "[['i','-2'],['u','18446744073709551615'],['b','1'],['f','0.1'],"
                          "['d','0.30000000000000004'],['c','one'],['s','two']]"));
    EXPECT(contains(text, "'tick':5,'hash':'fedcba9876543210'"));
    EXPECT(contains(text, "'kind':'delivered','number':11"));
    EXPECT(contains(text, "'other':0,'span_ns':25000"));
    EXPECT(contains(text, "'host_ns':5000000,'round_trip_ns':3000"));
    EXPECT(contains(text, "'kind':'commands_sent','tick':21"));
    EXPECT(contains(text, "'kind':'commands_arrived','other':0,'tick':22"));
    EXPECT(contains(text, "'kind':'packet_sent','other':0,'number':31,'bytes':100"));
    EXPECT(contains(text, "'kind':'packet_arrived','other':0,'number':32,'bytes':200"));
    EXPECT(contains(text, "'text':'boss'"));
}

void aPauseHasNoFramesAndIsMarkedAtBothEnds() {
    Game game;
    runFrames(1);
    theDirector().pause();
    runFrames(3);
    theDirector().resume();
    runFrames(2);
    EXPECT(game.recorder.finish());
    EXPECT(kinds() == "frame tick mark frame mark tick frame tick finished end");
    EXPECT(capture().find("Director paused") < capture().find("Director resumed"));
}

void framesAreStillRecordedWhenTheEventsDoNotCome() {
    Game game;
    // A scene transition does this.
    theDirector().getEventDispatcher()->setEnabled(false);
    runFrames(2);
    theDirector().getEventDispatcher()->setEnabled(true);
    runFrames(1);
    theDirector().getEventDispatcher()->removeAllEventListeners();
    runFrames(1);
    EXPECT(game.recorder.finish());
    EXPECT(kinds() == "frame tick frame tick frame tick frame tick finished end");
}

void theEndOfTheDirectorFinishesTheRecording() {
    Game game;
    runFrames(1);
    theDirector().end();
    runFrames(1);
    EXPECT(!game.recorder.isRecording());
    EXPECT(kinds() == "frame tick finished end");
    game.recorder.stall(0);
    { ScopedTick late(game.recorder, 1); }
    EXPECT(!cocos2d::Director::exists());
}

void aRecorderCanOutliveADirectorThatNeverToldIt() {
    {
        Game game;
        theDirector().getEventDispatcher()->removeAllEventListeners();
        theDirector().end();
        runFrames(1);
        EXPECT(game.recorder.isRecording());
    }
    EXPECT(!cocos2d::Director::exists());
    EXPECT(kinds() == "finished end");
}

void afterARestartTheSameRecorderRecordsAgain() {
    Game game;
    runFrames(2);
    game.recorder.stall(1);
    theDirector().restart();
    runFrames(1);
    EXPECT(game.recorder.start(recordingOf(1), "", CAPTURE));
    EXPECT(game.recorder.wrongCalls() == 0);
    runFrames(1);
    EXPECT(game.recorder.finish());
    EXPECT(kinds() == "frame finished end");
}

void aRecorderCanBeDestroyedWhileAnEventIsDispatched() {
    std::unique_ptr<DirectorRecorder> recorder(new DirectorRecorder());
    EXPECT(recorder->start(recordingOf(1), "", CAPTURE));
    cocos2d::EventListenerCustom* destroyer = cocos2d::EventListenerCustom::create(
        cocos2d::Director::EVENT_BEFORE_UPDATE, [&recorder](cocos2d::EventCustom*) { recorder.reset(); });
    theDirector().getEventDispatcher()->addEventListenerWithFixedPriority(destroyer, 1);
    runFrames(3);
    EXPECT(kinds() == "frame finished end");
}

void aMatchCanEndInsideATick() {
    Game game;
    {
        ScopedTick tick(game.recorder, 0);
        EXPECT(game.recorder.finish());
        tick.field("late", 1);
    }
    EXPECT(game.recorder.wrongCalls() == 0);
    EXPECT(kinds() == "frame tick finished end");
}

void wrongCallsAreCountedAndExplainedAndSpoilNothingElse() {
    Game game;
    runFrames(1);
    game.recorder.stall(1);
    EXPECT(std::string(game.recorder.lastError()) == "stall: that is no other player");
    game.recorder.mark(nullptr);
    EXPECT(std::string(game.recorder.lastError()) == "mark: the note is NULL");
    {
        ScopedTick repeated(game.recorder, 0);
        repeated.field("x", 1);
    }
    EXPECT(contains(game.recorder.lastError(), "ScopedTick: ticks only go up"));
    runFrames(1);
    EXPECT(game.recorder.finish());
    EXPECT(game.recorder.wrongCalls() == 3);
    EXPECT(contains(capture(), "'kind':'tick','tick':1"));
}

void startingRefusesWhatCannotBeRecorded() {
    DirectorRecorder recorder;
    EXPECT(!recorder.start(recordingOf(2), "", CAPTURE));
    EXPECT(contains(recorder.lastError(), "give 2 to 16 players"));
    EXPECT(!recorder.start(recordingOf(0), "not a link", ""));
    EXPECT(contains(recorder.lastError(), "is not like ws://"));
    EXPECT(!recorder.start(recordingOf(0), "", "absent/capture.jsonl"));
    EXPECT(contains(recorder.lastError(), "absent/capture.jsonl"));
    playBusyFrame(recorder, 0);
    EXPECT(recorder.wrongCalls() == 0);

    EXPECT(recorder.start(recordingOf(0), "", CAPTURE));
    EXPECT(!recorder.start(recordingOf(0), "", CAPTURE));
    EXPECT(contains(recorder.lastError(), "under way"));
    EXPECT(recorder.isRecording());
}

void framesAllocateNothingEvenForWrongCalls() {
    Game game;
    game.recorder.acceptSettings(stepgauge::FrameRate::FollowsTickRate, [](const StepgaugeSettings&) {});
    schedule([&game] {
        playBusyFrame(game.recorder, game.tick++);
        game.recorder.stall(1);
    });
    runFrames(1);
    const uint64_t before = allocationsOnThisThread;
    // Starting has allocated, which shows that the counter works.
    EXPECT(before > 0);
    runFrames(1000);
    EXPECT(allocationsOnThisThread == before);
    EXPECT(game.recorder.wrongCalls() == 1001);
}

}  // namespace

int main() {
    __sanitizer_install_malloc_and_free_hooks([](const volatile void*, size_t) { allocationsOnThisThread++; },
                                              [](const volatile void*) {});
    RUN(aFrameComesBeforeTheGamesListenersAndTheScheduler);
    RUN(aTickThatRunsAgainReplacesItsGuess);
    RUN(aServerPacedGameRecordsItsBuffer);
    RUN(everyCallReachesTheCaptureWithItsValues);
    RUN(aPauseHasNoFramesAndIsMarkedAtBothEnds);
    RUN(framesAreStillRecordedWhenTheEventsDoNotCome);
    RUN(theEndOfTheDirectorFinishesTheRecording);
    RUN(aRecorderCanOutliveADirectorThatNeverToldIt);
    RUN(afterARestartTheSameRecorderRecordsAgain);
    RUN(aRecorderCanBeDestroyedWhileAnEventIsDispatched);
    RUN(aMatchCanEndInsideATick);
    RUN(wrongCallsAreCountedAndExplainedAndSpoilNothingElse);
    RUN(startingRefusesWhatCannotBeRecorded);
    RUN(framesAllocateNothingEvenForWrongCalls);
}
