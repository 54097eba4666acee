import type { PendingNode } from '../../api/nodereload/status.ts';
import type { StartRule } from './rule.ts';

/** Nodes that are active together share a zone or a rack. */
export const topology: StartRule = (node, { active, world }) => {
  const groupOf = ({ nodeID, group }: PendingNode): string => group ?? world.target(nodeID)?.group ?? '';
  const [oldest] = active.values();
  return oldest && groupOf(oldest) !== groupOf(node) ? {} : undefined;
};
