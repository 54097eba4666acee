import type { ActiveNode, Baseline, Failure } from '../api/nodereload/status.ts';
import { labelOf } from '../api/selector.ts';
import { type CachedPod, hasFinished } from '../cluster/caches/pods.ts';
import type { Evictor } from '../cluster/drain/evictor.ts';
import { findPlanned } from '../cluster/live.ts';
import { isStatefulMember, podsOf, recreatorOf, workloadOf } from '../cluster/pod-owners.ts';
import { isRejection, problemOf } from '../cluster/problems.ts';
import { keyOf } from '../kube/cache/store.ts';
import { PODS } from '../kube/client/resources.ts';
import type { Candidate, Observation, Refusal, Target } from '../model/facts.ts';
import type { Run } from '../model/run.ts';
import type { Action, Cluster } from './action.ts';

function unfit(cause: string): Failure {
  return { reason: 'DrainRefused', message: `Not evicted, since nothing is known to recreate it: ${cause}` };
}

function whyOwnerless({ owner }: CachedPod): string {
  return owner
    ? `it is not a running pod of a StatefulSet, Deployment, ReplicaSet or DaemonSet that exists (its owner is ${owner})`
    : 'it has no controller';
}

/** Restarts a pod by evicting it, and waits until its owner has all its pods Ready again. */
export class RestartPodAction implements Action {
  constructor(
    private readonly cluster: Cluster,
    private readonly evictor: Evictor,
  ) {}

  async candidates({ spec, namespace }: Run): Promise<Candidate[]> {
    const { client, caches } = this.cluster;
    const all = await findPlanned(client, PODS, caches.pods, spec, namespace);
    // An evicted or completed pod keeps its labels, and is no member any more.
    const pods = spec.nodes ? all : all.filter((pod) => !hasFinished(pod));
    const found = new Set(pods.map(({ name }) => name));
    const missing = spec.nodes?.filter(
      ({ nodeID }) => !found.has(nodeID) && isStatefulMember(caches, namespace, nodeID),
    );
    const groupOf = ({ nodeName = '' }: CachedPod): string | undefined =>
      spec.topologyKey && labelOf(caches.nodes.get(nodeName)?.labels ?? {}, spec.topologyKey);
    return [
      ...pods.map((pod) => ({ nodeID: pod.name, labels: pod.labels, group: groupOf(pod) })),
      ...(missing ?? []).map(({ nodeID }) => ({ nodeID, labels: {} })),
    ];
  }

  target(run: Run, nodeID: string, baseline?: Baseline): Target | undefined {
    if (baseline) return this.replacement(run, nodeID, baseline.owner);
    const { caches } = this.cluster;
    const pod = this.podOf(run, nodeID);
    if (!pod) return isStatefulMember(caches, run.namespace, nodeID) ? { unhealthyReason: 'is missing' } : undefined;
    const unready = pod.ready ? undefined : 'is not Ready';
    return {
      unhealthyReason: this.evictor.isLeaving(pod) ? 'is terminating' : unready,
      healthMark: pod.readyChangedAt,
      family: () => this.family(run, recreatorOf(caches, pod)),
    };
  }

  observe(run: Run, node: ActiveNode): Observation {
    const pod = this.podOf(run, node.nodeID);
    const { podUID, owner } = node.baseline ?? {};
    if (podUID === undefined) return this.beforeEviction(run, node, pod);
    if (pod?.uid !== podUID) return { target: this.replacement(run, node.nodeID, owner), progress: { state: 'done' } };
    if (!this.evictor.isLeaving(pod) && node.step !== 'Reloading') return this.beforeEviction(run, node, pod);
    return {
      target: {},
      baseline: node.baseline,
      progress: { state: 'running', message: 'waiting for the old pod to stop' },
    };
  }

  async trigger(run: Run, node: ActiveNode, first: boolean): Promise<Refusal | undefined> {
    const pod = this.podOf(run, node.nodeID);
    if (!pod || pod.uid !== node.baseline?.podUID) return undefined;
    let refusal: Refusal = { kind: 'Deferred' };
    try {
      if (await this.evictor.evict(pod, run.settings.drain.gracePeriodSeconds)) return undefined;
    } catch (error) {
      if (!isRejection(error)) throw error;
      refusal = { kind: 'Deferred', problem: problemOf(error) };
    }
    return !first && (await this.evictor.hasLeft(pod)) ? undefined : refusal;
  }

  private podOf({ namespace }: Run, name: string): CachedPod | undefined {
    return this.cluster.caches.pods.get(keyOf({ namespace, name }));
  }

  private beforeEviction(run: Run, { nodeID }: ActiveNode, pod: CachedPod | undefined): Observation {
    const observation: Observation = { target: this.target(run, nodeID), progress: { state: 'absent' } };
    if (!pod) return { ...observation, obstacle: { message: 'waiting for its StatefulSet to create it' } };
    const owner = recreatorOf(this.cluster.caches, pod);
    if (!owner || (hasFinished(pod) && !pod.terminating)) return { ...observation, unfit: unfit(whyOwnerless(pod)) };
    if (!pod.terminating && this.isScaledAway(run, nodeID, owner))
      return { ...observation, unfit: unfit(`${owner.replace('/', ' ')} is scaled down below it`) };

    const baseline: Baseline = { podUID: pod.uid, owner };
    const block = this.evictor.blockOf(pod);
    if (!block || block.retryAt <= this.cluster.clock.now()) return { ...observation, baseline };
    return { ...observation, baseline, obstacle: { message: block.message, eviction: true }, changesAt: block.retryAt };
  }

  /** A replacement may have another name, so it is judged through its owner. */
  private replacement(run: Run, nodeID: string, owner: string | undefined): Target | undefined {
    const family = this.family(run, owner);
    if (!family || this.isScaledAway(run, nodeID, owner)) return undefined;
    const unhealthyReason = family.down > 0 ? `has left ${family.name} short of ${family.down} Ready` : undefined;
    return { unhealthyReason, healthMark: family.healthMark };
  }

  private isScaledAway({ namespace }: Run, nodeID: string, owner = ''): boolean {
    return owner.startsWith('StatefulSet/') && !isStatefulMember(this.cluster.caches, namespace, nodeID);
  }

  private family(
    { namespace }: Run,
    owner: string | undefined,
  ): { name: string; down: number; healthMark?: string } | undefined {
    const { caches } = this.cluster;
    const workload = workloadOf(caches, namespace, owner);
    if (!workload || !owner) return undefined;
    const ready = podsOf(caches, namespace, owner).filter((pod) => pod.ready && !this.evictor.isLeaving(pod));
    const healthMark = ready.reduce(
      (latest, { readyChangedAt = '' }) => (readyChangedAt > latest ? readyChangedAt : latest),
      '',
    );
    return {
      name: owner.replace('/', ' '),
      down: Math.max(0, workload.desired - ready.length),
      healthMark: healthMark || undefined,
    };
  }
}
