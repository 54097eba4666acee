import type { Cluster } from '../../actions/action.ts';
import type { ActiveNode } from '../../api/nodereload/status.ts';
import { keyOf } from '../../kube/cache/store.ts';
import { NODES, PODS } from '../../kube/client/resources.ts';
import { type Classified, classifyPods } from '../../machines/node/drain.ts';
import type { DrainFacts } from '../../model/facts.ts';
import { formatRunRef, type Run } from '../../model/run.ts';
import type { CachedNode } from '../caches/nodes.ts';
import type { CachedPod } from '../caches/pods.ts';
import { getLive, listLive } from '../live.ts';
import { settleAll } from '../problems.ts';
import type { Evictor } from './evictor.ts';
import { Volumes } from './volumes.ts';

export class Drainer {
  private readonly volumes: Volumes;

  constructor(
    private readonly cluster: Cluster,
    private readonly evictor: Evictor,
  ) {
    this.volumes = new Volumes(cluster);
  }

  facts(run: Run, node: CachedNode): DrainFacts {
    const { leaving, staying, refusal } = this.classify(run, node.name);
    // In a fixed order, or the message would change, and cost a write, whenever a pod does.
    const waiting = leaving
      .filter((pod) => !this.evictor.isLeaving(pod))
      .sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
    const blocks = waiting.map((pod) => this.evictor.blockOf(pod));
    return {
      remaining: leaving.map(keyOf).sort(),
      refusal,
      blocked: blocks.find(Boolean)?.message,
      evictAt: blocks.length > 0 ? Math.min(...blocks.map((block) => block?.retryAt ?? 0)) : undefined,
      ...this.volumes.facts(node, staying),
    };
  }

  /** Evicts every pod whose eviction is due. */
  async evict(run: Run, nodeID: string): Promise<void> {
    const { leaving, refusal } = this.classify(run, nodeID);
    if (refusal) return;
    const now = this.cluster.clock.now();
    const due = leaving.filter(
      (pod) => !this.evictor.isLeaving(pod) && (this.evictor.blockOf(pod)?.retryAt ?? 0) <= now,
    );
    await settleAll(due.map((pod) => this.evictor.evict(pod, run.settings.drain.gracePeriodSeconds)));
  }

  resolveVolumes(run: Run, nodeID: string): Promise<void> {
    return this.volumes.resolve(this.classify(run, nodeID).staying);
  }

  /** Asks the API server, not the caches, whether the Node is still ours, cordoned and empty. */
  async confirm(run: Run, { nodeID, uid }: ActiveNode): Promise<boolean> {
    const { client, caches } = this.cluster;
    // The cordon first: once it is seen, no pod can be scheduled behind the list's back.
    const node = await getLive(client, NODES, caches.nodes, { name: nodeID });
    if (!node?.cordoned || node.heldBy !== formatRunRef(run) || node.uid !== (uid ?? node.uid)) return false;
    const pods = await listLive(client, PODS, caches.pods, { fieldSelector: `spec.nodeName=${node.name}` });
    return this.classify(run, nodeID, pods).leaving.length === 0;
  }

  private classify(run: Run, nodeID: string, pods?: CachedPod[]): Classified {
    const { caches, namespace } = this.cluster;
    const scope = { drain: run.settings.drain, runUID: run.uid, namespace, caches };
    return classifyPods(pods ?? caches.pods.byIndex('node', nodeID), scope);
  }
}
