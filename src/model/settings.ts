import { parseDuration } from '../api/duration.ts';
import type { Amount } from '../api/fields.ts';
import type { Spec } from '../api/nodereload/spec.ts';
import { TRAITS, type Traits } from '../api/nodereload/traits.ts';
import type { LabelSelector } from '../api/selector.ts';

export interface DrainSettings {
  enabled: boolean;
  timeoutMs: number;
  force?: boolean;
  deleteEmptyDirData?: boolean;
  gracePeriodSeconds?: number;
  podSelector?: LabelSelector;
}

/** The parts of a spec that have a default per action, or need parsing. */
export interface Settings {
  traits: Traits;
  command: string[];
  nodeTimeoutMs: number;
  settleMs: number;
  drain: DrainSettings;
}

/** For a duration that the schema has accepted. */
export function durationMs(text: string | undefined): number {
  return parseDuration(text ?? '0') ?? 0;
}

export function settingsOf(spec: Spec): Settings {
  const traits = TRAITS[spec.action];
  const { enabled = traits.drainsByDefault, timeout = '10m', ...drain } = spec.drain ?? {};
  return {
    traits,
    command: spec.command ?? traits.defaultCommand ?? [],
    nodeTimeoutMs: durationMs(spec.nodeTimeout),
    settleMs: durationMs(spec.settleTime ?? traits.defaultSettleTime),
    drain: { ...drain, enabled, timeoutMs: durationMs(timeout) },
  };
}

/** A number of nodes. A percentage is of the plan, rounded down, but not below `least`. */
export function resolveAmount(amount: Amount, total: number, least: 0 | 1): number {
  const nodes = typeof amount === 'number' ? amount : Math.floor((Number.parseInt(amount, 10) * total) / 100);
  return Math.max(nodes, least);
}
