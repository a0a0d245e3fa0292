// stepgauge's C interface. cbindgen writes this file; docs/your-game.md is the guide.
//
// Texts are in UTF-8 and end in a zero. A pointer may be NULL, which is an error unless its comment says otherwise.
// One that is not NULL has to be valid, for the length that comes with it. Use an object on one thread at a time.

#pragma once

#include <stddef.h>
#include <stdint.h>

// The version of the structs in this header. A later version only appends members, and earlier versions keep working.
#define STEPGAUGE_INTERFACE_VERSION 1

// The result of a stepgauge function. After an error, stepgauge_last_error returns a message that explains it.
enum StepgaugeStatus
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // The call succeeded.
  STEPGAUGE_STATUS_OK = 0,
  // A required pointer is NULL.
  STEPGAUGE_STATUS_ERROR_NULL = -1,
  // A command, datagram or field is too long, or a command is empty.
  STEPGAUGE_STATUS_ERROR_LENGTH = -2,
  // An argument is invalid, or the call was made in the wrong order.
  STEPGAUGE_STATUS_ERROR_ARGUMENT = -3,
  // A struct's interface_version is not one that this library supports.
  STEPGAUGE_STATUS_ERROR_VERSION = -4,
  // The recording could not start, or its capture could not be written.
  STEPGAUGE_STATUS_ERROR_RECORDING = -5,
  // A queue is full. A recorder drops the event, and counts it in the capture. A match refuses the command, which
  // you can issue again later.
  STEPGAUGE_STATUS_ERROR_FULL = -6,
  // Another call on the same recorder or match has not returned yet. This call did nothing.
  STEPGAUGE_STATUS_ERROR_BUSY = -7,
  // One of your game's functions has returned an error.
  STEPGAUGE_STATUS_ERROR_GAME = -8,
  // stepgauge has hit a bug of its own. The recorder or match can only be finished or closed.
  STEPGAUGE_STATUS_ERROR_INTERNAL = -9,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum StepgaugeStatus StepgaugeStatus;
#else
typedef int32_t StepgaugeStatus;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// One player's side of a lockstep match under the strict protocol, driven from your own game loop. It has no timer,
// socket or thread.
//
// Player 0 exchanges datagrams with every other player, and relays between them. Datagrams may be lost, duplicated or
// reordered. They are not authenticated, so your transport has to do that. All times must come from one monotonic
// clock, whose zero does not matter.
typedef struct StepgaugeMatch StepgaugeMatch;

// Records the timing of your own game loop to a capture file. A background thread writes the file, so no call between
// the start and the finish blocks or allocates. Only stepgauge_recorder_begin_tick is required; each other call adds
// figures to the report.
typedef struct StepgaugeRecorder StepgaugeRecorder;

// The callbacks with which a game lists its state as named values, so that a desync report can say which fields
// differ. Give each field a unique name, in UTF-8. The strings are copied.
typedef struct StepgaugeFields {
  // The first argument to pass to each callback.
  void *context;
  // Adds a field that holds a signed integer.
  void (*add_int)(void *context, const char *name, int64_t value);
  // Adds a field that holds an unsigned integer.
  void (*add_uint)(void *context, const char *name, uint64_t value);
  // Adds a field that holds a float.
  void (*add_float)(void *context, const char *name, float value);
  // Adds a field that holds a double.
  void (*add_double)(void *context, const char *name, double value);
  // Adds a field that holds a string.
  void (*add_text)(void *context, const char *name, const char *value);
} StepgaugeFields;

// A game's logic, as a table of functions. The same commands on the same ticks must give the same state on every
// device.
//
// Several instances of the game run in one process, each on one thread at a time, so keep all state in the instance. A
// function that returns a status returns 0 on success; any other value ends the run with an error that names the
// function. No function may throw.
typedef struct StepgaugeGame {
  // Set this to STEPGAUGE_INTERFACE_VERSION.
  uint32_t interface_version;
  // The game's name, of 1 to 200 bytes, and not "demo". Peers play together only if their `name` and `version`
  // match.
  const char *name;
  // The game's version, of at most 200 bytes. Change it when the same commands would give a different state.
  const char *version;
  // Returns a new instance of the game, or NULL on failure. The other functions receive the instance as `game`.
  void *(*create)(uint64_t seed, uint32_t players);
  // Frees an instance that `create` returned.
  void (*destroy)(void *game);
  // Applies one command from `player`, just before the tick that it belongs to is stepped. The bytes may come from
  // another device, so validate them.
  int32_t (*command)(void *game, uint32_t player, const uint8_t *bytes, size_t length);
  // Advances the game by one tick. `interval_ns` is the nominal length of a tick, which does not vary with how early
  // or late the tick really runs.
  int32_t (*step)(void *game, uint64_t tick, uint64_t interval_ns);
  // Sets `*length` to the size of the whole game state, and writes the state to `buffer` if it fits in `capacity`.
  // If it does not fit, return 0 anyway: the function is called again with a large enough buffer, up to 64 MiB.
  int32_t (*save)(const void *game, uint8_t *buffer, size_t capacity, size_t *length);
  // Replaces the game state with one that `save` wrote.
  int32_t (*load)(void *game, const uint8_t *saved, size_t length);
  // May be NULL. Lists the game state as named values, so that a desync report can say which fields differ.
  int32_t (*fields)(const void *game, const struct StepgaugeFields *fields);
  // May be NULL. Sets `*hash` to the hash of the game state that peers compare. Without this function, stepgauge
  // hashes the bytes that `save` writes.
  int32_t (*hash)(const void *game, uint64_t *hash);
  // May be NULL. Makes up a command for a bot, from `random` and the game state. `buffer` arrives holding `*length`
  // random bytes. Write the command there, and set `*length` to its size, or to 0 to issue no command.
  int32_t (*bot_command)(const void *game,
                         uint32_t player,
                         uint64_t random,
                         uint8_t *buffer,
                         size_t capacity,
                         size_t *length);
} StepgaugeGame;

// The progress and health of a match, as stepgauge_match_state reports them.
typedef struct StepgaugeMatchState {
  // The number of ticks that this player has run.
  uint64_t ticks;
  // The first check tick on which the players' state hashes differed, or -1. A desync does not stop the match.
  int64_t desync_tick;
  // For each of the first eight players, the first tick that ran without it if it timed out while the others played
  // on, and otherwise -1. stepgauge_match_left_at gives the same for any player.
  int64_t left_at[8];
  // The number of a player whose datagrams or commands are more than a second overdue, or -1. The match resumes by
  // itself when they arrive.
  int32_t waiting_for;
  // 1 if another player has been silent for the profile's timeout, so that the match is over. Otherwise 0.
  int32_t timed_out;
} StepgaugeMatchState;

// A description of the match to record: the game, the players and the tick rate.
typedef struct StepgaugeRecording {
  // Set this to STEPGAUGE_INTERFACE_VERSION.
  uint32_t interface_version;
  // The game's name, which must not be empty or "demo". Captures can be merged only if their `game` and `version`
  // match.
  const char *game;
  // The game's version.
  const char *version;
  // The name that reports give this player, and by which `stepgauge compare` matches players. With NULL, the name is
  // "player 0", "player 1" and so on.
  const char *name;
  // The number of the player on this device, from 0.
  uint32_t player;
  // The number of players in the match, from 2 to 16.
  uint32_t players;
  // The game's nominal tick rate.
  double ticks_per_second;
  // The number of ticks between issuing a command and running it, or that a server's client buffers.
  uint32_t delay_ticks;
  // The seed of the game's random numbers, below 2^63. Only `stepgauge replay` needs it.
  uint64_t seed;
} StepgaugeRecording;

// The kind of netcode that a recorded game has. A zeroed struct stands for a game in which every player plays, and
// waits for the others' commands.
typedef struct StepgaugeNetcode {
  // NULL or "strict" if every player waits for the others' commands. "server" if player 0 is a server that sets the
  // pace; `delay_ticks` is then the number of ticks that a client buffers. "rollback" if players run ticks on a guess.
  const char *protocol;
  // How a server's client catches up: "smooth", "drain", or the most ticks that it runs in a frame, such as "3". NULL
  // stands for "smooth".
  const char *catch_up;
  // Not 0 if player 0 only hosts the match. It then gets no verdict.
  uint32_t has_dedicated_host;
} StepgaugeNetcode;

// The settings that someone has chosen in `stepgauge listen`, and the tick from which every player should use them.
typedef struct StepgaugeSettings {
  // The first tick that should run with these settings. It is about a second ahead when the game gets it.
  uint64_t tick;
  // The tick rate.
  double ticks_per_second;
  // The number of ticks between issuing a command and running it, or that a server's client buffers.
  uint32_t delay_ticks;
  // The number of ticks between two comparisons of the players' states. With 0, keep the game's own.
  uint32_t check_ticks;
} StepgaugeSettings;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Returns the message of the last error on the calling thread, in UTF-8. The result is never NULL. It belongs to
// stepgauge, and the thread's next error overwrites it.
const char *stepgauge_last_error(void);

// Creates the side of `player`, counted from 0. Sets `*side` to the new match, or to NULL on an error.
//
// `profile_toml` is the text of a profile. Only its [settings] and its number of peers are used, and they must be the
// same for every player. The match calls only command, step, save and hash from `functions`, and passes them `game`.
// You keep ownership of `game`, which must outlive the match.
StepgaugeStatus stepgauge_match_open(const char *profile_toml,
                                     uint32_t player,
                                     const struct StepgaugeGame *functions,
                                     void *game,
                                     struct StepgaugeMatch **side);

// Records this side of the match. Call it before the first stepgauge_match_update.
//
// `to` is the link that `stepgauge listen` prints, or the path of a capture file. The listener's sliders then change
// the settings of the match. `game` and `version` name the game, and must be the same for every player.
StepgaugeStatus stepgauge_match_record(struct StepgaugeMatch *side,
                                       const char *to,
                                       const char *game,
                                       const char *version);

// Runs the ticks that are due and have every player's commands, and sends datagrams. Call it once a frame, or more
// often.
//
// `now_ns` returns the current time, and is called again after each tick to measure the tick's cost. `send` is called
// with the receiving player's number and a datagram of under 1,200 bytes, unless the profile raises
// `datagram_bytes`. Both are passed `context`.
StepgaugeStatus stepgauge_match_update(struct StepgaugeMatch *side,
                                       uint64_t (*now_ns)(void *context),
                                       void (*send)(void *context, uint32_t to, const uint8_t *datagram, size_t length),
                                       void *context);

// Takes in a datagram that came from player `from` at the time `arrived_ns`. A datagram that is malformed or not new
// is ignored.
StepgaugeStatus stepgauge_match_receive(struct StepgaugeMatch *side,
                                        uint64_t arrived_ns,
                                        uint32_t from,
                                        const uint8_t *datagram,
                                        size_t length);

// Issues a command of 1 to 1,024 bytes, which every player will run delay_ticks after the next tick, or on the tick
// that the server puts it in. Returns STEPGAUGE_STATUS_ERROR_FULL if 50,000 commands are already waiting to run, and
// STEPGAUGE_STATUS_ERROR_ARGUMENT on a host with plays = false.
StepgaugeStatus stepgauge_match_issue(struct StepgaugeMatch *side, const uint8_t *command, size_t length);

// On the server, gives the seat of `player` to a new match, because that player's game has been started again. Call it
// after the last datagram of the player's old match, and before the new one sends or receives any. Returns
// STEPGAUGE_STATUS_ERROR_ARGUMENT if the player cannot rejoin, for example because it has timed out.
StepgaugeStatus stepgauge_match_readmit(struct StepgaugeMatch *side, uint32_t player);

// Writes the match's current progress and health to `*state`.
StepgaugeStatus stepgauge_match_state(struct StepgaugeMatch *side, struct StepgaugeMatchState *state);

// Sets `*tick` to the first tick that ran without `player`, if that player timed out while the others played on, and
// otherwise to -1.
StepgaugeStatus stepgauge_match_left_at(struct StepgaugeMatch *side, uint32_t player, int64_t *tick);

// Ends the match's recording, if it has one, and frees the match even if that returns an error. No other call on the
// match may be in progress.
StepgaugeStatus stepgauge_match_close(struct StepgaugeMatch *side);

// Starts recording to the file at `path`, replacing any file that is there. Sets `*recorder` to the new recorder, or
// to NULL on an error. The capture is gzipped if `path` ends in .gz, and is flushed twice a second. If the
// environment variable STEPGAUGE_LINK is set, the recorder also streams to that link.
StepgaugeStatus stepgauge_recorder_start(const char *path,
                                         const struct StepgaugeRecording *recording,
                                         struct StepgaugeRecorder **recorder);

// Starts streaming to the `link` that `stepgauge listen` prints, and also records to the file at `path` unless that is
// NULL. If `link` is NULL, the environment variable STEPGAUGE_LINK is used if it is set. Sets `*recorder` to the new
// recorder, or to NULL on an error.
//
// This does not wait for the listener. A background thread keeps trying to reach it, and sends it everything from the
// start when it does.
StepgaugeStatus stepgauge_recorder_stream(const char *link,
                                          const char *path,
                                          const struct StepgaugeRecording *recording,
                                          struct StepgaugeRecorder **recorder);

// Does the same as stepgauge_recorder_stream, and also declares the game's kind of `netcode`, unless that is NULL.
// Every player of a match must declare the same.
StepgaugeStatus stepgauge_recorder_open(const char *link,
                                        const char *path,
                                        const struct StepgaugeRecording *recording,
                                        const struct StepgaugeNetcode *netcode,
                                        struct StepgaugeRecorder **recorder);

// Returns STEPGAUGE_STATUS_ERROR_RECORDING if the recorder has a link and its events are not reaching the listener at
// present. stepgauge_last_error then says why. Unlike the calls that record, this one allocates.
StepgaugeStatus stepgauge_recorder_stream_status(struct StepgaugeRecorder *recorder);

// Ends the recording, and waits until the capture is written. It waits at most a second for a listener. Frees the
// recorder, even if it returns an error.
StepgaugeStatus stepgauge_recorder_finish(struct StepgaugeRecorder *recorder);

// Records the start of a frame: one wake-up of your loop, which may run any number of ticks.
StepgaugeStatus stepgauge_recorder_frame(struct StepgaugeRecorder *recorder);

// Records that a tick is due but cannot run, because the commands of player `waiting_for` have not arrived. The stall
// lasts until the next tick begins.
StepgaugeStatus stepgauge_recorder_stall(struct StepgaugeRecorder *recorder, uint32_t waiting_for);

// Records the start of a tick. Tick numbers must increase, and must be the same on every device.
StepgaugeStatus stepgauge_recorder_begin_tick(struct StepgaugeRecorder *recorder, uint64_t tick);

// Records the end of the current tick. If fields were recorded for the tick, their hash is used to detect desyncs.
StepgaugeStatus stepgauge_recorder_end_tick(struct StepgaugeRecorder *recorder);

// Records the end of the current tick, with the hash of the game state after it.
StepgaugeStatus stepgauge_recorder_end_tick_with_hash(struct StepgaugeRecorder *recorder, uint64_t hash);

// Records a named signed integer of the game state after the current tick, so that a desync report can say which
// fields differ. Call it before the tick ends, and list the same fields on every device.
StepgaugeStatus stepgauge_recorder_field_int(struct StepgaugeRecorder *recorder, const char *name, int64_t value);

// Records a named unsigned integer of the game state. See stepgauge_recorder_field_int.
StepgaugeStatus stepgauge_recorder_field_uint(struct StepgaugeRecorder *recorder, const char *name, uint64_t value);

// Records a named float of the game state. See stepgauge_recorder_field_int.
StepgaugeStatus stepgauge_recorder_field_float(struct StepgaugeRecorder *recorder, const char *name, float value);

// Records a named double of the game state. See stepgauge_recorder_field_int.
StepgaugeStatus stepgauge_recorder_field_double(struct StepgaugeRecorder *recorder, const char *name, double value);

// Records a named string of the game state. See stepgauge_recorder_field_int.
StepgaugeStatus stepgauge_recorder_field_text(struct StepgaugeRecorder *recorder, const char *name, const char *value);

// Records that this player has issued and sent a command that should run on `target_tick`. `number` is your own
// identifier for the command, such as a counter, and later calls refer to the command by it.
StepgaugeStatus stepgauge_recorder_command_issued(struct StepgaugeRecorder *recorder,
                                                  uint64_t number,
                                                  uint64_t target_tick);

// Records that this player has heard that every other player has received its command `number`.
StepgaugeStatus stepgauge_recorder_command_delivered(struct StepgaugeRecorder *recorder, uint64_t number);

// Records that the command `number` of `player`, issued on `issued_tick`, runs in the current tick. Call it for every
// player's commands. Only `stepgauge replay` needs the command's bytes, of which there may be at most 65,536.
// `command` may be NULL if `length` is 0.
StepgaugeStatus stepgauge_recorder_command_ran(struct StepgaugeRecorder *recorder,
                                               uint32_t player,
                                               uint64_t number,
                                               uint64_t issued_tick,
                                               const uint8_t *command,
                                               size_t length);

// Records a round trip to the player `other`: a packet's time there and back, less the time that the player held its
// answer.
StepgaugeStatus stepgauge_recorder_round_trip(struct StepgaugeRecorder *recorder, uint32_t other, uint64_t time_ns);

// Sets `*now_ns` to the time since the recording started. Player 0 sends this to the other players, who pass it to
// stepgauge_recorder_host_clock.
StepgaugeStatus stepgauge_recorder_now(struct StepgaugeRecorder *recorder, uint64_t *now_ns);

// Records a reading of player 0's clock, as soon as it arrives in an answer from that player. `host_now_ns` is what
// stepgauge_recorder_now gave on player 0, and `round_trip_ns` is the time since this player asked. A few readings a
// second let `stepgauge merge` put all players on one clock, with a known bound on its error.
StepgaugeStatus stepgauge_recorder_host_clock(struct StepgaugeRecorder *recorder,
                                              uint64_t host_now_ns,
                                              uint64_t round_trip_ns);

// Records the speed that your drift control asks for from now on: 1 is nominal, and 0.97 is 3% slow. `rate` must be
// from 0.001 to 1,000.
StepgaugeStatus stepgauge_recorder_adjust(struct StepgaugeRecorder *recorder, double rate);

// Records that this player's commands for `tick` are final, and go out for the first time. Call it for every tick,
// with or without commands, and not for a resend. Together with stepgauge_recorder_commands_arrived on the other
// devices, this lets `stepgauge tune` answer for your own netcode.
StepgaugeStatus stepgauge_recorder_commands_sent(struct StepgaugeRecorder *recorder, uint64_t tick);

// Records that the game has loaded its state from before `tick`, to run that tick and the later ones again. Mark each
// of those as usual: their new hashes and fields replace the earlier ones, and their time is the rollback's cost.
StepgaugeStatus stepgauge_recorder_rollback(struct StepgaugeRecorder *recorder, uint64_t tick);

// Records that all ticks up to `tick` are final. Only those are then compared between players. In a game that rolls
// back, call it on every frame from the start of the match, after any rollback has run its ticks again.
StepgaugeStatus stepgauge_recorder_confirm(struct StepgaugeRecorder *recorder, uint64_t tick);

// Records that the game now holds all the commands of the other player `player` for `tick`. Call it for every tick and
// every other player, where your loop takes the commands in.
StepgaugeStatus stepgauge_recorder_commands_arrived(struct StepgaugeRecorder *recorder, uint32_t player, uint64_t tick);

// Records that a packet of `size` bytes has been sent to the player `other`. The packets to each player have to be
// numbered consecutively, from any start, since a gap in the numbers is how loss is seen.
StepgaugeStatus stepgauge_recorder_packet_sent(struct StepgaugeRecorder *recorder,
                                               uint32_t other,
                                               uint64_t number,
                                               size_t size);

// Records that a packet of `size` bytes has arrived from the player `other`, who gave it `number`.
StepgaugeStatus stepgauge_recorder_packet_arrived(struct StepgaugeRecorder *recorder,
                                                  uint32_t other,
                                                  uint64_t number,
                                                  size_t size);

// Marks this moment with `note`, of at most 1,000 bytes. The plots and the summary show the mark.
StepgaugeStatus stepgauge_recorder_mark(struct StepgaugeRecorder *recorder, const char *note);

// If the listener has asked for new settings since the last call, writes them to `*settings` and sets `*is_new` to 1.
// Otherwise sets `*is_new` to 0 and leaves `*settings` alone. Call it on every frame: the listener enables its sliders
// only when every player does. Apply the settings when their tick is about to begin, and then call
// stepgauge_recorder_settings_applied.
StepgaugeStatus stepgauge_recorder_poll_settings(struct StepgaugeRecorder *recorder,
                                                 struct StepgaugeSettings *settings,
                                                 int32_t *is_new);

// Records that the game uses `settings` from now on, which begins a new segment of the capture. Call it just before or
// just after the stepgauge_recorder_begin_tick of the first tick that uses them.
StepgaugeStatus stepgauge_recorder_settings_applied(struct StepgaugeRecorder *recorder,
                                                    const struct StepgaugeSettings *settings);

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
