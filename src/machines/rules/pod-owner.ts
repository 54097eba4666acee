import { stepOf } from '../../api/nodereload/steps.ts';
import { countBesides } from './availability.ts';
import type { StartRule } from './rule.ts';

/** A replaced pod has another name than the plan knows, so its owner's count stands in for it. */
export const podOwner: StartRule = ({ nodeID, target, healthy }, { limit, held, active, reconcile }) => {
  const owner = healthy && target?.owner?.();
  if (!owner || owner.down === 0) return undefined;
  // Once a node has started, it is not given back for pods that would be counted twice, as held and as down.
  const others = active.has(nodeID)
    ? reconcile.status.activeNodes.filter((node) => node.nodeID !== nodeID && stepOf(node).trigger !== 'Accepted')
        .length
    : countBesides(held, nodeID);
  if (owner.down + others < limit) return undefined;
  const message = `${nodeID} is next, but maxUnavailable is ${limit} and ${owner.name} is short of ${owner.down} Ready. It starts once they are back.`;
  return { wait: { reason: 'BudgetExhausted', message } };
};
