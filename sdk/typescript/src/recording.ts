// The description of a recorded match, and the capture's header that is made from it.

import type { Change } from "./events";
import { intervalOf, isDelay, isTickRate } from "./settings";
import { wellFormed } from "./text";
import { isCount, isText } from "./values";

/** What the header names as the program that wrote the capture. A test keeps it in step with package.json. */
const BUILD = "typescript 0.1.0";
const MAX_PLAYERS = 16;
const MAX_NAME_CHARACTERS = 64;
const MAX_CATCH_UP_TICKS = 1_000;
const PROTOCOLS = new Set<unknown>([undefined, "strict", "server", "rollback"]);
const WAYS_TO_CATCH_UP = new Set<unknown>([undefined, "smooth", "drain"]);

/** A description of the match to record: the game, the players and the tick rate. */
export interface Recording {
  /** The game's name, which must not be empty or "demo". All players need the same `game` and `version`. */
  readonly game: string;
  /** The game's version. */
  readonly version: string;
  /** The number of the player on this device, from 0. */
  readonly player: number;
  /** The number of players in the match, from 2 to 16. */
  readonly players: number;
  /** The game's nominal tick rate, from 0.1 to 4,000. */
  readonly ticksPerSecond: number;
  /** The number of ticks between issuing a command and running it, or that a server's client buffers, up to 1,000. */
  readonly delayTicks: number;
  /** The name that reports give this player, of 1 to 64 characters. The default is "player 0" and so on. */
  readonly name?: string;
  /** The seed of the game's random numbers, below 2^53. Only `stepgauge replay` needs it. The default is 0. */
  readonly seed?: number;
  /** What reports call this device's platform, such as "android" or "wechat". The default is "javascript". */
  readonly platform?: string;
  /**
   * The kind of netcode that the game has. With "strict", which is the default, every player waits for the others'
   * commands. With "server", player 0 is a server that sets the pace. With "rollback", ticks run on a guess.
   */
  readonly protocol?: "strict" | "server" | "rollback";
  /** How a server's client catches up. A number is the most ticks that it runs in a frame. The default is "smooth". */
  readonly catchUp?: "smooth" | "drain" | number;
  /** Whether player 0 only hosts the match. It then gets no verdict. */
  readonly hasDedicatedHost?: boolean;
}

/** Gives `ticks` under the key that a capture has for the game's margin against late packets. */
export function marginOf(protocol: Recording["protocol"], ticks: number): Omit<Change, "interval"> {
  return protocol === "server" ? { buffer_ticks: ticks } : { delay_ticks: ticks };
}

/** Returns the first line of the capture. Throws an error if a value of `recording` is not allowed. */
export function headerOf(recording: Recording): string {
  const problem = problemWith(recording);
  if (problem !== undefined) {
    throw new Error(`stepgauge: ${problem}`);
  }
  const { player, protocol, seed = 0, platform = "javascript" } = recording;
  const names = namesOf(recording);
  return JSON.stringify({
    format: "stepgauge-capture",
    version: 2,
    build: BUILD,
    game: { name: wellFormed(recording.game), version: wellFormed(recording.version) },
    source: "measured",
    seed,
    devices: names.map((_, index) => ({
      platform: index === player ? wellFormed(platform) : "unknown",
      build: BUILD,
      pacer_is: "native",
    })),
    profile: {
      seed,
      settings: {
        protocol,
        interval: intervalOf(recording.ticksPerSecond),
        ...marginOf(protocol, recording.delayTicks),
        catch_up: recording.catchUp,
      },
      peer: names.map((name, index) => (index === 0 && recording.hasDedicatedHost ? { name, plays: false } : { name })),
    },
    own_loop: { recorded: [player], by_wall_clocks: false },
  });
}

/** Lists the name of every player. This device knows only its own, so the others have their default names. */
function namesOf({ player, players, name }: Recording): string[] {
  const names = Array.from({ length: players }, (_, index) => `player ${index}`);
  if (name !== undefined) {
    names[player] = wellFormed(name).trim();
  }
  return names;
}

/** Whether `value` is a text of 1 to 64 characters, apart from any white space around it. */
function isName(value: unknown): boolean {
  // Rust, which reads the name, also counts U+0085 as white space.
  return isText(value) && /[^\s\u0085]/.test(value) && Array.from(value.trim()).length <= MAX_NAME_CHARACTERS;
}

function problemWith(recording: Recording): string | undefined {
  const { game, version, player, players, name, seed, platform, protocol, catchUp } = recording;
  if (!isCount(players, MAX_PLAYERS) || players < 2 || !isCount(player, players - 1)) {
    return `player ${player} of ${players}; give 2 to 16 players, counted from 0`;
  }
  if (!isText(game) || game === "" || game === "demo") {
    return "the game's name is empty or the demo's; give another";
  }
  if (!isText(version)) {
    return "the game's version is not a string; give one";
  }
  if (!isTickRate(recording.ticksPerSecond)) {
    return "ticksPerSecond is out of range; give a rate from 0.1 to 4000";
  }
  if (!isDelay(recording.delayTicks)) {
    return "delayTicks is out of range; give a whole number from 0 to 1000";
  }
  if (!PROTOCOLS.has(protocol)) {
    return 'the protocol is unknown; give "strict", "server" or "rollback"';
  }
  if (!WAYS_TO_CATCH_UP.has(catchUp) && !(isCount(catchUp, MAX_CATCH_UP_TICKS) && catchUp > 0)) {
    return 'catchUp is unknown; give "smooth", "drain" or a whole number from 1 to 1000';
  }
  if (seed !== undefined && !isCount(seed)) {
    return "the seed is out of range; give a whole number from 0 to below 2^53";
  }
  if (platform !== undefined && !isName(platform)) {
    return "the platform is empty or too long; give 1 to 64 characters";
  }
  if (name !== undefined && !isName(name)) {
    return "the player's name is empty or too long; give 1 to 64 characters";
  }
  if (new Set(namesOf(recording)).size < players) {
    return "the player's name is the default name of another player; give another";
  }
  return undefined;
}
