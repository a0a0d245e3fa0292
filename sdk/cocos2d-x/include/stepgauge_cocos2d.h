// Records the timing of a cocos2d-x lockstep game with stepgauge's C library. README.md is the guide, and stepgauge.h
// gives the limits of each call. It needs C++11, and neither exceptions nor RTTI.
//
// SPDX-License-Identifier: MIT OR Apache-2.0

#pragma once

#include <climits>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <string>
#include <type_traits>
#include <utility>

#include "cocos2d.h"
#include "stepgauge.h"

namespace stepgauge {

// What a new tick rate from the listener does to the Director's animation interval.
enum class FrameRate {
    // The interval is left alone. This is for a game that schedules its ticks itself.
    Unchanged,
    // The interval becomes that of a tick. This is for a game that runs one tick in each frame.
    FollowsTickRate,
};

// Records a match to a capture file, streams it to `stepgauge listen`, or does both. It takes the frames from the
// Director, and the game tells it the rest. Use it only on the thread that runs the Director.
//
// Between start and finish, no call that records blocks, allocates or throws. A wrong call is left out and counted.
// While there is no recording the calls do nothing, so they can stay in a build that never starts one.
class DirectorRecorder {
public:
    DirectorRecorder() = default;
    DirectorRecorder(const DirectorRecorder&) = delete;
    DirectorRecorder& operator=(const DirectorRecorder&) = delete;
    ~DirectorRecorder() { finish(); }

    // Starts streaming to `link` and writing the file at `path`. Either may be empty. With an empty link, the
    // environment variable STEPGAUGE_LINK is used if it is set. This does not wait for the listener.
    // A game that a server paces says so in `netcode`.
    //
    // Returns false if a recording is under way or this one cannot start. lastError then says why.
    bool start(const StepgaugeRecording& recording, const std::string& link, const std::string& path,
               const StepgaugeNetcode& netcode = StepgaugeNetcode()) {
        if (isRecording()) {
            setLastError("start", "a recording is under way; finish it first");
            return false;
        }
        if (stepgauge_recorder_open(orNull(link), orNull(path), &recording, &netcode, &handle_) != STEPGAUGE_STATUS_OK) {
            setLastError("start", stepgauge_last_error());
            return false;
        }
        state_ = State();
        state_.ticksPerSecond = recording.ticks_per_second;
        hook();
        return true;
    }

    // Ends the recording, if there is one, and waits until the capture is written. It waits at most a second for a
    // listener. The destructor does the same, and so does the end or the restart of the Director.
    //
    // Returns false if the file could not be written. lastError then says why.
    bool finish() {
        if (!isRecording()) {
            return true;
        }
        unhook();
        const StepgaugeStatus status = stepgauge_recorder_finish(handle_);
        handle_ = nullptr;
        if (status != STEPGAUGE_STATUS_OK) {
            setLastError("finish", stepgauge_last_error());
        }
        return status == STEPGAUGE_STATUS_OK;
    }

    // Lets the listener change the game's settings, in this recording and in later ones. The listener enables its
    // sliders only when every player has called this. The ScopedTick of the first tick that should use new settings
    // calls `apply` before the tick begins. `apply` must not call acceptSettings.
    void acceptSettings(FrameRate frameRate, std::function<void(const StepgaugeSettings&)> apply) {
        frameRate_ = frameRate;
        applySettings_ = std::move(apply);
    }

    // Records that a tick is due but cannot run, because the commands of player `waitingFor` have not arrived. The
    // stall lasts until the next tick begins.
    void stall(uint32_t waitingFor) {
        recordFrameIfMissed();
        record("stall", stepgauge_recorder_stall, waitingFor);
    }

    // Records that the game has loaded its state from before `tick`, to run that tick and the later ones again. Give
    // each of those a ScopedTick as usual: their hashes and fields replace the earlier ones.
    void rollback(uint64_t tick) {
        recordFrameIfMissed();
        record("rollback", stepgauge_recorder_rollback, tick);
    }

    // Records that all ticks up to `tick` are final, and may be compared between players. In a game that rolls back,
    // call it on every frame, after any rollback has run its ticks again.
    void confirm(uint64_t tick) { record("confirm", stepgauge_recorder_confirm, tick); }

    // Records that this player's commands for `tick` are final, and go out for the first time.
    void commandsSent(uint64_t tick) { record("commandsSent", stepgauge_recorder_commands_sent, tick); }

    // Records that the game now holds all the commands of the other player `player` for `tick`.
    void commandsArrived(uint32_t player, uint64_t tick) {
        record("commandsArrived", stepgauge_recorder_commands_arrived, player, tick);
    }

    // Records a packet of `size` bytes to the player `other`. Number the packets to each player consecutively.
    void packetSent(uint32_t other, uint64_t number, size_t size) {
        record("packetSent", stepgauge_recorder_packet_sent, other, number, size);
    }

    // Records a packet of `size` bytes from the player `other`, who gave it `number`.
    void packetArrived(uint32_t other, uint64_t number, size_t size) {
        record("packetArrived", stepgauge_recorder_packet_arrived, other, number, size);
    }

    // Records that this player has sent a command for `targetTick`. Later calls refer to the command by `number`.
    void commandIssued(uint64_t number, uint64_t targetTick) {
        record("commandIssued", stepgauge_recorder_command_issued, number, targetTick);
    }

    // Records that this player has heard that every other player has received its command `number`.
    void commandDelivered(uint64_t number) { record("commandDelivered", stepgauge_recorder_command_delivered, number); }

    // Records a packet's time to the player `other` and back, less the time that the player held its answer.
    void roundTrip(uint32_t other, uint64_t timeNs) {
        record("roundTrip", stepgauge_recorder_round_trip, other, timeNs);
    }

    // Returns the time since the start, or 0 if there is no recording. Player 0 sends it to the others for hostClock.
    uint64_t nowNs() {
        uint64_t now = 0;
        record("nowNs", stepgauge_recorder_now, &now);
        return now;
    }

    // Records what nowNs gave on player 0, as soon as it arrives. `roundTripNs` is the time since this player asked.
    void hostClock(uint64_t hostNowNs, uint64_t roundTripNs) {
        record("hostClock", stepgauge_recorder_host_clock, hostNowNs, roundTripNs);
    }

    // Records the speed that the game's drift control asks for from now on: 1 is nominal, and 0.97 is 3% slow.
    void adjust(double rate) { record("adjust", stepgauge_recorder_adjust, rate); }

    // Marks this moment in the plots and the summary, with a note of at most 1,000 bytes.
    void mark(const char* note) { record("mark", stepgauge_recorder_mark, note); }

    bool isRecording() const { return handle_ != nullptr; }

    // Returns how many calls of the latest recording were left out because of a wrong value or a wrong order.
    uint64_t wrongCalls() const { return state_.wrongCalls; }

    // Returns how many calls of the latest recording were left out because the library's queue was full.
    uint64_t droppedEvents() const { return state_.droppedEvents; }

    // Describes the latest wrong call or failure, as in "stall: that is no other player". It is "" if there was none.
    const char* lastError() const { return state_.lastError; }

    // Says why events are not reaching the listener at present. It is empty while they are, and if there is no link.
    // This allocates, so ask about once a second and not on every frame.
    std::string streamProblem() const {
        const bool hasProblem = isRecording() && stepgauge_recorder_stream_status(handle_) != STEPGAUGE_STATUS_OK;
        return hasProblem ? stepgauge_last_error() : "";
    }

private:
    friend class ScopedTick;

    // What belongs to one recording, and is cleared when the next one starts.
    struct State {
        double ticksPerSecond = 0;
        // Whether the Director has yet to be given the interval of `ticksPerSecond`.
        bool isIntervalStale = false;
        // Whether `comingSettings` have been polled and are waiting for their tick.
        bool hasComingSettings = false;
        StepgaugeSettings comingSettings = StepgaugeSettings();
        // The Director's count of frames when a frame was last recorded. It means nothing until `hasFrame` is set.
        unsigned int lastFrame = 0;
        bool hasFrame = false;
        bool isPauseMarked = false;
        uint64_t wrongCalls = 0;
        uint64_t droppedEvents = 0;
        char lastError[1100] = {};
    };

    static const char* orNull(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

    // The dispatcher and the listeners are retained, so that unhooking is safe even if the game has removed the
    // listeners or the Director has gone.
    void hook() {
        dispatcher_ = cocos2d::Director::getInstance()->getEventDispatcher();
        dispatcher_->retain();
        listeners_[0] = listen(cocos2d::Director::EVENT_BEFORE_UPDATE, [this](cocos2d::EventCustom*) { onUpdate(); });
        listeners_[1] = listen(cocos2d::Director::EVENT_AFTER_DRAW, [this](cocos2d::EventCustom*) { onDraw(); });
        // After this event the Director removes every listener, and on iOS it may go on to exit the process.
        listeners_[2] = listen(cocos2d::Director::EVENT_RESET, [this](cocos2d::EventCustom*) { finish(); });
    }

    cocos2d::EventListenerCustom* listen(const char* event, const std::function<void(cocos2d::EventCustom*)>& call) {
        cocos2d::EventListenerCustom* listener = cocos2d::EventListenerCustom::create(event, call);
        listener->retain();
        // The lowest number runs first, so the game's own listeners do not make a frame look late.
        dispatcher_->addEventListenerWithFixedPriority(listener, INT_MIN);
        return listener;
    }

    // This must not call Director::getInstance, which would create a new Director after the old one has ended.
    void unhook() {
        for (cocos2d::EventListenerCustom* listener : listeners_) {
            dispatcher_->removeEventListener(listener);
            listener->release();
        }
        dispatcher_->release();
    }

    // Runs just before the scheduler, in every frame in which the Director is not paused.
    void onUpdate() {
        recordFrame();
        if (state_.isPauseMarked) {
            state_.isPauseMarked = false;
            mark("Director resumed");
        }
    }

    // A paused Director sends no event about that and none about updates, but it goes on drawing.
    void onDraw() {
        if (cocos2d::Director::getInstance()->isPaused() && !state_.isPauseMarked) {
            state_.isPauseMarked = true;
            mark("Director paused");
        }
    }

    void recordFrame() {
        record("frame", stepgauge_recorder_frame);
        state_.lastFrame = cocos2d::Director::getInstance()->getTotalFrames();
        state_.hasFrame = true;
        pollSettings();
        updateInterval();
    }

    // The scheduler also runs when the events do not come: a scene transition disables the dispatcher, and a game may
    // remove all listeners. The frame is then recorded at its first tick or stall.
    void recordFrameIfMissed() {
        if (!isRecording()) {
            return;
        }
        if (!state_.hasFrame || state_.lastFrame != cocos2d::Director::getInstance()->getTotalFrames()) {
            recordFrame();
        }
    }

    // Returns whether settings are waiting for their tick. Any later ones stay in the library's queue until then.
    bool pollSettings() {
        if (applySettings_ && !state_.hasComingSettings) {
            int32_t isNew = 0;
            record("pollSettings", stepgauge_recorder_poll_settings, &state_.comingSettings, &isNew);
            state_.hasComingSettings = isNew != 0;
        }
        return state_.hasComingSettings;
    }

    void applyDueSettings(uint64_t tick) {
        while (isRecording() && applySettings_ && pollSettings() && state_.comingSettings.tick <= tick) {
            const StepgaugeSettings settings = state_.comingSettings;
            state_.hasComingSettings = false;
            // Setting the interval makes the next frame's delta time 0, so it is set only if the rate has changed.
            if (frameRate_ == FrameRate::FollowsTickRate && settings.ticks_per_second != state_.ticksPerSecond) {
                state_.isIntervalStale = true;
            }
            state_.ticksPerSecond = settings.ticks_per_second;
            updateInterval();
            applySettings_(settings);
            record("settingsApplied", stepgauge_recorder_settings_applied, &settings);
        }
    }

    // Director::resume restores the interval from before the pause, so a new one has to wait until after that.
    void updateInterval() {
        cocos2d::Director* director = cocos2d::Director::getInstance();
        if (state_.isIntervalStale && !director->isPaused()) {
            state_.isIntervalStale = false;
            director->setAnimationInterval(static_cast<float>(1 / state_.ticksPerSecond));
        }
    }

    // Returns whether the tick has begun.
    bool beginTick(uint64_t tick) {
        recordFrameIfMissed();
        applyDueSettings(tick);
        return record("ScopedTick", stepgauge_recorder_begin_tick, tick);
    }

    // Calls a function of the library if there is a recording. Returns false if there is none or the call was wrong.
    template <typename Function, typename... Arguments>
    bool record(const char* call, Function function, Arguments... arguments) {
        if (!isRecording()) {
            return false;
        }
        const StepgaugeStatus status = function(handle_, arguments...);
        if (status == STEPGAUGE_STATUS_ERROR_FULL) {
            state_.droppedEvents++;
        } else if (status != STEPGAUGE_STATUS_OK) {
            state_.wrongCalls++;
            setLastError(call, stepgauge_last_error());
            return false;
        }
        return true;
    }

    void setLastError(const char* call, const char* problem) {
        std::snprintf(state_.lastError, sizeof state_.lastError, "%s: %s", call, problem);
    }

    // The library's recorder, or null while there is no recording. The next two are valid only while it is not null.
    StepgaugeRecorder* handle_ = nullptr;
    cocos2d::EventDispatcher* dispatcher_ = nullptr;
    cocos2d::EventListenerCustom* listeners_[3] = {};
    FrameRate frameRate_ = FrameRate::Unchanged;
    std::function<void(const StepgaugeSettings&)> applySettings_;
    State state_;
};

// One tick of the game, which lasts from this object's construction to the end of its scope. Tick numbers must
// increase, except after a rollback, and must be the same on every device. The recorder has to outlive the tick.
class ScopedTick {
public:
    // Applies the listener's settings if they are due on `tick`, and begins the tick.
    ScopedTick(DirectorRecorder& recorder, uint64_t tick) : recorder_(recorder), hasBegun_(recorder.beginTick(tick)) {}
    ScopedTick(const ScopedTick&) = delete;
    ScopedTick& operator=(const ScopedTick&) = delete;

    ~ScopedTick() {
        if (hasHash_) {
            record("~ScopedTick", stepgauge_recorder_end_tick_with_hash, hash_);
        } else {
            record("~ScopedTick", stepgauge_recorder_end_tick);
        }
    }

    // Gives the hash of the game state after this tick. Without one, the tick's fields are used to detect desyncs.
    void setHash(uint64_t hash) {
        hash_ = hash;
        hasHash_ = true;
    }

    // Records a named value of the game state after this tick, so that a desync report can say which fields differ.
    // List the same fields on every device. A bool is recorded as 0 or 1.
    template <typename Integer>
    typename std::enable_if<std::is_integral<Integer>::value>::type field(const char* name, Integer value) {
        if (std::is_signed<Integer>::value) {
            record("field", stepgauge_recorder_field_int, name, static_cast<int64_t>(value));
        } else {
            record("field", stepgauge_recorder_field_uint, name, static_cast<uint64_t>(value));
        }
    }
    void field(const char* name, float value) { record("field", stepgauge_recorder_field_float, name, value); }
    void field(const char* name, double value) { record("field", stepgauge_recorder_field_double, name, value); }
    void field(const char* name, const char* value) { record("field", stepgauge_recorder_field_text, name, value); }
    void field(const char* name, const std::string& value) { field(name, value.c_str()); }

    // Records that the command `number` of `player` runs in this tick. Only `stepgauge replay` needs its bytes.
    void commandRan(uint32_t player, uint64_t number, uint64_t issuedTick, const uint8_t* command = nullptr,
                    size_t length = 0) {
        record("commandRan", stepgauge_recorder_command_ran, player, number, issuedTick, command, length);
    }

private:
    // A tick that was refused records nothing more, so that lastError keeps the reason for the refusal.
    template <typename Function, typename... Arguments>
    void record(const char* call, Function function, Arguments... arguments) {
        if (hasBegun_) {
            recorder_.record(call, function, arguments...);
        }
    }

    DirectorRecorder& recorder_;
    const bool hasBegun_;
    bool hasHash_ = false;
    uint64_t hash_ = 0;
};

}  // namespace stepgauge
