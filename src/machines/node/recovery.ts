// Which of the pods in a Node's record are not back yet. A node waits only for what its own reload has caused.
import type { ActiveNode } from '../../api/nodereload/status.ts';
import { listSome } from '../../api/text.ts';
import type { NodeFacts, World } from '../../model/facts.ts';
import type { Placement } from '../../model/placement.ts';
import type { DaemonRecord, WorkloadRecord } from '../../model/pod-record.ts';
import { type Loss, type NodePodFacts, type OwnerFacts, type Pod, shortID } from '../../model/pods.ts';
import type { Run } from '../../model/run.ts';
import { isLive, lostSince } from './pod-record.ts';
import { tradesOf } from './trades.ts';

/** How long a pod is waited for that may never come: no owner that we can read wants it, or another may have its room. */
const GRACE_MS = 60_000;

export interface Recovery {
  daemons: DaemonRecord[];
  /** Each with how many Ready pods would end the wait. */
  workloads: { id: string; name: string; wanted: number }[];
  /** Some pod that the drain displaced has no Node, whether or not it is waited for. */
  stranded: boolean;
  /** The pods that are waited for and have no Node. */
  unschedulable: Placement[];
  /** When the grace for missing pods ends. */
  changesAt: number;
}

interface Shortfall extends Pick<Recovery, 'unschedulable'> {
  wanted: number;
}

interface RecoveryContext {
  nodeID: string;
  startedAt: string;
  facts: NodeFacts;
  world: World;
  inGrace: boolean;
}

function isBack(
  daemon: DaemonRecord,
  { pods, record, owner }: NodePodFacts,
  { facts, inGrace }: RecoveryContext,
): boolean {
  const own = pods.filter((pod) => pod.daemonID === daemon.id);
  // A pod can read Ready all through a reboot, and for some time after it.
  const isStale = ({ instance = '' }: Pod): boolean =>
    record?.bootID !== facts.target?.bootID && daemon.instance.includes(instance);
  if (own.some((pod) => pod.noWait || (pod.ready && !pod.terminating && !isStale(pod)))) return true;

  const { workload } = owner(daemon.id);
  if (daemon.revision !== undefined && !workload) return true;
  const isRolled = workload?.revision !== daemon.revision;
  return !inGrace && (isRolled || (own.length === 0 && (workload?.unscheduled ?? 0) <= 0));
}

/**
 * Whether the Node of a pod that is down answers for it. A hold does not, for a pod made since our record: that may be our
 * replacement, and the other node does not wait for a pod that was never Ready. Its own land on it only once it is uncordoned.
 */
function isOthersPod(
  { nodeName, createdAt = '' }: Pod,
  { youngest }: WorkloadRecord,
  losses: Loss[],
  { nodeID, startedAt, world }: RecoveryContext,
): boolean {
  if (nodeName === undefined || nodeName === nodeID) return false;
  if (world.holder(nodeName) === undefined) return world.target(nodeName)?.unhealthyReason !== undefined;
  // A pod's time is cut to the second.
  const isNew = createdAt > youngest || Date.parse(createdAt) + 1000 > Date.parse(startedAt);
  return !isNew || losses.some((loss) => loss.nodeID === nodeName && !loss.cordoned);
}

/**
 * A pod that was down before the drain, and is Ready now, makes up for none of ours. One that had no Node may have taken
 * the room of our replacement, though. So `least` leaves it out, and is enough if the replacement finds no Node.
 */
function readyPodsWanted(
  { ready: readyThen, readyBefore = readyThen }: WorkloadRecord,
  ready: Pod[],
  { nodeID, facts }: RecoveryContext,
): { least: number; wanted: number } {
  const { starting = [], pending = [] } = facts.pods?.record?.drain ?? {};
  const countOf = (ids: string[]): number =>
    ids.length && ready.filter(({ uid, nodeName }) => nodeName !== nodeID && ids.includes(shortID(uid))).length;
  const least = readyBefore + countOf(starting);
  // `readyBefore` counts the pods that other drains had displaced.
  return { least, wanted: least + Math.max(0, countOf(pending) - (readyBefore - readyThen)) };
}

/** Undefined once the owner has recovered. */
function shortfallOf(
  entry: WorkloadRecord,
  { workload, pods, losses }: OwnerFacts,
  context: RecoveryContext,
): Shortfall | undefined {
  const { nodeID, facts, inGrace } = context;
  // An owner that was deleted or rolled is not waited for.
  if (entry.revision !== undefined && entry.revision !== workload?.revision) return undefined;
  const live = pods.filter(isLive);
  const ready = live.filter((pod) => pod.ready);
  const desired = workload?.desired ?? Infinity;
  const { readyBefore = entry.ready } = entry;
  const { least, wanted } = readyPodsWanted(entry, ready, context);
  if (ready.length >= Math.min(wanted, desired)) return undefined;

  // A StatefulSet makes a pod only once the old one has gone, so another drain's may be younger than our record.
  const unmade = Math.max(0, Math.min(readyBefore - entry.ready, (workload?.desired ?? readyBefore) - entry.live));
  const since = { ...entry, ready: entry.ready + unmade };
  const drained = losses.filter((loss) => loss.nodeID !== nodeID && loss.cordoned);
  const isOthers = (pod: Pod): boolean => isOthersPod(pod, entry, losses, context);
  const pending = live.filter(({ uid }) => facts.pods?.record?.drain?.pending?.includes(shortID(uid)));
  const { handedOver, inherited } = tradesOf(nodeID, since, { ready, pending, drained, isOthers });

  // Some pods are down. Count those that can be this node's.
  const isNew = ({ createdAt = '', uid }: Pod): boolean =>
    createdAt >= entry.youngest && !entry.unready.includes(shortID(uid));
  const suspects = live.filter((pod) => !pod.ready && !pod.noWait && (isNew(pod) || inherited.includes(pod)));
  const starting = suspects.filter((pod) => pod.nodeName !== undefined && !isOthers(pod));
  const keptOut = facts.hold?.cordoned === true && !facts.hold.cordonedByUs;
  const unscheduled = suspects.filter(
    ({ nodeName, unschedulable }) => nodeName === undefined && !(keptOut && unschedulable),
  );
  const missing = workload || inGrace ? Math.max(0, Math.min(entry.live, desired) - live.length) : 0;
  // Other Nodes account for the pods that they have lost: by our drain while they are cordoned, or by going down.
  const stuck = pods.filter(
    (pod) => pod.terminating && isOthers(pod) && !drained.some((loss) => loss.nodeID === pod.nodeName),
  );
  const theirs = drained.reduce((total, loss) => total + lostSince(since, loss, ready), stuck.length + handedOver);
  const isShort = unscheduled.length + missing > theirs && (inGrace || ready.length < least);
  if (starting.length === 0 && !isShort) return undefined;
  return { wanted, unschedulable: isShort ? unscheduled.flatMap(({ unschedulable }) => unschedulable ?? []) : [] };
}

export function assessRecovery(run: Run, node: ActiveNode, facts: NodeFacts, world: World): Recovery | undefined {
  const { settings } = run;
  const { pods } = facts;
  if (!pods?.record) return undefined;
  const { daemons, workloads, drain } = pods.record;
  const changesAt = Date.parse(node.waitingSince ?? '') + Math.min(GRACE_MS, settings.nodeTimeoutMs);
  const context = { nodeID: node.nodeID, startedAt: node.startedAt, facts, world, inGrace: !(world.now >= changesAt) };
  const short = (settings.health.workloads ? workloads : []).flatMap((entry) => {
    const shortfall = shortfallOf(entry, pods.owner(entry.id), context);
    return shortfall ? { entry, ...shortfall } : [];
  });
  return {
    daemons: settings.health.daemonSets ? daemons.filter((daemon) => !isBack(daemon, pods, context)) : [],
    workloads: short.map(({ entry: { id, name }, wanted }) => ({ id, name, wanted })),
    stranded:
      drain?.owners.some((id) =>
        pods
          .owner(id)
          .pods.some((pod) => pod.unschedulable && isLive(pod) && !drain.pending?.includes(shortID(pod.uid))),
      ) === true,
    unschedulable: short.flatMap(({ unschedulable }) => unschedulable),
    changesAt,
  };
}

/** To follow "waiting for". */
export function describeRecovery({ daemons = [], workloads = [] }: Partial<Recovery> = {}): string {
  const names = (entries: { name: string }[]): string => listSome(entries.map(({ name }) => name));
  return [
    daemons.length > 0 && `${names(daemons)} to be Ready on it`,
    workloads.length > 0 && `Ready replacements of the pods of ${names(workloads)}`,
  ]
    .filter(Boolean)
    .join(', and for ');
}
