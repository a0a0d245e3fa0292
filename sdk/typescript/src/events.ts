// The events that a recorder writes, with the keys of docs/captures.md. A key that is `undefined` is left out.

import type { Field } from "./fields";

export interface Change {
  interval: string;
  delay_ticks?: number;
  buffer_ticks?: number;
  check_ticks?: number;
}

export type CaptureEvent =
  | { kind: "wall_clock"; unix_us: number }
  | { kind: "frame" }
  | { kind: "tick"; tick: number; hash?: string; work_ns?: number; adjust_ppm?: number }
  | { kind: "rollback"; tick: number; ticks: number }
  | { kind: "ran_again"; tick: number; hash?: string; work_ns?: number }
  | { kind: "confirmed"; tick: number }
  | { kind: "snapshot"; tick: number; fields: Field[] }
  | { kind: "stall"; tick: number; waiting_for: number; stall_ns: number; held_ns: number }
  | { kind: "issued"; number: number; tick: number; target_tick?: number }
  | { kind: "delivered"; number: number; round_trip_ns: number }
  | {
      kind: "command";
      issuer: number;
      number: number;
      issued_tick: number;
      tick: number;
      data: string;
      latency_ns?: number;
    }
  | { kind: "round_trip"; other: number; span_ns: number }
  | { kind: "commands_sent"; tick: number }
  | { kind: "commands_arrived"; other: number; tick: number }
  | { kind: "packet_sent" | "packet_arrived"; other: number; number: number; bytes: number }
  | { kind: "mark"; text: string }
  | { kind: "settings"; from_tick: number; changes: Change[] }
  | { kind: "wrong_calls"; problem: string; count: number }
  | { kind: "finished"; reason: "stopped" };
