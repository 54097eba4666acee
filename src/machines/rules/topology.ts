import type { PendingNode } from '../../api/nodereload/status.ts';
import type { StartRule } from './rule.ts';

/** Nodes that are active together share a zone or a rack. A node without the `topologyKey` shares it with none. */
export const topology: StartRule = (node, { run, active, world }) => {
  const groupOf = ({ nodeID, group }: PendingNode): string | undefined => group ?? world.target(nodeID)?.group;
  const [oldest] = active.values();
  if (!oldest || oldest.nodeID === node.nodeID) return undefined;
  const isAlone = run.spec.topologyKey !== undefined && groupOf(node) === undefined;
  return isAlone || groupOf(oldest) !== groupOf(node) ? {} : undefined;
};
