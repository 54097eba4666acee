import * as z from 'zod';
import { HELD_BY_ANNOTATION, HELD_LABEL, PODS_ANNOTATION, UNDO_ANNOTATION } from '../api/constants.ts';
import type { ActiveNode } from '../api/nodereload/status.ts';
import { labelOf } from '../api/selector.ts';
import { hasCode } from '../kube/client/errors.ts';
import { NODES } from '../kube/client/resources.ts';
import type { HoldFacts, HoldRecord } from '../model/facts.ts';
import type { PodRecord } from '../model/pod-record.ts';
import { formatRunRef, type Run, type RunRef } from '../model/run.ts';
import { jsonEqual, parseJson } from '../util/json.ts';
import { AUTOSCALER_MARKS, type CachedNode, type RawNode } from './caches/nodes.ts';
import type { Cluster } from './cluster.ts';
import { getLive } from './live.ts';

const undoSchema = z.object({
  /** The marks that we set, each with its earlier value. */
  marks: z.record(z.string(), z.string().nullable()).default({}),
  /** The same for `nodeLabels`, while the Node has them. */
  labels: z.record(z.string(), z.string().nullable()).optional(),
  /** It was schedulable, and we cordoned it. */
  cordoned: z.boolean().optional(),
  quarantined: z.boolean().optional(),
  handedOver: z.number().optional(),
  seen: z.object({ state: z.enum(['Healthy', 'Suspect']), since: z.number() }).optional(),
});
type Undo = z.output<typeof undoSchema>;

interface Change {
  annotations: Record<string, string | null>;
  labels?: Record<string, string | null>;
  unschedulable?: true | null;
}

const CONFLICT_RETRIES = 4;

function undoOf(node: CachedNode): Undo {
  return undoSchema.safeParse(parseJson(node.annotations[UNDO_ANNOTATION])).data ?? { marks: {} };
}

export function holdFacts(run: RunRef, node: CachedNode | undefined): HoldFacts {
  const undo = node?.heldBy === formatRunRef(run) ? undoOf(node) : undefined;
  return {
    ours: undo !== undefined,
    cordoned: node?.cordoned === true,
    cordonedByUs: undo?.cordoned === true,
    labelled: undo?.labels !== undefined,
    quarantined: undo?.quarantined,
    handedOver: undo?.handedOver,
    seen: undo?.seen,
  };
}

/** Every write to a Node. Each is conditional on the version it was worked out from, and carries its own undo record. */
export class Holds {
  constructor(private readonly cluster: Cluster) {}

  async take(run: Run, { nodeID, uid }: ActiveNode, cordon: boolean, pods?: PodRecord): Promise<void> {
    const holder = formatRunRef(run);
    await this.change(nodeID, (node) => {
      if ((node.heldBy ?? holder) !== holder || (uid ?? node.uid) !== node.uid) return undefined;
      // The Node has rebooted since this record of its pods was made. The next reconcile makes a new one.
      if (pods && pods.bootID !== node.bootID) return undefined;
      const cordons = cordon && !node.cordoned;
      if (node.heldBy && !cordons && (!pods || jsonEqual(pods, node.podRecord))) return undefined;

      // A record without a holder is ours too: someone removed the hold by hand.
      const undo = undoOf(node);
      const annotations: Change['annotations'] = { [HELD_BY_ANNOTATION]: holder };
      for (const mark of AUTOSCALER_MARKS.filter((key) => node.annotations[key] !== 'true')) {
        undo.marks[mark] = node.annotations[mark] ?? null;
        annotations[mark] = 'true';
      }
      const { nodeLabels } = run.spec;
      const earlier = Object.keys(nodeLabels ?? {}).map((key) => [key, labelOf(node.labels, key) ?? null] as const);
      const record: Undo = node.heldBy ? undo : { marks: undo.marks, labels: undo.labels };
      if (earlier.length > 0) record.labels = { ...Object.fromEntries(earlier), ...record.labels };
      if (cordons) record.cordoned = true;
      annotations[UNDO_ANNOTATION] = JSON.stringify(record);
      if (pods) annotations[PODS_ANNOTATION] = JSON.stringify(pods);
      return { annotations, labels: { ...nodeLabels, [HELD_LABEL]: 'true' }, unschedulable: cordons || undefined };
    });
  }

  /** Lifts our cordon and `nodeLabels`, and keeps the hold. */
  async uncordon(run: RunRef, name: string): Promise<void> {
    await this.change(name, (node) => {
      const { marks, cordoned, labels } = undoOf(node);
      if (node.heldBy !== formatRunRef(run) || !(cordoned ?? labels)) return undefined;
      return {
        annotations: { [UNDO_ANNOTATION]: JSON.stringify({ marks }) },
        labels,
        unschedulable: cordoned ? null : undefined,
      };
    });
  }

  async record(run: RunRef, name: string, record: HoldRecord): Promise<void> {
    await this.change(name, (node) => {
      const undo = JSON.stringify({ ...undoOf(node), ...record });
      if (node.heldBy !== formatRunRef(run) || undo === node.annotations[UNDO_ANNOTATION]) return undefined;
      return { annotations: { [UNDO_ANNOTATION]: undo } };
    });
  }

  /** Undoes what we did, and nothing else. Resolves to the Node, if this call released it. */
  release(run: RunRef, name: string, keepCordon: boolean): Promise<CachedNode | undefined> {
    return this.change(name, (node) => {
      if (node.heldBy !== formatRunRef(run)) return undefined;
      const { marks, cordoned, labels } = undoOf(node);
      const annotations: Change['annotations'] = {
        [HELD_BY_ANNOTATION]: null,
        [UNDO_ANNOTATION]: null,
        [PODS_ANNOTATION]: null,
      };
      for (const mark of AUTOSCALER_MARKS) {
        const earlier = marks[mark];
        if (earlier !== undefined && node.annotations[mark] === 'true') annotations[mark] = earlier;
      }
      return {
        annotations,
        labels: { ...labels, [HELD_LABEL]: null },
        unschedulable: cordoned && !keepCordon ? null : undefined,
      };
    });
  }

  private async change(name: string, plan: (node: CachedNode) => Change | undefined): Promise<CachedNode | undefined> {
    const { client, caches } = this.cluster;
    let node = caches.nodes.get(name);
    for (let retries = 0; node; retries++) {
      const change = plan(node);
      if (!change) return undefined;
      const { annotations, labels, unschedulable } = change;
      const patch = {
        metadata: { resourceVersion: node.resourceVersion, annotations, labels },
        spec: { unschedulable },
      };
      try {
        return caches.nodes.writeThrough(await client.mergePatch<RawNode>(NODES, { name }, patch));
      } catch (error) {
        if (!hasCode(error, 404, 409) || retries === CONFLICT_RETRIES) throw error;
      }
      node = await getLive(client, NODES, caches.nodes, { name });
    }
    return undefined;
  }
}
