// What each call writes to the capture, and which calls are refused.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import type { Recorder, Recording } from "../src";
import { PACKAGE, stepgauge, temporaryFolder } from "./programs";
import { Scenario, parseLines } from "./scripted";

const SETTINGS = { tick: 1, ticksPerSecond: 20, delayTicks: 5 };
const MS = 1_000_000;

test("a tick has the time of its beginning, and a stall lasts from its first call to the next tick", () => {
  const scenario = new Scenario();
  const { recorder, clock } = scenario;
  clock.pass(10);
  recorder.stall(1);
  clock.pass(30);
  recorder.stall(1);
  clock.pass(30);
  recorder.beginTick(0);
  recorder.fieldInt("score", -3);
  clock.pass(2);
  recorder.endTick();
  assert.equal(recorder.now(), 72);
  assert.deepEqual(scenario.finish(), [
    { time_ns: 10 * MS, kind: "stall", tick: 0, waiting_for: 1, stall_ns: 60 * MS, held_ns: 60 * MS },
    { time_ns: 70 * MS, kind: "snapshot", tick: 0, fields: [["score", "-3"]] },
    { time_ns: 70 * MS, kind: "tick", tick: 0, work_ns: 2 * MS },
  ]);
});

test("a command's round trip and latency are counted from its issue", () => {
  const scenario = new Scenario();
  const { recorder, clock } = scenario;
  recorder.commandIssued(7, 3);
  clock.pass(40);
  recorder.commandDelivered(7);
  clock.pass(60);
  recorder.beginTick(3);
  recorder.commandRan(0, 7, 0);
  recorder.commandRan(1, 7, 0);
  const [, delivered, own, others] = scenario.finish();
  assert.deepEqual([delivered?.round_trip_ns, own?.latency_ns, others?.latency_ns], [40 * MS, 100 * MS, undefined]);
});

test("a server-paced game records its buffer, in a capture that stepgauge reads", async (context) => {
  const scenario = new Scenario({}, { player: 1, protocol: "server", catchUp: 4, hasDedicatedHost: true });
  scenario.recorder.beginTick(0);
  scenario.recorder.commandIssued(7, 3);
  scenario.recorder.settingsApplied(SETTINGS);
  assert.ok(scenario.finish().every((event) => !("target_tick" in event)));
  const capture = join(temporaryFolder(context), "client.jsonl");
  writeFileSync(capture, scenario.file);
  const summary = await stepgauge(context, "report", capture, "--json").succeeds();
  for (const part of [/"protocol": ?"server"/, /"catch_up": ?4/, /"plays": ?false/, /"buffer_ticks": ?5/]) {
    assert.match(summary, part);
  }
});

test("a tick that runs again replaces its guess, and its command has one latency", () => {
  const scenario = new Scenario();
  const { recorder } = scenario;
  recorder.commandIssued(7, 4);
  recorder.beginTick(4);
  recorder.commandRan(0, 7, 4);
  recorder.beginTick(5);
  recorder.rollback(6);
  recorder.rollback(4);
  recorder.beginTick(4);
  recorder.commandRan(0, 7, 4);
  recorder.endTick(7);
  recorder.confirm(4);
  const events = scenario.finish();
  assert.equal(events.filter((event) => "latency_ns" in event).length, 1);
  assert.deepEqual(events.filter((event) => ["rollback", "ran_again", "confirmed"].includes(String(event.kind))), [
    { time_ns: 0, kind: "rollback", tick: 4, ticks: 2 },
    { time_ns: 0, kind: "ran_again", tick: 4, hash: "0000000000000007", work_ns: 0 },
    { time_ns: 0, kind: "confirmed", tick: 4 },
  ]);
  assert.equal(recorder.lastWrongCall(), "rollback: that tick has not run");
});

test("a hash is written as 16 hex digits, and a wrong one leaves the tick without", () => {
  const scenario = new Scenario();
  [0, -1, 2 ** 53 - 1, "4FA83EE29A61FF54", "ab", 0.5, "xyz"].forEach((hash, tick) => {
    scenario.recorder.beginTick(tick);
    scenario.recorder.endTick(hash);
  });
  assert.deepEqual(
    scenario.finish().flatMap((event) => (event.kind === "tick" ? [event.hash ?? ""] : [])),
    ["0000000000000000", "00000000ffffffff", "001fffffffffffff", "4fa83ee29a61ff54", "00000000000000ab", "", ""],
  );
  assert.equal(scenario.recorder.wrongCalls(), 2);
});

test("a wrong call is left out, reported at once, and counted in the capture", () => {
  const wrongCalls: [string, (recorder: Recorder) => void][] = [
    ["endTick: no tick has begun", (recorder) => recorder.endTick()],
    ["fieldInt: no tick has begun", (recorder) => recorder.fieldInt("x", 1)],
    ["commandRan: no tick has begun", (recorder) => recorder.commandRan(0, 0, 0)],
    ["commandRan: a field or a command is too long", (recorder) => recorder.commandRan(0, 0, 0, new Uint8Array(65537))],
    ["beginTick: that tick is out of range", (recorder) => recorder.beginTick(2 ** 52)],
    ["stall: that is no other player", (recorder) => recorder.stall(0)],
    ["commandsArrived: that is no other player", (recorder) => recorder.commandsArrived(2, 0)],
    ["commandsSent: that tick is out of range", (recorder) => recorder.commandsSent(1.5)],
    ["commandIssued: that number is out of range", (recorder) => recorder.commandIssued(-1, 0)],
    ["commandDelivered: that command was not issued lately", (recorder) => recorder.commandDelivered(4)],
    ["packetArrived: that size is out of range", (recorder) => recorder.packetArrived(1, 0, 2 ** 32)],
    ["roundTrip: that time is out of range", (recorder) => recorder.roundTrip(1, -1)],
    ["adjust: a rate is from 0.001 to 1000", (recorder) => recorder.adjust(NaN)],
    ["mark: a mark has at most 1000 bytes", (recorder) => recorder.mark("é".repeat(501))],
    [
      "settingsApplied: a setting is out of range",
      (recorder) => recorder.settingsApplied({ ...SETTINGS, checkTicks: 0 }),
    ],
  ];
  for (const [problem, call] of wrongCalls) {
    const scenario = new Scenario();
    call(scenario.recorder);
    call(scenario.recorder);
    assert.deepEqual([scenario.recorder.wrongCalls(), scenario.recorder.lastWrongCall()], [2, problem]);
    assert.deepEqual(scenario.finish(), [{ time_ns: 0, kind: "wrong_calls", problem, count: 2 }]);
  }
});

test("a field with a wrong value is left out, and spoils no other", () => {
  const scenario = new Scenario();
  const { recorder } = scenario;
  recorder.beginTick(0);
  recorder.fieldInt("fraction", 0.5);
  recorder.fieldInt("inexact", 2 ** 53);
  recorder.fieldText("long", "x".repeat(131_000));
  recorder.fieldInt("zero", -0);
  recorder.fieldInt("alive", true);
  assert.equal(recorder.wrongCalls(), 3);
  assert.deepEqual(scenario.finish()[0]?.fields, [["zero", "0"], ["alive", "1"]]);
});

test("a recording takes 9,999 changes of settings, and no call after its finish", () => {
  const scenario = new Scenario();
  for (let change = 0; change < 10_000; change++) {
    scenario.recorder.settingsApplied(SETTINGS);
  }
  assert.equal(scenario.finish().filter((event) => event.kind === "settings").length, 9_999);
  const file = scenario.file;
  scenario.recorder.frame();
  void scenario.recorder.finish();
  scenario.clock.pass(1_000);
  assert.equal(scenario.recorder.lastWrongCall(), "frame: the recording has finished");
  assert.equal(scenario.file, file);
  assert.deepEqual(scenario.clock.timers, []);
});

test("times do not go back when the game's clock does", () => {
  const scenario = new Scenario();
  for (const nowMs of [5_010, 5_004, NaN, 5_020]) {
    scenario.clock.nowMs = nowMs;
    scenario.recorder.frame();
  }
  assert.deepEqual(scenario.finish().map((event) => event.time_ns), [10 * MS, 10 * MS, 10 * MS, 20 * MS]);
});

test("the file begins at once, and gets the time of day and new events twice a second", () => {
  const scenario = new Scenario();
  const { version } = JSON.parse(readFileSync(join(PACKAGE, "package.json"), "utf8")) as { version: string };
  assert.equal(parseLines(scenario.file)[0]?.build, `typescript ${version}`);
  scenario.recorder.frame();
  scenario.clock.pass(1_000);
  const events = parseLines(scenario.file).slice(1);
  assert.deepEqual(events.map((event) => event.kind), ["wall_clock", "frame", "wall_clock", "wall_clock"]);
  assert.ok(Math.abs(Number(events[0]?.unix_us) / 1_000 - Date.now()) < 60_000);
});

test("an exception from writeLines is reported, and does not reach the game", () => {
  let calls = 0;
  const writeLines = (): void => {
    calls += 1;
    throw new Error("the disk is full");
  };
  const scenario = new Scenario({ writeLines });
  scenario.clock.pass(2_000);
  scenario.finish();
  assert.match(scenario.recorder.writeProblem() ?? "", /the disk is full/);
  assert.equal(calls, 1);
});

test("a recording or a link that cannot be used is refused at the start", () => {
  const wrongRecordings: [Partial<Recording>, RegExp][] = [
    [{ players: 1 }, /2 to 16 players/],
    [{ players: 17 }, /2 to 16 players/],
    [{ player: 2 }, /2 to 16 players/],
    [{ game: "demo" }, /game's name/],
    [{ ticksPerSecond: 0 }, /ticksPerSecond/],
    [{ delayTicks: 1_001 }, /delayTicks/],
    [{ protocol: "classic" as "strict" }, /protocol/],
    [{ catchUp: 0 }, /catchUp/],
    [{ seed: -1 }, /seed/],
    [{ name: " " }, /1 to 64/],
    [{ name: "x".repeat(65) }, /1 to 64/],
    [{ name: "player 1" }, /another player/],
  ];
  for (const [recording, message] of wrongRecordings) {
    assert.throws(() => new Scenario({}, recording), message);
  }
  for (const link of ["pc:7412/secret", "http://pc/secret", "ws://pc:7412/", "ws://pc:99999/secret", "ws://pc/a?b"]) {
    assert.throws(() => new Scenario({ link }), /^Error: stepgauge: the link is not like (?!.*secret)/);
  }
  assert.throws(() => new Scenario({ link: "ws://pc/secret", connect: undefined }), /give connect/);
});
