import pLimit, { type LimitFunction } from 'p-limit';
import type { Cluster } from '../../actions/action.ts';
import { matches } from '../../api/selector.ts';
import { keyOf } from '../../kube/cache/store.ts';
import { hasCode, isPermissionDenied, type KubeError } from '../../kube/client/errors.ts';
import { PODS } from '../../kube/client/resources.ts';
import type { Caches } from '../caches/caches.ts';
import type { CachedPod } from '../caches/pods.ts';
import type { CachedPDB } from '../caches/workloads.ts';
import { getLive } from '../live.ts';
import { isRejection } from '../problems.ts';

interface Block {
  cause: string;
  /** How the pod and its budgets stood when the eviction was sent. */
  standing: string;
  retryAt: number;
}

/** The evictions under one disruption budget. */
interface Queue {
  turn: LimitFunction;
  /** The budget's last refusal. */
  refusal?: Block;
}

/** The budget's watch ends this wait. The timer is for what the watch cannot show. */
const BUDGET_RETRY_MS = 30_000;
/** A webhook's mind cannot be watched. */
const OTHER_RETRY_MS = 5000;

export function pdbsOf(caches: Pick<Caches, 'pdbs'>, pod: CachedPod): CachedPDB[] {
  return caches.pdbs
    .byIndex('namespace', pod.namespace)
    .filter(({ selector }) => selector && matches(selector, pod.labels));
}

function standingOf(pod: CachedPod, budgets: CachedPDB[]): string {
  return [pod.ready, pod.phase, ...budgets.map(({ resourceVersion }) => resourceVersion).sort()].join();
}

function isAnswer(error: unknown): error is KubeError {
  const overlappingBudgets = hasCode(error, 500) && error.message.includes('more than one PodDisruptionBudget');
  return overlappingBudgets || hasCode(error, 429) || (isRejection(error) && !isPermissionDenied(error));
}

/** Evicts pods by UID, never with a plain delete, and knows when a blocked eviction is worth another try. */
export class Evictor {
  private readonly evicted = new Set<string>();
  private readonly blocks = new Map<string, Block>();
  /** By the UID of a disruption budget. */
  private readonly queues = new Map<string, Queue>();

  constructor(private readonly cluster: Cluster) {
    cluster.caches.pods.onChange((before, after) => {
      if (!before || (before.uid === after?.uid && !after.terminating)) return;
      this.evicted.delete(before.uid);
      this.blocks.delete(before.uid);
    });
    cluster.caches.pdbs.onChange((before, after) => before && !after && this.queues.delete(before.uid));
  }

  isLeaving(pod: CachedPod): boolean {
    return pod.terminating || this.evicted.has(pod.uid);
  }

  /** What blocked the pod's last eviction, and when to try again: 0 once something has changed for the better. */
  blockOf(pod: CachedPod): { message: string; retryAt: number } | undefined {
    const block = this.blocks.get(pod.uid);
    if (!block) return undefined;
    const budgets = pdbsOf(this.cluster.caches, pod);
    const mayPass = !pod.ready || budgets.every(({ allowed }) => allowed > 0);
    return {
      message: `the eviction of pod ${keyOf(pod)} is blocked by ${block.cause}`,
      retryAt: mayPass && standingOf(pod, budgets) !== block.standing ? 0 : block.retryAt,
    };
  }

  /** Resolves to whether the pod is on its way out. */
  evict(pod: CachedPod, gracePeriodSeconds = -1): Promise<boolean> {
    const [budget] = pdbsOf(this.cluster.caches, pod);
    if (!budget) return this.send(pod, gracePeriodSeconds);
    // Evictions that race for one budget make the API server back off for half a second.
    const queue = this.queues.get(budget.uid) ?? { turn: pLimit(1) };
    this.queues.set(budget.uid, queue);
    return queue.turn(() => this.send(pod, gracePeriodSeconds, queue));
  }

  /** Asks the API server whether this very pod is terminating or gone. */
  async hasLeft(pod: CachedPod): Promise<boolean> {
    const live = await getLive(this.cluster.client, PODS, this.cluster.caches.pods, pod);
    return live?.uid !== pod.uid || live.terminating;
  }

  private async send(pod: CachedPod, gracePeriodSeconds: number, queue?: Queue): Promise<boolean> {
    const { client, caches, clock } = this.cluster;
    const { namespace, name, uid } = pod;
    const budgets = pdbsOf(caches, pod);
    const deleteOptions = { preconditions: { uid }, ...(gracePeriodSeconds >= 0 && { gracePeriodSeconds }) };
    const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { namespace, name }, deleteOptions };
    const standing = standingOf(pod, budgets);
    // Asking again for each pod that stands alike would make a drain's requests quadratic in its pods.
    if (queue?.refusal?.standing === standing && queue.refusal.retryAt > clock.now())
      return this.block(pod, queue.refusal);
    try {
      await client.create(PODS, { namespace, name, subresource: 'eviction' }, eviction, { retryThrottled: false });
    } catch (error) {
      if (hasCode(error, 404, 409) && (await this.hasLeft(pod))) return true;
      if (!isAnswer(error)) throw error;
      const byBudget = budgets.length > 0 && /disruption ?budget/i.test(error.message);
      const detail = error.causes[0]?.message ?? error.message;
      const cause = byBudget
        ? `disruption budget ${budgets.map(keyOf).join(' and ')} (${detail})`
        : `the API server (${detail})`;
      const retryAt = clock.now() + (byBudget ? BUDGET_RETRY_MS : (error.retryAfterMs ?? OTHER_RETRY_MS));
      const block = { cause, standing, retryAt };
      if (queue && byBudget) queue.refusal = block;
      return this.block(pod, block);
    }
    this.blocks.delete(uid);
    if (this.isCached(pod)) this.evicted.add(uid);
    return true;
  }

  private block(pod: CachedPod, block: Block): false {
    if (this.isCached(pod)) this.blocks.set(pod.uid, block);
    return false;
  }

  private isCached(pod: CachedPod): boolean {
    return this.cluster.caches.pods.get(keyOf(pod))?.uid === pod.uid;
  }
}
