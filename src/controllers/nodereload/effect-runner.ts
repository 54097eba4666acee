import pLimit from 'p-limit';
import { problemOf } from '../../cluster/problems.ts';
import type { Effect } from '../../model/effects.ts';
import type { Refusal } from '../../model/facts.ts';
import type { ErrorClass, Problem } from '../../model/problem.ts';
import type { ActiveNode } from '../../api/nodereload/status.ts';
import { backoffMs } from '../../util/backoff.ts';
import type { Clock } from '../../util/clock.ts';
import type { Supervise } from '../manager/watchdog.ts';

export type Perform = (effect: Effect) => Promise<Refusal | undefined | void>;

export interface RunnerOptions {
  clock: Clock;
  random?: () => number;
  supervise?: Supervise;
  onSettled: () => void;
  onProblem: (effect: Effect, problem: Problem, error?: unknown) => void;
}

interface Setback {
  problem: Problem;
  failures: number;
  retryAt: number;
  /** From a refusal. It lasts while the node goes back a step and comes again. */
  deferred: boolean;
}

/** So that a run of hundreds of nodes leaves the others their share of the request rate. */
const EFFECTS_AT_ONCE = 24;
const BACKOFF: Record<ErrorClass, { baseMs: number; capMs: number }> = {
  API: { baseMs: 100, capMs: 15_000 },
  User: { baseMs: 1000, capMs: 60_000 },
  Unexpected: { baseMs: 5000, capMs: 300_000 },
};

/** One effect runs at a time in a lane. */
function laneOf(effect: Effect): string {
  if ('node' in effect) return nodeLane(effect.node.nodeID);
  if (effect.type === 'Release') return nodeLane(effect.nodeID);
  return effect.type === 'RetireJob' ? `job/${effect.namespace}/${effect.name}` : effect.type;
}

function nodeLane(nodeID: string): string {
  return `node/${nodeID}`;
}

function stepOf({ attempt, startedAt, step }: ActiveNode): string {
  return `${attempt}/${startedAt}/${step}`;
}

/**
 * Runs one run's effects in the background, so that a slow or failing node holds up no other, and remembers how each
 * went until the machine has heard. Losing that memory is safe: the effect is asked for again.
 */
export class EffectRunner {
  private readonly limit = pLimit(EFFECTS_AT_ONCE);
  private readonly running = new Map<string, Promise<void>>();
  private readonly setbacks = new Map<string, Map<Effect['type'], Setback>>();
  private readonly refusals = new Map<string, { step: string; refusal: Refusal }>();
  /** Lanes that were running, or have been since, when the machine last looked. */
  private unheard = new Set<string>();
  private stopped = false;

  constructor(private readonly options: RunnerOptions) {}

  get busy(): boolean {
    return this.running.size > 0;
  }

  get blank(): boolean {
    return !this.busy && this.setbacks.size === 0 && this.refusals.size === 0;
  }

  /** Call in the tick in which the machine decides. */
  beginPass(): void {
    this.unheard = new Set(this.running.keys());
  }

  stateOf(node: ActiveNode): { busy: boolean; problem?: Problem; backingOff: boolean; refusal?: Refusal } {
    const lane = nodeLane(node.nodeID);
    const setbacks = [...(this.setbacks.get(lane)?.values() ?? [])];
    const refused = this.refusals.get(lane);
    return {
      busy: this.running.has(lane),
      problem: setbacks.at(-1)?.problem,
      backingOff: setbacks.some(({ retryAt }) => retryAt > this.options.clock.now()),
      refusal: refused?.step === stepOf(node) ? refused.refusal : undefined,
    };
  }

  lookupProblem(type: 'FindCandidates' | 'Preflight'): Problem | undefined {
    return this.setbacks.get(type)?.get(type)?.problem;
  }

  cleanupProblem(): Problem | undefined {
    for (const setbacks of this.setbacks.values()) {
      const setback = setbacks.get('Release') ?? setbacks.get('RetireJob');
      if (setback) return setback.problem;
    }
    return undefined;
  }

  /** Starts what is neither running nor backing off. Returns when the run should be looked at again. */
  start(effects: Effect[], inFlight: ActiveNode[], perform: Perform): number | undefined {
    const now = this.options.clock.now();
    const forgot = this.forgetUnwanted(effects, inFlight);
    for (const effect of effects) {
      const lane = laneOf(effect);
      const retryAt = this.setbacks.get(lane)?.get(effect.type)?.retryAt ?? 0;
      if (retryAt > now || this.running.has(lane) || this.unheard.has(lane)) continue;
      this.refusals.delete(lane);
      this.running.set(lane, this.run(lane, effect, perform));
    }
    if (forgot) return now;
    const retries = [...this.setbacks.values()].flatMap((lane) => [...lane.values()].map(({ retryAt }) => retryAt));
    const next = retries.reduce((first, at) => (at > now && at < first ? at : first), Infinity);
    return next === Infinity ? undefined : next;
  }

  /** Drops what has not begun, and waits for the rest. */
  async stop(): Promise<void> {
    this.stopped = true;
    await Promise.all(this.running.values());
  }

  /** A problem with work that is no longer called for is no problem. Returns whether one was dropped. */
  private forgetUnwanted(effects: Effect[], inFlight: ActiveNode[]): boolean {
    if (this.setbacks.size + this.refusals.size === 0) return false;
    const wanted = new Set(effects.map((effect) => `${effect.type} ${laneOf(effect)}`));
    const nodes = new Map(inFlight.map((node) => [nodeLane(node.nodeID), node]));
    for (const [lane, { step }] of this.refusals) {
      const node = nodes.get(lane);
      if (!node || stepOf(node) !== step) this.refusals.delete(lane);
    }
    let forgot = false;
    for (const [lane, setbacks] of this.setbacks) {
      if (this.unheard.has(lane)) continue;
      for (const [type, { deferred, problem }] of setbacks) {
        const comesAgain = deferred && ['Preparing', 'Triggering'].includes(nodes.get(lane)?.step ?? '');
        if (wanted.has(`${type} ${lane}`) || comesAgain) continue;
        setbacks.delete(type);
        forgot ||= !problem.permanent;
      }
      if (setbacks.size === 0) this.setbacks.delete(lane);
    }
    return forgot;
  }

  private async run(lane: string, effect: Effect, perform: Perform): Promise<void> {
    const { supervise = (_what, work) => work() } = this.options;
    const work = async (): ReturnType<Perform> => (this.stopped ? undefined : perform(effect));
    try {
      const refusal = await this.limit(() => supervise(`the effect ${effect.type}`, work));
      if (refusal && 'node' in effect) this.refusals.set(lane, { step: stepOf(effect.node), refusal });
      if (refusal?.kind === 'Deferred' && refusal.problem) this.setBack(lane, effect, refusal.problem);
      else this.clearSetback(lane, effect);
    } catch (error) {
      this.setBack(lane, effect, problemOf(error), error);
    } finally {
      this.running.delete(lane);
      this.options.onSettled();
    }
  }

  private clearSetback(lane: string, { type }: Effect): void {
    const setbacks = this.setbacks.get(lane);
    setbacks?.delete(type);
    if (setbacks?.size === 0) this.setbacks.delete(lane);
  }

  private setBack(lane: string, effect: Effect, problem: Problem, error?: unknown): void {
    const { clock, random, onProblem } = this.options;
    const setbacks = this.setbacks.get(lane) ?? new Map<Effect['type'], Setback>();
    const failures = (setbacks.get(effect.type)?.failures ?? 0) + 1;
    const delayMs = Math.max(problem.retryAfterMs ?? 0, backoffMs(failures, BACKOFF[problem.class], random));
    setbacks.set(effect.type, { problem, failures, retryAt: clock.now() + delayMs, deferred: error === undefined });
    this.setbacks.set(lane, setbacks);
    onProblem(effect, problem, error);
  }
}
