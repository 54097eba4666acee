import type { PendingNode } from '../../api/nodereload/status.ts';
import type { Availability } from './availability.ts';
import { blockingPods } from './blocking-pods.ts';
import { controlPlane } from './control-plane.ts';
import { maxUnavailable } from './max-unavailable.ts';
import { otherHolder } from './other-holder.ts';
import { overlappingRuns } from './overlapping-runs.ts';
import { podOwner } from './pod-owner.ts';
import type { Objection, StartRule } from './rule.ts';
import { topology } from './topology.ts';

/** The first objection is the one that status shows. */
const RULES: StartRule[] = [
  blockingPods,
  topology,
  otherHolder,
  maxUnavailable,
  controlPlane,
  podOwner,
  overlappingRuns,
];

export function objectionTo(node: PendingNode, availability: Availability): Objection | undefined {
  const target = availability.world.target(node.nodeID);
  const keptSlot = availability.held.has(node.nodeID) && !availability.active.has(node.nodeID);
  const applicant = { ...node, target, healthy: target?.unhealthyReason === undefined, keptSlot };
  for (const rule of RULES) {
    const objection = rule(applicant, availability);
    if (objection) return objection;
  }
  return undefined;
}
