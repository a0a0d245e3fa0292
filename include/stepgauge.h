// stepgauge's C interface. cbindgen writes this file; docs/your-game.md is the guide.
//
// Texts are in UTF-8 and end in a zero. A pointer may be NULL, which is an error unless its comment says otherwise.
// One that is not NULL has to be valid, for the length that comes with it. Use an object on one thread at a time.

#pragma once

#include <stddef.h>
#include <stdint.h>

// The version of this header's structs. A later one only adds to their ends, and every earlier one keeps working.
#define STEPGAUGE_INTERFACE_VERSION 1

// What every function returns. After an error, stepgauge_last_error says more.
enum StepgaugeStatus
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  STEPGAUGE_STATUS_OK = 0,
  // A pointer is NULL.
  STEPGAUGE_STATUS_ERROR_NULL = -1,
  // Something is too long or too short.
  STEPGAUGE_STATUS_ERROR_LENGTH = -2,
  // A value is out of range, or the call is out of order.
  STEPGAUGE_STATUS_ERROR_ARGUMENT = -3,
  // A struct's interface_version is not known.
  STEPGAUGE_STATUS_ERROR_VERSION = -4,
  // The recording could not begin, or its capture could not be written.
  STEPGAUGE_STATUS_ERROR_RECORDING = -5,
  // The recorder's queue is full. The capture counts what was dropped.
  STEPGAUGE_STATUS_ERROR_FULL = -6,
  // Another call on the same object has not returned. This one did nothing.
  STEPGAUGE_STATUS_ERROR_BUSY = -7,
  // A function of your game has returned an error.
  STEPGAUGE_STATUS_ERROR_GAME = -8,
  // A bug in stepgauge. The object can only be closed.
  STEPGAUGE_STATUS_ERROR_INTERNAL = -9,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum StepgaugeStatus StepgaugeStatus;
#else
typedef int32_t StepgaugeStatus;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// One player's side of a strict match, with no pacer, socket or thread of its own.
//
// Player 0 exchanges datagrams with every other, and relays between them. They may be lost, doubled or reordered.
// They are not authenticated: that is for your transport. Times are from any one monotonic clock.
typedef struct StepgaugeMatch StepgaugeMatch;

// Writes a capture of your own game loop, on a thread of its own. Between its start and its finish no call waits
// or allocates. Every kind of call is optional but stepgauge_recorder_begin_tick.
typedef struct StepgaugeRecorder StepgaugeRecorder;

// Where a game lists its state. Pass `context` to each call. Give each field a name of its own, in UTF-8.
typedef struct StepgaugeFields {
  void *context;
  void (*add_int)(void *context, const char *name, int64_t value);
  void (*add_uint)(void *context, const char *name, uint64_t value);
  void (*add_float)(void *context, const char *name, float value);
  void (*add_double)(void *context, const char *name, double value);
  void (*add_text)(void *context, const char *name, const char *value);
} StepgaugeFields;

// A game's logic. The same commands on the same ticks have to give the same state on every device.
//
// Several copies run in one process, each on one thread at a time, so keep all state in the copy. A function
// returns 0, or else the run ends with an error that names it. None may throw.
typedef struct StepgaugeGame {
  // STEPGAUGE_INTERFACE_VERSION.
  uint32_t interface_version;
  // Peers play together only if their `name` and `version` are equal.
  const char *name;
  const char *version;
  // A new copy, or NULL if there can be none.
  void *(*create)(uint64_t seed, uint32_t players);
  void (*destroy)(void *game);
  // Applies a command of the tick that is about to be stepped. The bytes are from another device, so check them.
  int32_t (*command)(void *game, uint32_t player, const uint8_t *bytes, size_t length);
  // Runs `tick`, which always stands for `interval_ns` however it is paced.
  int32_t (*step)(void *game, uint64_t tick, uint64_t interval_ns);
  // Sets `*length` to the size of the whole state, and writes it if it fits. If not, it is called again with room.
  int32_t (*save)(const void *game, uint8_t *buffer, size_t capacity, size_t *length);
  // Takes the state that `save` wrote.
  int32_t (*load)(void *game, const uint8_t *saved, size_t length);
  // Optional: lists the state, so that a desync can be named.
  int32_t (*fields)(const void *game, const struct StepgaugeFields *fields);
  // Optional: what peers compare, in place of a hash of what `save` writes.
  int32_t (*hash)(const void *game, uint64_t *hash);
  // Optional: makes up a bot's command from `random` and the state. `buffer` comes with `*length` random bytes.
  // Set `*length` to the command's, or to 0 for none.
  int32_t (*bot_command)(const void *game,
                         uint32_t player,
                         uint64_t random,
                         uint8_t *buffer,
                         size_t capacity,
                         size_t *length);
} StepgaugeGame;

typedef struct StepgaugeMatchState {
  // How many have run.
  uint64_t ticks;
  // The first check on which the hashes differed, or -1. The match goes on.
  int64_t desync_tick;
  // For each player that has timed out while the rest played on, the first tick without it; or -1.
  int64_t left_at[8];
  // A player whose datagrams are more than a second overdue, or -1. The match resumes by itself.
  int32_t waiting_for;
  // 1 if the silence has lasted for the profile's timeout, and the match is over.
  int32_t timed_out;
} StepgaugeMatchState;

// What is being recorded.
typedef struct StepgaugeRecording {
  // STEPGAUGE_INTERFACE_VERSION.
  uint32_t interface_version;
  // Captures merge only if their `game` and `version` are equal.
  const char *game;
  const char *version;
  // What reports call this player, and `compare` matches it by. NULL is "player 0" and so on.
  const char *name;
  // From 0.
  uint32_t player;
  // From 2 to 8.
  uint32_t players;
  double ticks_per_second;
  uint32_t delay_ticks;
  // Below 2^63. Only `replay` needs it.
  uint64_t seed;
} StepgaugeRecording;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// This thread's last error, in UTF-8. It is never NULL, and holds until the thread's next error.
const char *stepgauge_last_error(void);

// Sets `*side`, to NULL on an error. Of the profile it takes [settings] and the number of peers, which have to be
// the same for every player. Of `functions` it calls only command, step, save and hash, on your `game`, which
// stays yours and has to outlive the match.
StepgaugeStatus stepgauge_match_open(const char *profile_toml,
                                     uint32_t player,
                                     const struct StepgaugeGame *functions,
                                     void *game,
                                     struct StepgaugeMatch **side);

// Call this once a frame, or more often. It runs the ticks that are due and have their commands. `now_ns` is read
// again after each, to measure it. `send` gets datagrams of under 1,200 bytes. Both get `context`.
StepgaugeStatus stepgauge_match_update(struct StepgaugeMatch *side,
                                       uint64_t (*now_ns)(void *context),
                                       void (*send)(void *context, uint32_t to, const uint8_t *datagram, size_t length),
                                       void *context);

// A datagram of player `from`, which came at `arrived_ns`. One that is not of this match, or not new, is ignored.
StepgaugeStatus stepgauge_match_receive(struct StepgaugeMatch *side,
                                        uint64_t arrived_ns,
                                        uint32_t from,
                                        const uint8_t *datagram,
                                        size_t length);

// It has 1 to 1,024 bytes, and runs on every player delay_ticks after the next tick.
StepgaugeStatus stepgauge_match_issue(struct StepgaugeMatch *side, const uint8_t *command, size_t length);

// Fills in `*state`.
StepgaugeStatus stepgauge_match_state(struct StepgaugeMatch *side, struct StepgaugeMatchState *state);

// Frees the match. No other call on it may be going on.
StepgaugeStatus stepgauge_match_close(struct StepgaugeMatch *side);

// Sets `*recorder`, to NULL on an error. The capture is gzipped if `path` ends in .gz. It replaces an older file,
// and is flushed twice a second.
StepgaugeStatus stepgauge_recorder_start(const char *path,
                                         const struct StepgaugeRecording *recording,
                                         struct StepgaugeRecorder **recorder);

// Waits for the capture to be written, and frees the recorder whatever it returns.
StepgaugeStatus stepgauge_recorder_finish(struct StepgaugeRecorder *recorder);

// Your loop has woken up. A frame runs any number of ticks.
StepgaugeStatus stepgauge_recorder_frame(struct StepgaugeRecorder *recorder);

// A tick is due, and cannot run for want of this player's commands. The stall lasts until the next tick begins.
StepgaugeStatus stepgauge_recorder_stall(struct StepgaugeRecorder *recorder, uint32_t waiting_for);

// Ticks have the same numbers on every device, and only go up.
StepgaugeStatus stepgauge_recorder_begin_tick(struct StepgaugeRecorder *recorder, uint64_t tick);

// The tick is over. Its fields, if there were any, stand for its hash.
StepgaugeStatus stepgauge_recorder_end_tick(struct StepgaugeRecorder *recorder);

// The tick is over, and this is the hash of the state after it.
StepgaugeStatus stepgauge_recorder_end_tick_with_hash(struct StepgaugeRecorder *recorder, uint64_t hash);

// Before the tick ends: one field of the state after it. List the same ones on every device.
StepgaugeStatus stepgauge_recorder_field_int(struct StepgaugeRecorder *recorder, const char *name, int64_t value);

// As stepgauge_recorder_field_int.
StepgaugeStatus stepgauge_recorder_field_uint(struct StepgaugeRecorder *recorder, const char *name, uint64_t value);

// As stepgauge_recorder_field_int.
StepgaugeStatus stepgauge_recorder_field_float(struct StepgaugeRecorder *recorder, const char *name, float value);

// As stepgauge_recorder_field_int.
StepgaugeStatus stepgauge_recorder_field_double(struct StepgaugeRecorder *recorder, const char *name, double value);

// As stepgauge_recorder_field_int.
StepgaugeStatus stepgauge_recorder_field_text(struct StepgaugeRecorder *recorder, const char *name, const char *value);

// This player has issued and sent its command `number`, which is meant for `target_tick`.
StepgaugeStatus stepgauge_recorder_command_issued(struct StepgaugeRecorder *recorder,
                                                  uint64_t number,
                                                  uint64_t target_tick);

// This player has heard that every other has its command `number`.
StepgaugeStatus stepgauge_recorder_command_delivered(struct StepgaugeRecorder *recorder, uint64_t number);

// Within a tick: a command of any player runs. Only `replay` needs its bytes, of which there are at most 65,536.
StepgaugeStatus stepgauge_recorder_command_ran(struct StepgaugeRecorder *recorder,
                                               uint32_t player,
                                               uint64_t number,
                                               uint64_t issued_tick,
                                               const uint8_t *command,
                                               size_t length);

// A packet's time to that player and back, less the time that its answer was held.
StepgaugeStatus stepgauge_recorder_round_trip(struct StepgaugeRecorder *recorder, uint32_t other, uint64_t time_ns);

// The time since the start. Player 0 sends this to the others, for stepgauge_recorder_host_clock.
StepgaugeStatus stepgauge_recorder_now(struct StepgaugeRecorder *recorder, uint64_t *now_ns);

// An answer from player 0 has just come, `round_trip_ns` after this player asked, and holds the time there.
// A few of these a second put the players on one clock, with a bound on its error.
StepgaugeStatus stepgauge_recorder_host_clock(struct StepgaugeRecorder *recorder,
                                              uint64_t host_now_ns,
                                              uint64_t round_trip_ns);

// From now on your drift control asks for this rate: 1 is nominal, and 0.97 is 3% slow.
StepgaugeStatus stepgauge_recorder_adjust(struct StepgaugeRecorder *recorder, double rate);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

// A game's library defines this one symbol, and need not link to stepgauge. The table has to last.
#ifdef __cplusplus
extern "C"
#endif
#if defined(_WIN32) && defined(STEPGAUGE_DEFINES_GAME)
__declspec(dllexport)
#elif defined(__GNUC__)
__attribute__((visibility("default")))
#endif
const StepgaugeGame *stepgauge_game(void);
