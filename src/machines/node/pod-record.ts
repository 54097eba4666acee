// Works out what a held Node must remember of its pods.
import type { ActiveNode, Baseline } from '../../api/nodereload/status.ts';
import { clip } from '../../api/text.ts';
import type { NodeFacts } from '../../model/facts.ts';
import type { DaemonRecord, PodRecord, WorkloadRecord } from '../../model/pod-record.ts';
import {
  hasFinished,
  type Loss,
  nameOf,
  type NodePodFacts,
  type OwnerFacts,
  type Pod,
  type PodFacts,
  shortID,
} from '../../model/pods.ts';
import { type Drain, isTakenOn } from './drain.ts';
import type { Recovery } from './recovery.ts';

/** With these, the record of the fullest Node stays far below the 256 KiB that its annotations may take. */
const MOST = { entries: 250, unready: 8, replaced: 16, nameBytes: 100 };

function isAwaitable({ ready, terminating, noWait }: Pod): boolean {
  return ready && !terminating && !noWait;
}

export function isLive(pod: Pod): boolean {
  return !pod.terminating && !hasFinished(pod);
}

function idsOf(pods: Pod[]): string[] {
  return pods.map(({ uid }) => shortID(uid));
}

function daemonsOn({ pods, owner }: NodePodFacts): DaemonRecord[] {
  return pods
    .filter((pod) => (pod.mirror || pod.daemon) && isAwaitable(pod))
    .map(({ daemonID: id = '', ...pod }) => {
      const workload = pod.mirror ? undefined : owner(id).workload;
      const name = clip(workload?.name ?? `static pod ${nameOf(pod)}`, MOST.nameBytes);
      return { id, name, instance: '', revision: workload?.revision };
    });
}

/**
 * The pods that another Node's drain has taken from an owner since `entry` was recorded. That leaves out those that it
 * has yet to evict, and those that it had evicted by then, whether or not they had been replaced.
 */
export function lostSince(entry: Pick<WorkloadRecord, 'ready' | 'replaced'>, loss: Loss, ready: Pod[]): number {
  const toCome = ready.filter(({ nodeName }) => nodeName === loss.nodeID).length;
  const earlier = Math.max(0, loss.ready - entry.ready) + (entry.replaced?.[loss.id] ?? 0);
  return Math.max(0, loss.lost - toCome - earlier);
}

function workloadOf(
  id: string,
  { namespace, owner = '' }: Pod,
  { workload, pods, losses }: OwnerFacts,
): WorkloadRecord {
  const live = pods.filter(isLive);
  const ready = live.filter((pod) => pod.ready);
  const replaced = losses
    .map((loss) => [loss.id, lostSince({ ready: ready.length }, loss, ready)] as const)
    .filter(([, count]) => count > 0);
  const readyBefore = Math.max(0, ...losses.map((loss) => loss.readyBefore));
  const youngest = live.reduce((latest, { createdAt = '' }) => (createdAt > latest ? createdAt : latest), '');
  const unready = live.filter((pod) => !pod.ready && pod.createdAt === youngest);
  return {
    id,
    name: clip(owner.replace('/', ` ${namespace}/`), MOST.nameBytes),
    lost: 0,
    ready: ready.length,
    readyBefore: readyBefore > ready.length ? readyBefore : undefined,
    live: live.length,
    youngest,
    unready: idsOf(unready.slice(0, MOST.unready)),
    replaced: replaced.length > 0 ? Object.fromEntries(replaced.slice(0, MOST.replaced)) : undefined,
    revision: workload?.revision,
  };
}

/** Those that have a Node and are not Ready, but for the replacements of other drains, which `readyBefore` counts. */
function startingPods({ pods, losses }: OwnerFacts): Pod[] {
  const live = pods.filter(isLive);
  const ready = live.filter((pod) => pod.ready).length;
  const unreplaced = losses.filter(({ readyBefore }) => readyBefore > ready);
  return live.filter(
    (pod) => pod.nodeName && !pod.ready && unreplaced.every(({ starting }) => starting.includes(shortID(pod.uid))),
  );
}

function isReplaceable({ ownerID, owner }: Pod): boolean {
  return Boolean(ownerID) && !owner?.startsWith('Job/');
}

/** It was not Ready when the drain took it on, and is now. A PDB keeps a pod that is starting until just then. */
function hasComeUp(pod: PodFacts, { drain }: PodRecord): boolean {
  return isAwaitable(pod) && !pod.leaving && drain?.unready?.includes(shortID(pod.uid)) === true;
}

export function canTakeOn({ refusal, awaited }: Drain): boolean {
  return !refusal && awaited.length === 0;
}

export function isDrainUnrecorded(drain: Drain, record: PodRecord): boolean {
  return drain.remaining.some((pod) => !isTakenOn(pod, record) || (canTakeOn(drain) && hasComeUp(pod, record)));
}

function withLosses(record: PodRecord, facts: NodePodFacts, lost: PodFacts[]): WorkloadRecord[] {
  const workloads = new Map(record.workloads.map((entry) => [entry.id, entry]));
  for (const pod of lost) {
    const { ownerID: id = '' } = pod;
    const entry = workloads.get(id) ?? workloadOf(id, pod, facts.owner(id));
    const wasLeftOut = hasComeUp(pod, record) && record.workloads.some((earlier) => earlier.id === id);
    const readyBefore = wasLeftOut ? (entry.readyBefore ?? entry.ready) + 1 : entry.readyBefore;
    workloads.set(id, { ...entry, lost: entry.lost + 1, readyBefore });
  }
  return [...workloads.values()].slice(0, MOST.entries);
}

function withDrain(record: PodRecord, facts: NodePodFacts, { remaining, staying }: Drain): PodRecord {
  const uncounted = remaining.filter(
    (pod) => isReplaceable(pod) && (!isTakenOn(pod, record) || record.drain?.unready?.includes(shortID(pod.uid))),
  );
  const lost = uncounted.filter((pod) => (!isTakenOn(pod, record) ? isAwaitable(pod) : hasComeUp(pod, record)));
  const unready = uncounted.filter((pod) => !pod.ready && !pod.terminating && !pod.noWait);
  const workloads = withLosses(record, facts, lost);

  // The lists of an owner's pods must be of the same moment as its counts.
  const newOwners = new Set([
    ...remaining.flatMap(({ ownerID: id }) => (id && !record.drain?.owners.includes(id) ? id : [])),
    ...workloads.slice(record.workloads.length).map(({ id }) => id),
  ]);
  const owners = [...newOwners].map((id) => facts.owner(id));
  const outdated = new Set(idsOf([...owners.flatMap(({ pods }) => pods), ...lost]));
  const union = (earlier: string[] = [], more: string[]): string[] =>
    [...new Set([...earlier, ...more])].slice(-MOST.entries);
  const renewed = (earlier: string[] = [], pods: Pod[]): string[] =>
    union(
      earlier.filter((id) => !outdated.has(id)),
      idsOf(pods),
    );
  const drain = {
    pending: renewed(
      record.drain?.pending,
      owners.flatMap(({ pods }) => pods.filter((pod) => !pod.nodeName)),
    ),
    starting: renewed(record.drain?.starting, owners.flatMap(startingPods)),
    unready: unready.length > 0 ? idsOf(unready) : undefined,
    pods: idsOf(remaining),
    owners: union(
      record.drain?.owners,
      remaining.flatMap(({ ownerID }) => ownerID ?? []),
    ),
    pdbs: union(
      record.drain?.pdbs,
      remaining.flatMap(({ pdbs }) => pdbs.map(({ id }) => id)),
    ),
    daemons: idsOf(staying.filter((pod) => pod.daemonID)),
  };
  return { ...record, drain, workloads };
}

/**
 * The record as it should be now, before the trigger. With a drain, it takes on that drain's pods.
 * A Node that is held without a record gets none: it is too late to tell how its pods were.
 */
export function nextRecord(node: ActiveNode, facts: NodeFacts, drain?: Drain): PodRecord | undefined {
  const { pods, hold, target } = facts;
  if (!pods || (hold?.ours && !pods.record)) return undefined;
  const first = (): PodRecord =>
    recordToCheckAgain(node, pods) ?? { daemons: daemonsOn(pods).slice(0, MOST.entries), workloads: [] };
  const record = pods.record ?? first();
  const daemons = record.daemons.map((daemon) => ({ ...daemon, instance: instanceOf(daemon, pods) }));
  const next = { ...record, daemons, bootID: target?.bootID };
  return drain && canTakeOn(drain) ? withDrain(next, pods, drain) : next;
}

function instanceOf({ id }: DaemonRecord, { pods }: NodePodFacts): string {
  return pods
    .flatMap(({ daemonID, instance }) => (daemonID === id && instance) || [])
    .sort()
    .join();
}

/** A container that has restarted since the record was made would pass for one of the next boot. */
export function isRecordStale({ pods, target }: NodeFacts): boolean {
  if (!pods?.record?.daemons.length) return false;
  const { bootID, daemons } = pods.record;
  return bootID !== target?.bootID || daemons.some((daemon) => daemon.instance !== instanceOf(daemon, pods));
}

/** A node whose pods did not recover is released. Its baseline then lists them, each as `ID:Ready pods`, or `ID:` for a daemon. */
export function baselineOfUnrecovered({ daemons, workloads }: Recovery): Baseline {
  return {
    owners: [...daemons.map(({ id }) => `${id}:`), ...workloads.map(({ id, wanted }) => `${id}:${wanted}`)].join(),
  };
}

/** Such a node was reloaded in an earlier attempt. Its retry only waits for those pods again. */
export function awaitsOnlyRecovery({ baseline }: Pick<ActiveNode, 'baseline'>): boolean {
  return baseline?.owners !== undefined;
}

function recordToCheckAgain({ baseline }: ActiveNode, { owner, pods }: NodePodFacts): PodRecord | undefined {
  if (baseline?.owners === undefined) return undefined;
  const record: PodRecord = { daemons: [], workloads: [] };
  for (const [id = '', count] of baseline.owners.split(',').map((entry) => entry.split(':'))) {
    const {
      workload,
      pods: [sample = pods.find(({ daemonID }) => daemonID === id)],
    } = owner(id);
    const entry = {
      id,
      name: workload?.name ?? (sample ? `the owner of ${nameOf(sample)}` : id),
      revision: workload?.revision,
    };
    const ready = Number(count);
    if (ready > 0) record.workloads.push({ ...entry, lost: ready, ready, live: ready, youngest: '', unready: [] });
    else record.daemons.push({ ...entry, instance: '' });
  }
  return record;
}
