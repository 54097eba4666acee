import type { PendingNode } from '../../api/nodereload/status.ts';
import type { Availability } from './availability.ts';
import { blockingPods } from './blocking-pods.ts';
import { controlPlane } from './control-plane.ts';
import { maxUnavailable } from './max-unavailable.ts';
import { otherHolder } from './other-holder.ts';
import { overlappingRuns } from './overlapping-runs.ts';
import { podOwner } from './pod-owner.ts';
import type { Objection, StartRule } from './rule.ts';
import { starvedNodes } from './starved-nodes.ts';
import { topology } from './topology.ts';

/** Asked in every step before the trigger. */
export const STANDING_RULES: StartRule[] = [blockingPods, starvedNodes];
/** Asked at a start, at a retry and just before the trigger. The first objection is the one that status shows. */
export const START_RULES: StartRule[] = [
  ...STANDING_RULES,
  topology,
  otherHolder,
  maxUnavailable,
  controlPlane,
  podOwner,
  overlappingRuns,
];
/** For a retried node that stayed held and is reloaded already. Finishing it disrupts nothing. */
export const RELOADED_RULES: StartRule[] = [otherHolder];

export function objectionTo(node: PendingNode, availability: Availability, rules: StartRule[]): Objection | undefined {
  const target = availability.world.target(node.nodeID);
  const applicant = { ...node, target, healthy: target?.unhealthyReason === undefined };
  for (const rule of rules) {
    const objection = rule(applicant, availability);
    if (objection) return objection;
  }
  return undefined;
}
