import type { Baseline } from '../../api/nodereload/status.ts';
import { labelOf } from '../../api/selector.ts';
import type { CachedNode } from '../../cluster/caches/nodes.ts';
import { findPlanned } from '../../cluster/live.ts';
import { NODES } from '../../kube/client/resources.ts';
import type { Candidate, TargetFacts } from '../../model/facts.ts';
import type { Run } from '../../model/run.ts';
import type { Parts, Target } from '../action.ts';

const MOST_REMEMBERED = 1000;

export function nodeFacts(node: CachedNode): TargetFacts {
  const {
    uid,
    ready,
    healthChangedAt: healthMark,
    controlPlane,
    bootID,
    removal,
    labels,
    os,
    kernel,
    createdAt,
  } = node;
  const noNetwork = node.networkUnavailable ? 'has no pod network (NetworkUnavailable)' : undefined;
  return {
    uid,
    ready,
    unhealthyReason: ready ? noNetwork : 'is not Ready',
    healthMark,
    controlPlane,
    bootID,
    removal,
    labels,
    os,
    kernel,
    createdAt,
  };
}

export class NodeTarget implements Target {
  private readonly deleted = new Map<string, TargetFacts>();

  constructor(private readonly parts: Parts) {
    parts.cluster.caches.nodes.onChange((before, after) => {
      if (!before || before.uid === after?.uid) return;
      this.deleted.set(before.name, nodeFacts(before));
      const [oldest = ''] = this.deleted.keys();
      if (this.deleted.size > MOST_REMEMBERED) this.deleted.delete(oldest);
    });
  }

  lastSeen(nodeID: string): TargetFacts | undefined {
    return this.deleted.get(nodeID);
  }

  async candidates({ spec }: Run): Promise<Candidate[]> {
    const { client, caches } = this.parts.cluster;
    const nodes = await findPlanned(client, NODES, caches.nodes, spec);
    return nodes.map(({ name, labels, controlPlane }) => ({ nodeID: name, labels, controlPlane }));
  }

  /** A baseline says nothing of a new Node with the old one's name: its own Node is gone. */
  facts({ spec: { topologyKey } }: Run, nodeID: string, baseline?: Baseline): TargetFacts | undefined {
    const node = this.parts.cluster.caches.nodes.get(nodeID);
    if (!node?.uid.endsWith(baseline?.uid ?? '')) return undefined;
    return { ...nodeFacts(node), group: topologyKey && labelOf(node.labels, topologyKey) };
  }
}
