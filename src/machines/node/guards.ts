import { SUSPICION_MS } from '../proofs/new-boot-id.ts';
import type { Assessment } from './assess.ts';
import type { NodeArgs } from './input.ts';

export function isCordonedForUs({ hold }: Assessment): boolean {
  return hold !== undefined && hold.ours && hold.cordoned;
}

export function drainEndsAt({ context, event }: NodeArgs): number {
  return Date.parse(context.waitingSince ?? '') + event.settings.drain.timeoutMs;
}

export function obstacleEndsAt(args: NodeArgs): number {
  const { context, event } = args;
  return event.facts.obstacle?.eviction
    ? drainEndsAt(args)
    : Date.parse(context.waitingSince ?? '') + event.settings.nodeTimeoutMs;
}

export function settlesAt({ context, event }: NodeArgs): number {
  return Date.parse(context.healthySince ?? '') + event.settings.settleMs;
}

export function suspicionEndsAt({ context }: NodeArgs): number {
  return Date.parse(context.waitingSince ?? '') + SUSPICION_MS;
}

export function isReadyToTrigger({ baseline, obstacle, backingOff }: Assessment): boolean {
  return baseline !== undefined && !obstacle && !backingOff;
}

const held = ({ event: { facts } }: NodeArgs): boolean =>
  (facts.hold?.ours ?? true) && facts.progress.state !== 'unknown';
const pastDeadline = ({ context, event }: NodeArgs): boolean => event.now >= Date.parse(context.deadline ?? '');
const waitsForUser = ({ event }: NodeArgs): boolean => event.facts.problem?.class === 'User';
/** What a user would have to fix may be gone with the namespace, so a deletion does not wait for it. */
const givesUp = (args: NodeArgs): boolean => args.event.stop === 'Delete' && waitsForUser(args);
const healthy = ({ event }: NodeArgs): boolean => event.facts.target?.unhealthyReason === undefined;

const released = ({ context, event: { facts } }: NodeArgs): boolean =>
  !facts.hold?.ours || (context.held === true && facts.hold.quarantined === true);

export const nodeGuards = {
  removed: ({ context, event: { facts } }: NodeArgs): boolean =>
    facts.target === undefined || (context.uid !== undefined && context.uid !== facts.target.uid),
  withdrawn: ({ event }: NodeArgs): boolean => event.withdraw || event.facts.holder !== undefined,
  unfit: ({ event }: NodeArgs): boolean => event.facts.unfit !== undefined,
  /** Only a retried node has a baseline before its trigger. */
  alreadyReloaded: (args: NodeArgs): boolean =>
    held(args) && args.context.baseline !== undefined && args.event.facts.progress.state === 'done',

  held,
  heldWithHook: (args: NodeArgs): boolean => held(args) && args.event.spec.hooks?.before !== undefined,
  /** A before hook may be there to remove the very pods that a drain would refuse. */
  hopelessDrain: ({ event: { facts, spec } }: NodeArgs): boolean =>
    facts.drain?.refusal !== undefined && spec.hooks?.before === undefined && facts.progress.state !== 'done',

  hookDone: ({ event }: NodeArgs): boolean => event.facts.hook.state === 'done',
  hookDoneAndHealthy: (args: NodeArgs): boolean => args.event.facts.hook.state === 'done' && healthy(args),
  hookDoneButUnhealthy: (args: NodeArgs): boolean => args.event.facts.hook.state === 'done' && pastDeadline(args),
  hookFailed: (args: NodeArgs): boolean => {
    const { hook, rejection } = args.event.facts;
    return hook.state === 'failed' || rejection !== undefined || pastDeadline(args) || givesUp(args);
  },

  noDrain: ({ event }: NodeArgs): boolean => event.facts.drain === undefined,
  cordoned: ({ event }: NodeArgs): boolean => isCordonedForUs(event.facts),
  uncordoned: ({ event }: NodeArgs): boolean => !isCordonedForUs(event.facts),
  drainRefused: ({ event }: NodeArgs): boolean => event.facts.drain?.refusal !== undefined,
  drainTimedOut: (args: NodeArgs): boolean => args.event.now >= drainEndsAt(args),
  newlyBlocked: ({ context, event: { facts } }: NodeArgs): boolean =>
    !context.drainBlocked && (facts.drain?.blocked !== undefined || facts.obstacle?.eviction === true),
  empty: ({ event }: NodeArgs): boolean => event.facts.drain?.remaining.length === 0,
  undrained: ({ event: { facts } }: NodeArgs): boolean =>
    facts.drain !== undefined && (!isCordonedForUs(facts) || facts.drain.remaining.length > 0),
  detachedOrOverdue: (args: NodeArgs): boolean => args.event.facts.drain?.volumes.length === 0 || pastDeadline(args),

  mayTrigger: ({ event }: NodeArgs): boolean => event.cleared && isReadyToTrigger(event.facts),
  awaitsClearance: ({ event }: NodeArgs): boolean => isReadyToTrigger(event.facts),
  /** The clock stands still while the user has to act: wrong credentials fail no node. */
  waitChanged: (args: NodeArgs): boolean => waitsForUser(args) === (args.context.waitingSince !== undefined),
  waitedTooLong: (args: NodeArgs): boolean =>
    Boolean(args.event.facts.obstacle ?? args.event.facts.problem) && args.event.now >= obstacleEndsAt(args),

  accepted: ({ event }: NodeArgs): boolean => !['unknown', 'absent'].includes(event.facts.progress.state),
  rejected: ({ event }: NodeArgs): boolean => event.facts.rejection !== undefined,
  deferred: ({ event }: NodeArgs): boolean => event.facts.refusal !== undefined,
  newResult: ({ context, event }: NodeArgs): boolean =>
    Object.entries(event.facts.result ?? {}).some(([key, value]) => context.baseline?.[key] !== value),
  reloaded: ({ event }: NodeArgs): boolean => event.facts.progress.state === 'done',
  reloadFailed: ({ event }: NodeArgs): boolean => ['failed', 'absent'].includes(event.facts.progress.state),
  newlySuspect: ({ context, event }: NodeArgs): boolean => event.facts.suspicion !== undefined && !context.waitingSince,
  suspectTooLong: (args: NodeArgs): boolean =>
    args.event.facts.suspicion !== undefined && args.event.now >= suspicionEndsAt(args),
  reloadTimedOut: (args: NodeArgs): boolean => {
    const { facts, stop } = args.event;
    const notLookedYet = facts.progress.state === 'unknown' && !facts.problem;
    const excused = notLookedYet || (waitsForUser(args) && !stop);
    return givesUp(args) || (pastDeadline(args) && !excused);
  },

  healthChanged: (args: NodeArgs): boolean => {
    const { healthySince, healthMark } = args.context;
    if (healthySince === undefined) return healthy(args);
    return !healthy(args) || healthMark !== args.event.facts.target?.healthMark;
  },
  settled: (args: NodeArgs): boolean => args.event.now >= settlesAt(args),
  settledWithHook: (args: NodeArgs): boolean =>
    args.event.now >= settlesAt(args) && args.event.spec.hooks?.after !== undefined,
  unhealthyTooLong: (args: NodeArgs): boolean => !healthy(args) && pastDeadline(args),

  releasedCompleted: (args: NodeArgs): boolean => released(args) && args.context.outcome === 'Completed',
  releasedFailed: (args: NodeArgs): boolean => released(args) && args.context.outcome === 'Failed',
  released,
};
