import { isCommitted } from '../../api/nodereload/status.ts';
import { neighboursOf } from '../node/contention.ts';
import type { StartRule } from './rule.ts';

/** While the pods of one node have nowhere to go, no younger node is cordoned beside it. */
export const starvedNodes: StartRule = ({ nodeID }, { run, reconcile, anyStarved }) => {
  if (!run.settings.drain.enabled || !anyStarved) return undefined;
  const other = neighboursOf(reconcile, nodeID).find((node) => node.starved && (node.older || isCommitted(node)));
  if (!other) return undefined;
  const message = `${nodeID} is next, but the pods of ${other.nodeID} have nowhere to go while other Nodes are cordoned. It starts once they have moved.`;
  return { wait: { reason: 'NoRoom', message, onOthers: true } };
};
