import { MAX_ACTIVE_NODES } from '../../api/constants.ts';
import { countBesides, describeBesides } from './availability.ts';
import type { StartRule } from './rule.ts';

/** A node that is unhealthy already makes nothing worse, so it only needs a slot among the held ones. */
export const maxUnavailable: StartRule = (node, availability) => {
  const { nodeID, healthy } = node;
  const { limit, held } = availability;
  const outage = availability.against(node, availability.outage);
  const hasSlot = held.has(nodeID) || held.size < Math.min(limit, MAX_ACTIVE_NODES);
  if (hasSlot && (!healthy || countBesides(outage, nodeID) < limit)) return undefined;
  const message = `${nodeID} is next, but maxUnavailable is ${limit} and ${describeBesides(outage, nodeID)}. Fix what is unavailable, skip it, or raise spec.maxUnavailable.`;
  return { wait: { reason: 'BudgetExhausted', message } };
};
