import { countBesides } from './availability.ts';
import type { StartRule } from './rule.ts';

/** A replaced pod has another name than the plan knows, so its owner's count stands in for it. */
export const podOwner: StartRule = ({ nodeID, target, healthy, keptSlot }, { limit, held }) => {
  const owner = healthy && !keptSlot && target?.owner?.();
  if (!owner || owner.down === 0 || owner.down + countBesides(held, nodeID) < limit) return undefined;
  const message = `${nodeID} is next, but maxUnavailable is ${limit} and ${owner.name} is short of ${owner.down} Ready. It starts once they are back.`;
  return { wait: { reason: 'BudgetExhausted', message } };
};
