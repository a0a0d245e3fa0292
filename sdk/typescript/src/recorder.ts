// The calls that a game makes. Each checks its values and its place in the order, and gives the writer an event.

import { CaptureFile } from "./capture-file";
import type { CaptureEvent } from "./events";
import { Fields } from "./fields";
import { textOfDouble, textOfFloat } from "./floats";
import { parseLink } from "./link";
import type { Clock, Connect } from "./platform";
import { headerOf, marginOf } from "./recording";
import type { Recording } from "./recording";
import { areSettings, intervalOf } from "./settings";
import type { NewSettings } from "./settings";
import { NANOSECONDS_PER_MILLISECOND, Stopwatch } from "./stopwatch";
import { Streamer } from "./streamer";
import { hexOfBytes, hexOfHash, utf8Length, wellFormed } from "./text";
import { isBetween, isBytes, isCount, isText, isTick } from "./values";
import { Writer } from "./writer";

const MAX_COMMAND_BYTES = 1 << 16;
const MAX_MARK_BYTES = 1_000;
const MAX_PACKET_BYTES = 2 ** 32 - 1;
/** The longest duration that a call accepts. More than a year means a wrong unit. */
const MAX_SPAN_MS = 365 * 86_400_000;
/** The most segments that a capture may have. Each change of settings begins one. */
const MAX_SEGMENTS = 10_000;
/** How many of this player's latest commands have their time of issue kept, for their latency and round trip. */
const COMMANDS_KEPT = 4_096;

const NO_OPEN_TICK = "no tick has begun";
const NO_OTHER_PLAYER = "that is no other player";
const WRONG_TICK = "that tick is out of range";
const WRONG_NUMBER = "that number is out of range";
const WRONG_SIZE = "that size is out of range";
const TOO_LONG = "a field or a command is too long";

/** The recorder's clock, and where its capture goes: to a listener, to a function, or to both. */
export interface RecorderOptions {
  readonly clock: Clock;
  /** The link that `stepgauge listen` prints. If it is absent or empty, nothing is streamed. */
  readonly link?: string;
  /** How to open a socket, such as `webSockets(WebSocket)`. It is needed with a `link`. */
  readonly connect?: Connect;
  /**
   * Takes the capture, as whole lines that each end in a line feed. Append them to a file. It is called in `start`,
   * twice a second, whenever a mebibyte is waiting, and for the last time in `finish`.
   */
  readonly writeLines?: (lines: string) => void;
}

/**
 * Records the timing of a game's own loop. Only `beginTick` is required; each other call adds figures to the report.
 *
 * No call but `start` throws. A call with an invalid value, or in the wrong order, is left out and recording goes on.
 * The capture counts such calls, and `lastWrongCall` says what was wrong.
 *
 * @example
 * const recorder = Recorder.start(
 *   { game: "tanks", version: "1", player: 0, players: 2, ticksPerSecond: 30, delayTicks: 3 },
 *   { clock, link, connect: webSockets(WebSocket) },
 * );
 * recorder.frame();
 * recorder.beginTick(0);
 * recorder.fieldDouble("tanks[0].x", 0.5);
 * recorder.endTick();
 * await recorder.finish();
 */
export class Recorder {
  private readonly player: number;
  private readonly players: number;
  private readonly protocol: Recording["protocol"];
  private readonly stopwatch: Stopwatch;
  private readonly file: CaptureFile | undefined;
  private readonly streamer: Streamer | undefined;
  private readonly writer: Writer;
  private readonly fields = new Fields();
  /** The lowest tick that may begin next. */
  private nextTick = 0;
  /** The first tick that has never run to its end. Any earlier tick that begins is being run again. */
  private firstNewTick = 0;
  /** The tick that has begun and has not ended. */
  private openTick: { tick: number; beganNs: number } | undefined;
  private openStall: { waitingFor: number; sinceNs: number } | undefined;
  /** The change of rate that the game's drift control last asked for, in parts per million. */
  private adjustPpm = 0;
  private segments = 1;
  /** This player's latest commands, by command number modulo `COMMANDS_KEPT`. */
  private readonly issued = new Map<number, { number: number; timeNs: number }>();
  /** For each other player, the number of the last packet that was sent to it. */
  private readonly lastPacket = new Map<number, number>();
  /** The name of the public method that is running, for the report of a wrong call. */
  private call = "start";
  /** When the latest call was made. The calls for fields do not read the clock, and do not count. */
  private callNs = 0;
  private wrongCallCount = 0;
  private latestWrongCall: string | undefined;

  private constructor(recording: Recording, { clock, link, connect, writeLines }: RecorderOptions) {
    const header = headerOf(recording);
    this.player = recording.player;
    this.players = recording.players;
    this.protocol = recording.protocol;
    this.stopwatch = new Stopwatch(clock);
    if (link) {
      if (connect === undefined) {
        throw new Error("stepgauge: there is a link but no way to open it; give connect: webSockets(WebSocket)");
      }
      this.streamer = new Streamer(parseLink(link, this.player), connect, header, this.stopwatch);
    }
    this.file = writeLines ? new CaptureFile(writeLines, header) : undefined;
    this.writer = new Writer(this.player, clock, this.stopwatch, this.file, this.streamer);
  }

  /**
   * Starts recording one match. This does not wait for the listener: the recorder keeps trying to reach it, and sends
   * it everything from the start when it does.
   *
   * @throws Error if a value of `recording` is not allowed, or the link is not one that `stepgauge listen` prints.
   */
  static start(recording: Recording, options: RecorderOptions): Recorder {
    const recorder = new Recorder(recording, options);
    recorder.writer.start();
    return recorder;
  }

  /** Records the start of a frame: one wake-up of your loop, which may run any number of ticks. */
  frame(): void {
    if (this.beginCall("frame")) {
      this.closeTick();
      this.record({ kind: "frame" });
    }
  }

  /** Records that a tick is due but lacks the commands of player `waitingFor`. It lasts until the next tick begins. */
  stall(waitingFor: number): void {
    if (this.beginCall("stall") && this.checkOtherPlayer(waitingFor)) {
      this.openStall = { waitingFor, sinceNs: this.openStall?.sinceNs ?? this.callNs };
    }
  }

  /** Records the start of a tick. Tick numbers must be the same on every device, and increase except in a rollback. */
  beginTick(tick: number): void {
    if (!this.beginCall("beginTick")) {
      return;
    }
    this.closeTick();
    if (
      this.check(isTick(tick), WRONG_TICK) &&
      this.check(tick >= this.nextTick, "ticks only go up; start a new recorder for a new match")
    ) {
      if (tick >= this.firstNewTick) {
        this.closeStall(tick);
      }
      this.openTick = { tick, beganNs: this.callNs };
      this.nextTick = tick + 1;
      if (this.streamer !== undefined) {
        this.streamer.nextTick = Math.max(this.nextTick, this.firstNewTick);
      }
    }
  }

  /**
   * Records that the game has loaded its state from before `tick`, to run that tick and the later ones again. Mark each
   * of those as usual: their new hashes and fields replace the earlier ones, and their time is the rollback's cost.
   */
  rollback(tick: number): void {
    if (!this.beginCall("rollback")) {
      return;
    }
    this.closeTick();
    if (this.check(isTick(tick), WRONG_TICK) && this.check(tick < this.nextTick, "that tick has not run")) {
      this.nextTick = tick;
      this.record({ kind: "rollback", tick, ticks: Math.min(this.firstNewTick - tick, 2 ** 32 - 1) });
    }
  }

  /**
   * Records that all ticks up to `tick` are final, and may be compared between players. In a game that rolls back, call
   * it on every frame from the start of the match, after any rollback has run its ticks again.
   */
  confirm(tick: number): void {
    if (this.beginCall("confirm") && this.check(isTick(tick), WRONG_TICK)) {
      this.record({ kind: "confirmed", tick });
    }
  }

  /**
   * Records a named integer of the game state after the current tick, so that a desync report can say which fields
   * differ. A boolean is recorded as 0 or 1. Call it before the tick ends, and list the same fields on every device.
   */
  fieldInt(name: string, value: number | boolean): void {
    const fits = typeof value === "boolean" || Number.isSafeInteger(value);
    this.addField("fieldInt", name, fits ? String(Number(value)) : undefined, "that is no safe integer or boolean");
  }

  /** Records a named number of the game state, rounded to a 32-bit float. See `fieldInt`. */
  fieldFloat(name: string, value: number): void {
    this.addField("fieldFloat", name, typeof value === "number" ? textOfFloat(value) : undefined, "that is no number");
  }

  /** Records a named number of the game state, with all its 64 bits. See `fieldInt`. */
  fieldDouble(name: string, value: number): void {
    const text = typeof value === "number" ? textOfDouble(value) : undefined;
    this.addField("fieldDouble", name, text, "that is no number");
  }

  /** Records a named string of the game state. Use it for a 64-bit integer too, in decimal. See `fieldInt`. */
  fieldText(name: string, value: string): void {
    this.addField("fieldText", name, isText(value) ? value : undefined, "that is no string");
  }

  /**
   * Records the end of the current tick, with the hash of the game state after it: a whole number, or up to 16 hex
   * digits. A negative number is taken as 32 bits. Without a hash, players are compared by the tick's fields.
   */
  endTick(hash?: number | string): void {
    if (this.beginCall("endTick") && this.check(this.openTick !== undefined, NO_OPEN_TICK)) {
      const hex = hexOfHash(hash);
      this.check(hash === undefined || hex !== undefined, "a hash is a whole number or up to 16 hex digits");
      this.closeTick(this.callNs, hex);
    }
  }

  /**
   * Records that this player has issued and sent a command that should run on `targetTick`. `number` is your own
   * identifier for the command, such as a counter, and later calls refer to the command by it. If a server
   * chooses the tick, `targetTick` is ignored.
   */
  commandIssued(number: number, targetTick: number): void {
    if (this.beginCall("commandIssued") && this.check(isCount(number), WRONG_NUMBER)) {
      this.issued.set(number % COMMANDS_KEPT, { number, timeNs: this.callNs });
      if (this.check(isTick(targetTick), WRONG_TICK)) {
        const target = this.protocol === "server" ? undefined : targetTick;
        this.record({ kind: "issued", number, tick: this.currentTick(), target_tick: target });
      }
    }
  }

  /** Records that this player has heard that every other player has received its command `number`. */
  commandDelivered(number: number): void {
    if (!this.beginCall("commandDelivered")) {
      return;
    }
    const roundTripNs = this.sinceIssueNs(number);
    if (roundTripNs === undefined) {
      this.refuse("that command was not issued lately");
    } else {
      this.record({ kind: "delivered", number, round_trip_ns: roundTripNs });
    }
  }

  /**
   * Records that the command `number` of `player`, issued on `issuedTick`, runs in the current tick. Call it for every
   * player's commands. Only `stepgauge replay` needs the command's `bytes`, of which there may be at most 65,536.
   */
  commandRan(player: number, number: number, issuedTick: number, bytes?: Uint8Array): void {
    if (
      this.beginCall("commandRan") &&
      (player === this.player || this.checkOtherPlayer(player)) &&
      this.check(isCount(number), WRONG_NUMBER) &&
      this.check(bytes === undefined || isBytes(bytes), "a command's bytes are a Uint8Array") &&
      this.check(bytes === undefined || bytes.length <= MAX_COMMAND_BYTES, TOO_LONG) &&
      this.check(isTick(issuedTick), WRONG_TICK) &&
      this.check(this.openTick !== undefined, NO_OPEN_TICK)
    ) {
      const isFirstRun = this.currentTick() >= this.firstNewTick;
      this.record({
        kind: "command",
        issuer: player,
        number,
        issued_tick: issuedTick,
        tick: this.currentTick(),
        data: bytes === undefined ? "" : hexOfBytes(bytes),
        latency_ns: player === this.player && isFirstRun ? this.sinceIssueNs(number) : undefined,
      });
    }
  }

  /**
   * Records that this player's commands for `tick` are final, and go out for the first time. Call it for every tick,
   * with or without commands, and not for a resend.
   */
  commandsSent(tick: number): void {
    if (this.beginCall("commandsSent") && this.check(isTick(tick), WRONG_TICK)) {
      this.record({ kind: "commands_sent", tick });
    }
  }

  /**
   * Records that the game now holds all the commands of the other player `player` for `tick`. Call it for every tick
   * and every other player, where your loop takes the commands in.
   */
  commandsArrived(player: number, tick: number): void {
    if (this.beginCall("commandsArrived") && this.checkOtherPlayer(player) && this.check(isTick(tick), WRONG_TICK)) {
      this.record({ kind: "commands_arrived", other: player, tick });
    }
  }

  /**
   * Records that a packet of `bytes` bytes has been sent to the player `other`. The packets to each player have to be
   * numbered consecutively, from any start, since a gap in the numbers is how loss is seen.
   */
  packetSent(other: number, number: number, bytes: number): void {
    if (!(this.beginCall("packetSent") && this.checkOtherPlayer(other) && this.check(isCount(number), WRONG_NUMBER))) {
      return;
    }
    const previous = this.lastPacket.get(other);
    const isNext = previous === undefined || previous + 1 === number;
    this.lastPacket.set(other, number);
    if (
      this.check(isNext, "number the packets to each player one by one, or loss is miscounted") &&
      this.check(isCount(bytes, MAX_PACKET_BYTES), WRONG_SIZE)
    ) {
      this.record({ kind: "packet_sent", other, number, bytes });
    }
  }

  /** Records that a packet of `bytes` bytes has arrived from the player `other`, who gave it `number`. */
  packetArrived(other: number, number: number, bytes: number): void {
    if (
      this.beginCall("packetArrived") &&
      this.checkOtherPlayer(other) &&
      this.check(isCount(number), WRONG_NUMBER) &&
      this.check(isCount(bytes, MAX_PACKET_BYTES), WRONG_SIZE)
    ) {
      this.record({ kind: "packet_arrived", other, number, bytes });
    }
  }

  /** Records a packet's time to the player `other` and back, less the time that the player held its answer. */
  roundTrip(other: number, milliseconds: number): void {
    if (
      this.beginCall("roundTrip") &&
      this.checkOtherPlayer(other) &&
      this.check(isBetween(milliseconds, 0, MAX_SPAN_MS), "that time is out of range")
    ) {
      this.record({ kind: "round_trip", other, span_ns: Math.round(milliseconds * NANOSECONDS_PER_MILLISECOND) });
    }
  }

  /** Records the speed that your drift control asks for from now on: 1 is nominal, and 0.97 is 3% slow. */
  adjust(rate: number): void {
    if (this.beginCall("adjust") && this.check(isBetween(rate, 0.001, 1_000), "a rate is from 0.001 to 1000")) {
      this.adjustPpm = Math.round((rate - 1) * 1e6);
    }
  }

  /** Marks this moment with `text`, of at most 1,000 bytes in UTF-8. The plots and the summary show the mark. */
  mark(text: string): void {
    if (this.beginCall("mark") && this.check(isText(text), "that is no string")) {
      const note = wellFormed(text);
      if (this.check(utf8Length(note) <= MAX_MARK_BYTES, "a mark has at most 1000 bytes")) {
        this.record({ kind: "mark", text: note });
      }
    }
  }

  /**
   * Returns the settings that the listener has asked for since the last call, if there are any. Call this on every
   * frame: the listener enables its sliders only when every player does. Keep the result until its `tick` is about to
   * begin. Then apply it, and call `settingsApplied`.
   */
  pollSettings(): NewSettings | undefined {
    return this.streamer?.pollSettings();
  }

  /**
   * Records that the game uses `settings` from now on, which begins a new segment of the capture. Call it just before
   * or just after the `beginTick` of the first tick that uses them.
   */
  settingsApplied(settings: NewSettings): void {
    if (
      this.beginCall("settingsApplied") &&
      this.check(areSettings(settings), "a setting is out of range") &&
      this.check(this.segments < MAX_SEGMENTS, "a recording has at most 10000 segments")
    ) {
      // A game that never calls `endTick` still has the tick before the change open.
      if (this.openTick !== undefined && this.openTick.tick < settings.tick) {
        this.closeTick();
      }
      this.segments += 1;
      const { ticksPerSecond, delayTicks, checkTicks } = settings;
      const margin = marginOf(this.protocol, delayTicks);
      const change = { interval: intervalOf(ticksPerSecond), ...margin, check_ticks: checkTicks };
      this.record({ kind: "settings", from_tick: Math.max(this.currentTick(), this.firstNewTick), changes: [change] });
    }
  }

  /** Returns the milliseconds since `start`, on the clock of the capture. */
  now(): number {
    return this.stopwatch.nowMs();
  }

  /** Returns how many calls have been left out of the capture because of an invalid value or a wrong order. */
  wrongCalls(): number {
    return this.wrongCallCount;
  }

  /** Describes the most recent wrong call, as in `endTick: no tick has begun`, if there has been one. */
  lastWrongCall(): string | undefined {
    return this.latestWrongCall;
  }

  /** Says why events are not reaching the listener at present. It is `undefined` while they are, or with no link. */
  streamProblem(): string | undefined {
    return this.streamer?.problem;
  }

  /** Says what `writeLines` has thrown, if it has. After that it is not called again, but streaming goes on. */
  writeProblem(): string | undefined {
    return this.file?.problem;
  }

  /**
   * Ends the recording. `writeLines` has had the whole capture when this returns. The promise never rejects, and
   * resolves when the listener has confirmed the end or the recorder has given up; `streamProblem` then says which.
   */
  finish(): Promise<void> {
    if (!this.writer.isFinished) {
      // The recording ends at the last recorded call, however much later the game calls `finish`.
      this.closeTick();
      this.closeStall(this.firstNewTick);
      this.writer.finish(this.callNs);
    }
    return this.writer.ended;
  }

  /** Notes the name and the time of a call. Returns false if the recording has finished. */
  private beginCall(call: string): boolean {
    this.callNs = this.stopwatch.nowNs();
    return this.beginUntimedCall(call);
  }

  private beginUntimedCall(call: string): boolean {
    this.call = call;
    return this.check(!this.writer.isFinished, "the recording has finished");
  }

  /** Returns `isRight`. If that is false, counts the current call as wrong because of `problem`. */
  private check(isRight: boolean, problem: string): boolean {
    if (!isRight) {
      this.refuse(problem);
    }
    return isRight;
  }

  private checkOtherPlayer(player: number): boolean {
    return this.check(isCount(player, this.players - 1) && player !== this.player, NO_OTHER_PLAYER);
  }

  private refuse(problem: string): void {
    this.wrongCallCount += 1;
    this.latestWrongCall = `${this.call}: ${problem}`;
    this.writer.countWrongCall(this.latestWrongCall);
  }

  private record(event: CaptureEvent): void {
    this.writer.write(this.callNs, event);
  }

  /** Adds a field to the open tick. `text` is `undefined` if the value is wrong, in the way that `problem` says. */
  private addField(call: string, name: string, text: string | undefined, problem: string): void {
    if (
      this.beginUntimedCall(call) &&
      this.check(this.openTick !== undefined, NO_OPEN_TICK) &&
      this.check(isText(name), "a field's name is a string")
    ) {
      if (text === undefined) {
        this.refuse(problem);
      } else if (!this.fields.add(name, text)) {
        this.refuse(TOO_LONG);
      }
    }
  }

  /** Returns the open tick, or between ticks the next one. */
  private currentTick(): number {
    return this.openTick?.tick ?? this.nextTick;
  }

  /** Returns the time since this player issued its command `number`, if that command is still remembered. */
  private sinceIssueNs(number: number): number | undefined {
    const command = isCount(number) ? this.issued.get(number % COMMANDS_KEPT) : undefined;
    return command !== undefined && command.number === number ? this.callNs - command.timeNs : undefined;
  }

  /** Records the open tick, if there is one. Without `endedNs` the game has not ended it, so its work is unknown. */
  private closeTick(endedNs?: number, hash?: string): void {
    if (this.openTick === undefined) {
      return;
    }
    const { tick, beganNs } = this.openTick;
    this.openTick = undefined;
    const fields = this.fields.take();
    if (fields.length > 0) {
      this.writer.write(beganNs, { kind: "snapshot", tick, fields });
    }
    const ran = { tick, hash, work_ns: endedNs === undefined ? undefined : endedNs - beganNs };
    if (tick < this.firstNewTick) {
      this.writer.write(beganNs, { kind: "ran_again", ...ran });
      return;
    }
    this.firstNewTick = tick + 1;
    this.writer.write(beganNs, { kind: "tick", ...ran, adjust_ppm: this.adjustPpm === 0 ? undefined : this.adjustPpm });
  }

  /** Records the open stall, if there is one, as a wait for `tick` that ended at the latest call. */
  private closeStall(tick: number): void {
    if (this.openStall === undefined) {
      return;
    }
    const { waitingFor, sinceNs } = this.openStall;
    this.openStall = undefined;
    const spanNs = this.callNs - sinceNs;
    this.writer.write(sinceNs, { kind: "stall", tick, waiting_for: waitingFor, stall_ns: spanNs, held_ns: spanNs });
  }
}
