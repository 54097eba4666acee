// What each transition of the node machine writes into the node's entry.
import { formatDuration, shortTimestamp, timestamp } from '../../api/duration.ts';
import type { Failure } from '../../api/nodereload/status.ts';
import { listSome } from '../../api/text.ts';
import { nameOf } from '../../model/pods.ts';
import { describeProblem } from '../../model/problem.ts';
import type { Progress } from '../proofs/proof.ts';
import { drainEndsAt } from './guards.ts';
import type { NodeArgs, NodeContext } from './input.ts';

type Update = Partial<NodeContext>;

/** A volume that is still attached after this long is not going to detach by itself. */
const LONGEST_DETACH_MS = 120_000;

/** On a whole second, as a host reads it, so that no command can still start once its node has timed out. */
function deadline({ event }: NodeArgs): string {
  return timestamp(Math.ceil((event.now + event.settings.nodeTimeoutMs) / 1000) * 1000);
}

function trigger(args: NodeArgs): Update {
  return { triggeredAt: timestamp(args.event.now), deadline: deadline(args) };
}

function fail({ context, event }: NodeArgs, failure: Failure | undefined, mayBeUnderWay = false): Update {
  const stays = context.triggeredAt !== undefined && (mayBeUnderWay || event.facts.hold?.cordonedByUs === true);
  return { outcome: 'Failed', failure, held: context.held || stays || undefined };
}

/** Keeps a baseline, so that a retry can tell that someone has reloaded the node by hand meanwhile. */
function failBeforeTrigger(args: NodeArgs, failure: Failure): Update {
  return { ...fail(args, failure), baseline: args.context.baseline ?? args.event.facts.baseline };
}

function lastWords({ event: { facts } }: NodeArgs, progress: Progress): string {
  if (facts.problem) return describeProblem(facts.problem);
  return 'message' in progress ? progress.message : 'there is no sign that it began';
}

function by({ context, event }: NodeArgs): string {
  const due = Date.parse(context.deadline ?? '');
  return event.now >= due ? `by ${shortTimestamp(due)} (nodeTimeout)` : 'before the run was deleted';
}

export const nodeUpdates = {
  startHook: (args: NodeArgs): Update => ({ deadline: deadline(args) }),
  /** A drain that starts over keeps its clock, or a pod that keeps coming back would be evicted for ever. */
  startDrain: ({ context, event }: NodeArgs): Update => ({
    waitingSince: context.waitingSince ?? timestamp(event.now),
    deadline: undefined,
  }),
  endDetach: (): Update => ({ deadline: undefined }),
  noteBlocked: (): Update => ({ drainBlocked: true }),
  startDetach: (args: NodeArgs): Update => ({
    deadline: timestamp(Math.min(drainEndsAt(args), args.event.now + LONGEST_DETACH_MS)),
  }),
  clearClocks: (): Update => ({ waitingSince: undefined, deadline: undefined }),
  toggleWait: ({ context, event }: NodeArgs): Update => ({
    waitingSince: context.waitingSince ? undefined : timestamp(event.now),
  }),
  recordIntent: (args: NodeArgs): Update => ({ ...trigger(args), baseline: args.event.facts.baseline }),
  adoptReload: trigger,
  /** The baseline stays, so that a reload by other hands meanwhile is not repeated. */
  dropIntent: (): Update => ({ triggeredAt: undefined, deadline: undefined }),
  recordResult: ({ context, event }: NodeArgs): Update => ({
    baseline: { ...context.baseline, ...event.facts.result },
    waitingSince: undefined,
  }),
  recordHealth: ({ event: { facts, now } }: NodeArgs): Update =>
    facts.target?.unhealthyReason === undefined
      ? { healthySince: timestamp(now), healthMark: facts.target?.healthMark }
      : { healthySince: undefined, healthMark: undefined },

  complete: (): Update => ({ outcome: 'Completed', held: undefined }),
  requeue: (): Update => ({ outcome: 'Requeued' }),
  failUnfit: (args: NodeArgs): Update => fail(args, args.event.facts.unfit),
  failRefusedTrigger: (args: NodeArgs): Update => fail(args, args.event.facts.rejection),
  failHook: (args: NodeArgs): Update => {
    const { hook, rejection } = args.event.facts;
    const name = `The ${args.context.triggeredAt ? 'after' : 'before'} hook`;
    let message = `${name} did not finish ${by(args)}: ${lastWords(args, hook)}`;
    if (hook.state === 'failed') message = `${name} failed: ${hook.message}`;
    if (rejection) message = `${name} could not start: ${rejection.message}`;
    return fail(args, { reason: 'HookFailed', message });
  },
  failRefusedDrain: (args: NodeArgs): Update =>
    failBeforeTrigger(args, { reason: 'DrainRefused', message: `Not drained: ${args.event.facts.drain?.refusal}` }),
  failSlowDrain: (args: NodeArgs): Update => {
    const { facts, settings } = args.event;
    const left = `these pods are still on it: ${listSome(facts.drain?.remaining.map(nameOf) ?? [])}`;
    const cause = facts.problem ? describeProblem(facts.problem) : (facts.drain?.blocked ?? left);
    const message = `Not drained within ${formatDuration(settings.drain.timeoutMs)} (drain.timeout): ${cause}`;
    return failBeforeTrigger(args, { reason: 'DrainTimeout', message });
  },
  failObstructed: (args: NodeArgs): Update => {
    const { facts, settings } = args.event;
    const cause = facts.obstacle?.message ?? lastWords(args, facts.progress);
    if (facts.obstacle?.eviction) {
      const message = `Not evicted within ${formatDuration(settings.drain.timeoutMs)} (drain.timeout): ${cause}`;
      return failBeforeTrigger(args, { reason: 'DrainTimeout', message });
    }
    const message = `The ${settings.traits.noun} could not start within ${formatDuration(settings.nodeTimeoutMs)} (nodeTimeout): ${cause}`;
    return fail(args, { reason: 'ReloadTimeout', message });
  },
  failReload: (args: NodeArgs): Update => {
    const { facts, settings } = args.event;
    const { message, mayBeUnderWay } =
      facts.progress.state === 'failed'
        ? facts.progress
        : { message: 'it was deleted before its result was known, and is not run again', mayBeUnderWay: true };
    return fail(
      args,
      { reason: 'ReloadFailed', message: `The ${settings.traits.noun} failed: ${message}` },
      mayBeUnderWay,
    );
  },
  /** A Node that is going down can read Ready for most of a minute, so it keeps its slot. */
  failSuspect: (args: NodeArgs): Update => {
    const { facts, settings } = args.event;
    return fail(
      args,
      { reason: 'ReloadFailed', message: `The ${settings.traits.noun} failed: ${facts.suspicion}` },
      true,
    );
  },
  failSlowReload: (args: NodeArgs): Update => {
    const { facts, settings } = args.event;
    const message = `The ${settings.traits.noun} did not finish ${by(args)}: ${lastWords(args, facts.progress)}`;
    return fail(args, { reason: 'ReloadTimeout', message }, true);
  },
  failUnhealthy: (args: NodeArgs): Update => {
    const { facts, settings } = args.event;
    const message = `Not healthy ${by(args)}: the ${settings.traits.noun} is done, but it ${facts.target?.unhealthyReason}`;
    return fail(args, { reason: 'ReloadTimeout', message });
  },
};
