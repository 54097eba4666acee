// What in a run waits for a person.
import { isDrainBlocked, isFinished } from '../../api/nodereload/status.ts';
import { listSome } from '../../api/text.ts';
import { harmedNodes } from '../../machines/schedule/runs.ts';
import { heldAfterFailure, type Run, type StoredRun } from '../../model/run.ts';
import { isReviving } from '../edit/edits.ts';
import { isHandedOver } from '../hold/manual-runs.ts';

export interface Need {
  reason: string;
  /** The next step, for people. */
  advice: string;
}

export interface Surroundings {
  now: number;
  /** The Nodes that carry the run's hold. Undefined if that is not known. */
  holds?: string[];
  /** Its schedule has made a later run. */
  superseded: boolean;
  /** Some run is at work on a node, or may be. */
  anyActive: boolean;
}

/** A controller answers a new run within seconds. */
const UNSEEN_MS = 60_000;

const names = (nodes: { nodeID: string }[]): string => listSome(nodes.map(({ nodeID }) => nodeID));

function afterItsEnd(run: Run, { holds, superseded }: Surroundings): Need | undefined {
  const { status, settings } = run;
  if (!status || isReviving(run)) return undefined;
  const recorded = heldAfterFailure(status).map(({ nodeID }) => nodeID);
  const held = recorded.filter((nodeID) => settings.traits.target !== 'Node' || (holds?.includes(nodeID) ?? true));
  if (status.phase !== 'Failed' || status.cancelled)
    return held.length > 0 ? { reason: 'StillHolds', advice: `skip ${listSome(held)}, or delete the run` } : undefined;
  if (superseded && harmedNodes(run).length === 0) return undefined;
  const [first] = status.failedNodes;
  if (!first) return { reason: status.reason, advice: status.message };
  return { reason: first.reason, advice: `retry the run, or skip ${names(status.failedNodes)}` };
}

export function needOf(run: StoredRun, around: Surroundings): Need | undefined {
  if (run.defect !== undefined) return { reason: 'CannotResume', advice: `fix or delete it: ${run.defect}` };
  const { status, spec } = run;
  if (!status) {
    const isLate = around.now - run.createdAt > UNSEEN_MS;
    return isLate ? { reason: 'NotSeen', advice: 'check that the controller is running' } : undefined;
  }
  if (isFinished(status.phase)) return afterItsEnd(run, around);

  const stall = status.conditions.find(({ type, status: holds }) => type === 'Stalled' && holds === 'True');
  if (stall) return { reason: stall.reason, advice: stall.message };
  const [failed] = status.failedNodes;
  if (failed) return { reason: failed.reason, advice: `retry the run, or skip ${names(status.failedNodes)}` };
  if (status.reason === 'AwaitingApproval') {
    const stage = status.stages.find(({ phase }) => phase !== 'Completed')?.name;
    if (stage && !spec.approvedStages?.includes(stage))
      return { reason: status.reason, advice: `approve stage ${stage}` };
  }
  const blocked = status.activeNodes.find(isDrainBlocked);
  if (blocked)
    return { reason: 'DrainBlocked', advice: `${blocked.nodeID}: ${blocked.message ?? 'its drain is blocked'}` };
  const lent = status.activeNodes.filter((node) => isHandedOver(run, node));
  if (lent.length > 0) return { reason: 'HandedOver', advice: `release ${names(lent)} when done` };
  // While no run has an active node, nothing will make room by itself.
  if (status.reason === 'BudgetExhausted' && !around.anyActive)
    return { reason: status.reason, advice: status.message };
  return undefined;
}
