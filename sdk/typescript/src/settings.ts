// The settings that a listener asks a game to change to, and the ranges that they may have.

import { isBetween, isCount, isTick } from "./values";

/** The settings that someone has chosen in `stepgauge listen`, and the tick from which every player should use them. */
export interface NewSettings {
  /** The first tick that should run with these settings. It is about a second ahead when the game gets it. */
  readonly tick: number;
  /** The tick rate. */
  readonly ticksPerSecond: number;
  /** The number of ticks between issuing a command and running it, or that a server's client buffers. */
  readonly delayTicks: number;
  /** The number of ticks between two comparisons of the players' states. Without it, keep the game's own. */
  readonly checkTicks?: number;
}

export function isTickRate(value: unknown): value is number {
  return isBetween(value, 0.1, 4_000);
}

export function isDelay(value: unknown): value is number {
  return isCount(value, 1_000);
}

/** Whether `value` holds settings that are all in the ranges that a capture allows. */
export function areSettings(value: unknown): value is NewSettings {
  if (typeof value !== "object" || value === null) {
    return false;
  }
  const { tick, ticksPerSecond, delayTicks, checkTicks } = value as Record<string, unknown>;
  const checkFits = checkTicks === undefined || (isCount(checkTicks, 10_000) && checkTicks > 0);
  return isTick(tick) && isTickRate(ticksPerSecond) && isDelay(delayTicks) && checkFits;
}

/** Writes a tick rate as a capture holds it, to a millionth of a hertz. */
export function intervalOf(ticksPerSecond: number): string {
  return `${Math.round(ticksPerSecond * 1e6) / 1e6}Hz`;
}
