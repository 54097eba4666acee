import type { JobRole } from '../../api/constants.ts';
import { isCommitted } from '../../api/nodereload/status.ts';
import type { JobStatus } from '../../model/jobs.ts';
import { hasFinished, shortID } from '../../model/pods.ts';
import { hasRun, isOpen } from '../proofs/job-progress.ts';
import type { Assessment } from './assess.ts';
import {
  drainEndsAt,
  fairEnd,
  obstacleEndsAt,
  rescuesAt,
  settlesAt,
  starvesAt,
  suspicionEndsAt,
  waitForEndsAt,
} from './clocks.ts';
import type { NodeArgs } from './input.ts';
import { isRecordStale } from './pod-record.ts';

export function isCordonedForUs({ hold }: Assessment): boolean {
  return hold !== undefined && hold.ours && hold.cordoned;
}

export function isReadyToTrigger(facts: Assessment): boolean {
  return facts.baseline !== undefined && !facts.obstacle && !facts.backingOff && !isRecordStale(facts);
}

/** Whether a rescue would be right: the Node is ours, not Ready, and not on a new boot. */
export function isHung({ hold, target, progress }: Assessment): boolean {
  return hold?.ours === true && target?.ready === false && progress.state !== 'done';
}

/** The Jobs that act on the Node from outside, and can still do so. */
export function openOutsideJobs({ evidence, rescueJob }: Assessment): { job: JobStatus; role?: JobRole }[] {
  return [
    ...(evidence.outside && isOpen(evidence.job) ? [{ job: evidence.job }] : []),
    ...(isOpen(rescueJob) ? [{ job: rescueJob, role: 'rescue' as const }] : []),
  ];
}

/** The output of a late Job is read before its node fails, while its pod is there. */
const awaitsOutput = (job: JobStatus | undefined, { event }: NodeArgs): boolean =>
  (job?.outputDueAt ?? Infinity) <= event.now;
const held = ({ event: { facts } }: NodeArgs): boolean =>
  (facts.hold?.ours ?? true) && facts.progress.state !== 'unknown';
const pastDeadline = ({ context, event }: NodeArgs): boolean => event.now >= Date.parse(context.deadline ?? '');
const waitsForUser = ({ event }: NodeArgs): boolean => event.facts.problem?.class === 'User';
/** What a user would have to fix may be gone with the namespace, so a deletion does not wait for it. */
const givesUp = (args: NodeArgs): boolean => args.event.stop === 'Delete' && waitsForUser(args);
const healthy = ({ event }: NodeArgs): boolean => event.facts.target?.unhealthyReason === undefined;
const gone = ({ context, event: { facts } }: NodeArgs): boolean =>
  facts.target === undefined || (context.uid !== undefined && context.uid !== facts.target.uid);
const released = ({ context, event: { facts } }: NodeArgs): boolean =>
  !facts.hold?.ours || (context.held === true && facts.hold.quarantined === true);
const daemonsBack = (args: NodeArgs): boolean =>
  healthy(args) && !args.event.facts.recovery?.daemons.length && openOutsideJobs(args.event.facts).length === 0;

const recovered = (args: NodeArgs): boolean => daemonsBack(args) && !args.event.facts.recovery?.workloads.length;

/** A DaemonSet may need a displaced pod, which in turn needs this Node. */
export function mayUncordon(args: NodeArgs): boolean {
  return (
    daemonsBack(args) ||
    (healthy(args) && args.event.facts.recovery?.stranded === true && openOutsideJobs(args.event.facts).length === 0)
  );
}

export function hasOurCordon({ hold }: Assessment): boolean {
  return hold?.cordonedByUs === true || hold?.labelled === true;
}

/** Which clock runs while a trigger waits. None does while the user has to act: wrong credentials fail no node. */
export function clockOfWait(args: NodeArgs): 'waitingSince' | 'blockedSince' | undefined {
  if (waitsForUser(args)) return undefined;
  return args.event.facts.obstacle?.eviction ? 'waitingSince' : 'blockedSince';
}

const beforeTrigger = {
  removed: (args: NodeArgs): boolean => gone(args) || args.event.facts.target?.removal === 'Deleting',
  withdrawn: ({ context, event }: NodeArgs): boolean =>
    (event.withdraw && !context.committed) || event.facts.holder !== undefined,
  unfit: ({ event }: NodeArgs): boolean => event.facts.unfit !== undefined,
  onlyToCheck: (args: NodeArgs): boolean => held(args) && args.context.baseline?.owners !== undefined,
  /** Only a retried node has a baseline before its trigger. */
  alreadyReloaded: (args: NodeArgs): boolean =>
    held(args) && args.context.baseline !== undefined && args.event.facts.progress.state === 'done',
  held,
  heldWithHook: (args: NodeArgs): boolean => held(args) && args.event.spec.hooks?.before !== undefined,

  mayRunHook: ({ context, event }: NodeArgs): boolean =>
    event.cleared && isReadyToTrigger(event.facts) && event.spec.hooks?.drained !== undefined && !context.committed,
  /** A rule could keep it from its trigger for ever. */
  abandoned: ({ event }: NodeArgs): boolean => event.stop !== undefined && event.objection !== undefined,
  mayTrigger: ({ event }: NodeArgs): boolean => event.cleared && isReadyToTrigger(event.facts),
  awaitsClearance: ({ event }: NodeArgs): boolean => isReadyToTrigger(event.facts),
  waitChanged: (args: NodeArgs): boolean => {
    const {
      context,
      event: { facts },
    } = args;
    const clock = clockOfWait(args);
    if (!facts.obstacle && !facts.problem) return false;
    return (
      Boolean(context.waitingSince) !== (clock === 'waitingSince') ||
      Boolean(context.blockedSince) !== (clock === 'blockedSince')
    );
  },
  waitInterrupted: (args: NodeArgs): boolean => {
    const { facts, settings } = args.event;
    return (
      obstacleEndsAt(args) < fairEnd(args, facts.obstacle?.eviction ? settings.drain.timeoutMs : settings.nodeTimeoutMs)
    );
  },
  waitedTooLong: (args: NodeArgs): boolean =>
    Boolean(args.event.facts.obstacle ?? args.event.facts.problem) && args.event.now >= obstacleEndsAt(args),
};

const drain = {
  /** A before hook, or the end of an awaited pod, may remove the very pods that a drain would refuse. */
  hopelessDrain: ({ event: { facts, spec } }: NodeArgs): boolean =>
    facts.drain?.refusal !== undefined &&
    facts.drain.awaited.length === 0 &&
    spec.hooks?.before === undefined &&
    facts.progress.state !== 'done',
  noDrain: ({ event }: NodeArgs): boolean => event.facts.drain === undefined,
  cordoned: ({ event }: NodeArgs): boolean => isCordonedForUs(event.facts),
  uncordoned: ({ event }: NodeArgs): boolean => !isCordonedForUs(event.facts),
  awaitsPods: ({ event }: NodeArgs): boolean => Boolean(event.facts.drain?.awaited.length),
  podsFinished: ({ event }: NodeArgs): boolean => !event.facts.drain?.awaited.length,
  awaitedTooLong: (args: NodeArgs): boolean => args.event.now >= waitForEndsAt(args),
  drainRefused: ({ event }: NodeArgs): boolean => event.facts.drain?.refusal !== undefined,
  drainInterrupted: (args: NodeArgs): boolean => drainEndsAt(args) < fairEnd(args, args.event.settings.drain.timeoutMs),
  drainTimedOut: (args: NodeArgs): boolean => args.event.now >= drainEndsAt(args),
  newlyBlocked: ({ context, event: { facts } }: NodeArgs): boolean =>
    !context.drainBlocked && (facts.drain?.blocked !== undefined || facts.obstacle?.eviction === true),
  queueChanged: ({ context, event }: NodeArgs): boolean =>
    Boolean(context.queued) !== Boolean(event.facts.contention?.behind),
  starvingChanged: ({ context, event }: NodeArgs): boolean =>
    Boolean(context.blockedSince) !== Boolean(event.facts.contention?.starving),
  starved: (args: NodeArgs): boolean => args.event.now >= starvesAt(args),
  empty: ({ event }: NodeArgs): boolean => event.facts.drain?.remaining.length === 0,
  undrained: ({ event: { facts } }: NodeArgs): boolean =>
    facts.drain !== undefined &&
    (!isCordonedForUs(facts) || facts.drain.remaining.length + facts.drain.awaited.length > 0),
  detachedOrOverdue: (args: NodeArgs): boolean => args.event.facts.drain?.volumes.length === 0 || pastDeadline(args),
};

const isUnchecked = ({ context, event: { spec, facts } }: NodeArgs): boolean =>
  spec.onlyIf !== undefined &&
  facts.progress.state !== 'done' &&
  context.checkedBoot !== shortID(facts.target?.bootID ?? '');

const checks = {
  /** A yes belongs to one boot. */
  unchecked: isUnchecked,
  uncheckedAfterHook: (args: NodeArgs): boolean => isUnchecked(args) && args.context.committed === true,
  toRecheck: (args: NodeArgs): boolean => recovered(args) && args.event.spec.onlyIf !== undefined,
  needed: ({ event }: NodeArgs): boolean => event.facts.need?.answer?.need === 'yes',
  /** It failed and stayed held, and someone has seen to it since. It still has to prove healthy. */
  fixedByHand: ({ context, event }: NodeArgs): boolean =>
    context.held === true && event.facts.need?.answer?.need === 'no',
  notNeeded: ({ event }: NodeArgs): boolean => event.facts.need?.answer?.need === 'no',
  unanswered: (args: NodeArgs): boolean => {
    const { asked, answer } = args.event.facts.need ?? {};
    return answer?.need === 'unknown' || (!asked && pastDeadline(args));
  },
  unhealthy: (args: NodeArgs): boolean => !healthy(args),
  checkInterrupted: (args: NodeArgs): boolean =>
    !args.event.facts.need?.asked && Date.parse(args.context.deadline ?? '') <= args.event.watchingSince,
};

const hooks = {
  hookDone: ({ event }: NodeArgs): boolean => event.facts.hook.state === 'done',
  hookDoneAndHealthy: (args: NodeArgs): boolean => args.event.facts.hook.state === 'done' && healthy(args),
  hookDoneButUnhealthy: (args: NodeArgs): boolean => args.event.facts.hook.state === 'done' && pastDeadline(args),
  hookFailed: (args: NodeArgs): boolean => {
    const { hook, hookJob, rejection } = args.event.facts;
    return (
      hook.state === 'failed' ||
      rejection !== undefined ||
      (pastDeadline(args) && !awaitsOutput(hookJob, args)) ||
      givesUp(args)
    );
  },
};

const reload = {
  gone,
  /** Unless someone began to remove it while it was healthy, a Node that goes after its trigger was destroyed by it. */
  lost: (args: NodeArgs): boolean => {
    const isHandedOver = args.event.settings.traits.attended && args.event.facts.progress.state !== 'done';
    if (!isCommitted(args.context) || isHandedOver) return false;
    const {
      context,
      event: {
        facts: { lastSeen },
        settings,
      },
    } = args;
    const leftHealthy = lastSeen && !lastSeen.unhealthyReason && (lastSeen.removal ?? context.healthySince);
    return (
      gone(args) &&
      settings.traits.target === 'Node' &&
      settings.health.countLostNodes &&
      !context.removing &&
      !leftHealthy
    );
  },
  removalChanged: (args: NodeArgs): boolean =>
    args.context.removing
      ? !args.event.facts.target?.removal
      : healthy(args) && Boolean(args.event.facts.target?.removal),
  interrupted: (args: NodeArgs): boolean =>
    args.event.facts.progress.state !== 'unknown' &&
    Date.parse(args.context.deadline ?? '') < fairEnd(args, args.event.settings.nodeTimeoutMs),
  /** Its deadline passed during an outage, with no trace of the trigger. A late request could no longer act. */
  intentExpired: ({ context, event }: NodeArgs): boolean =>
    event.facts.progress.state === 'absent' && Date.parse(context.deadline ?? '') <= event.watchingSince,

  accepted: ({ event }: NodeArgs): boolean => !['unknown', 'absent'].includes(event.facts.progress.state),
  rejected: ({ event }: NodeArgs): boolean => event.facts.rejection !== undefined,
  deferred: ({ event }: NodeArgs): boolean => event.facts.refusal !== undefined,
  newResult: ({ context, event }: NodeArgs): boolean =>
    Object.entries(event.facts.result ?? {}).some(([key, value]) => context.baseline?.[key] !== value),
  /** A pod that acts from outside could reboot the Node again, so its end is awaited. */
  reloaded: ({ event }: NodeArgs): boolean =>
    event.facts.progress.state === 'done' && openOutsideJobs(event.facts).length === 0,
  /** Nobody knows when a person will be done, so a run that is stopped lets go at once. */
  letGo: ({ event }: NodeArgs): boolean => event.settings.traits.attended === true && event.stop !== undefined,
  hung: (args: NodeArgs): boolean => isHung(args.event.facts) && args.event.now >= rescuesAt(args),
  rescueRefused: ({ event }: NodeArgs): boolean => event.facts.refusal?.cause === 'Invalid',
  neverRan: (args: NodeArgs): boolean => {
    const { progress } = args.event.facts;
    return progress.state === 'failed' && progress.neverRan === true && healthy(args);
  },
  reloadFailed: ({ event }: NodeArgs): boolean => ['failed', 'absent'].includes(event.facts.progress.state),
  newlySuspect: ({ context, event }: NodeArgs): boolean => event.facts.suspicion !== undefined && !context.waitingSince,
  suspectTooLong: (args: NodeArgs): boolean =>
    args.event.facts.suspicion !== undefined && args.event.now >= suspicionEndsAt(args),
  /** The word of a kubelet that has gone silent may be out of date, so the Node must be healthy. */
  notStartedInTime: (args: NodeArgs): boolean => {
    const {
      progress,
      evidence: { job },
    } = args.event.facts;
    const isKnown = job !== undefined && !hasRun(job) && (job.pod !== undefined || !job.hadPod);
    return pastDeadline(args) && progress.state === 'starting' && isKnown && healthy(args);
  },
  notCreatedInTime: (args: NodeArgs): boolean =>
    pastDeadline(args) && args.event.facts.evidence.guarded === true && healthy(args),
  reloadTimedOut: (args: NodeArgs): boolean => {
    const { facts, stop } = args.event;
    const notLookedYet = facts.progress.state === 'unknown' && !facts.problem;
    // A result that must be polled for may be there, behind credentials that the user has to fix.
    const excused =
      notLookedYet ||
      awaitsOutput(facts.evidence.job, args) ||
      (waitsForUser(args) && !stop && facts.pollAt !== undefined);
    return givesUp(args) || (pastDeadline(args) && !excused);
  },
  mayHaveRun: (args: NodeArgs): boolean => {
    const { job } = args.event.facts.evidence;
    return (job !== undefined && hasRun(job)) || !healthy(args) || pastDeadline(args);
  },
  aborted: ({ event }: NodeArgs): boolean => {
    const {
      evidence: { job },
      refusal,
    } = event.facts;
    if (!job) return refusal?.cause === 'NotFound';
    return job.deleting && (job.pod ? hasFinished(job.pod) : true);
  },
};

const health = {
  healthChanged: (args: NodeArgs): boolean => {
    const { healthySince, healthMark } = args.context;
    if (healthySince === undefined) return healthy(args);
    return !healthy(args) || healthMark !== args.event.facts.target?.healthMark;
  },
  settled: (args: NodeArgs): boolean => args.event.now >= settlesAt(args),
  settledWithHook: (args: NodeArgs): boolean =>
    args.event.now >= settlesAt(args) && args.event.spec.hooks?.after !== undefined,
  unhealthyTooLong: (args: NodeArgs): boolean => !healthy(args) && pastDeadline(args),
  recovered,
  /** A Node whose cordon we have lifted stays in service, whatever its pods do next. */
  backInService: (args: NodeArgs): boolean => {
    const { facts } = args.event;
    return !hasOurCordon(facts) && (mayUncordon(args) || (facts.drain !== undefined && !facts.hold?.cordoned));
  },
  daemonsTooLate: (args: NodeArgs): boolean => pastDeadline(args) && !mayUncordon(args),
  notRecoveredInTime: (args: NodeArgs): boolean => pastDeadline(args) && !args.context.queued,
};

export const nodeGuards = {
  ...beforeTrigger,
  ...drain,
  ...checks,
  ...hooks,
  ...reload,
  ...health,
  releasedCompleted: (args: NodeArgs): boolean => released(args) && args.context.outcome === 'Completed',
  releasedFailed: (args: NodeArgs): boolean => released(args) && args.context.outcome === 'Failed',
  released,
};
