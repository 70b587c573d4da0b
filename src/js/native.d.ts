// The addon's interface (src/binding) and its events (src/kernel/mailbox.rs).
import type { CellResult, Command, Display, KernelErrorCode, KernelInfo } from "../../index.js";

export interface Addon {
  NativeKernel: new (config: string, wake: () => void) => NativeKernel;
  probe(configs: string): string;
  sandboxSupport(): { available: boolean; detail: string };
  version(): string;
  workerSources(): Record<string, string>;
}

export interface NativeKernel {
  stage(piece: string): boolean;
  run(job: number, name: string, code: string, options?: string): void;
  request(job: number, kind: RequestKind, subject?: string, payload?: string): void;
  reply(call: number, succeeded: boolean, answer: string): void;
  replyInPart(call: number, payload: string): void;
  cancel(job?: number): number | null;
  launchWrapped(launch: number, succeeded: boolean, answer: string): void;
  adopt(parent: NativeKernel, job: number): void;
  release(checkpoint: number): void;
  setPaused(paused: boolean): void;
  takeEvents(): string | null;
  takeUnread(job: number): string | null;
  names(): string[];
  abandon(): void;
}

export type RequestKind =
  "cancelled" | "variables" | "get" | "set" | "call" | "start" | "fork" | "checkpoint" | "restore" | "reset" | "close";

type Payload = Parameters<typeof import("./values.js").decode>[0];

export interface Unread {
  text: string;
  displays: Display[];
}

export interface Answer {
  result?: CellResult;
  payload?: Payload | null;
  info?: KernelInfo;
  failure?: { code: KernelErrorCode; message: string };
}

export interface ToolRequest {
  type: "tool";
  job: number | null;
  call: number;
  name: string;
  payload: Payload;
  problem: string | null;
}

export type NativeEvent =
  | { type: "output"; job: number | null; stream: "stdout" | "stderr"; text: string }
  | { type: "display"; job: number | null; display: Display }
  | { type: "progress"; job: number | null; message: string }
  | ToolRequest
  | { type: "abandoned"; calls: number[] }
  | { type: "running"; job: number }
  | { type: "settled"; job: number; answer: Answer; unread?: Unread }
  | { type: "wrap"; launch: number; command: Command }
  | { type: "unwrap"; launch: number }
  | { type: "thread"; descriptors: number[]; init: string; env: Record<string, string> }
  | { type: "panicked"; message: string };
