import type { Baseline } from '../../api/nodereload/status.ts';
import { labelOf } from '../../api/selector.ts';
import type { CachedNode } from '../../cluster/caches/nodes.ts';
import { findPlanned } from '../../cluster/live.ts';
import { NODES } from '../../kube/client/resources.ts';
import type { Candidate, TargetFacts } from '../../model/facts.ts';
import type { Run } from '../../model/run.ts';
import type { Parts, Target } from '../action.ts';

export function nodeFacts({ uid, ready, readyChangedAt, controlPlane, bootID }: CachedNode): TargetFacts {
  return { uid, unhealthyReason: ready ? undefined : 'is not Ready', healthMark: readyChangedAt, controlPlane, bootID };
}

export class NodeTarget implements Target {
  constructor(private readonly parts: Parts) {}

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
