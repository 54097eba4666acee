import type { FailedNode, PendingNode, Status } from '../../api/nodereload/status.ts';
import type { Effect, RunEvent } from '../../model/effects.ts';
import type { World } from '../../model/facts.ts';
import type { Problem } from '../../model/problem.ts';
import type { Run } from '../../model/run.ts';
import { resolveAmount } from '../../model/settings.ts';

/** The working copy of one pass. Its lists are replaced, never changed, so the stored status stays as it was. */
export interface Reconcile {
  readonly run: Run;
  readonly world: World;
  status: Status;
  effects: Effect[];
  events: RunEvent[];
  /** Of the nodes in flight. */
  problems: Problem[];
  wakeAt?: number;
}

/** Why no further node starts now. */
export interface Wait {
  reason: 'BudgetExhausted' | 'NodeHeld' | 'AwaitingApproval' | 'Soaking' | 'OutsideWindow' | 'GateClosed' | 'NotReady';
  message: string;
  /** It can end or change through nodes that this run does not plan. */
  onOthers?: boolean;
}

/** Asks for another pass at the first of these times that lies ahead. */
export function wakeAt(reconcile: Reconcile, ...times: (number | undefined)[]): void {
  for (const time of times) {
    if (time !== undefined && time > reconcile.world.now) reconcile.wakeAt = Math.min(time, reconcile.wakeAt ?? time);
  }
}

export function stopOf({ run, status }: Reconcile): 'Delete' | 'Cancel' | undefined {
  if (run.deleting) return 'Delete';
  return status.cancelled ? 'Cancel' : undefined;
}

export function hasTooManyFailures(
  { run, status }: Reconcile,
  failed: Pick<FailedNode, 'reason'>[] = status.failedNodes,
): boolean {
  const counted = failed.filter(({ reason }) => reason !== 'NodeNotFound').length;
  return counted > resolveAmount(run.spec.maxFailures, status.totalNodes, 0);
}

/** What a node takes along from list to list, as long as it may yet be reloaded. */
export function queueEntry({ nodeID, stage, group, baseline, held }: PendingNode): PendingNode {
  return { nodeID, stage, group, baseline, held };
}

/** Held nodes go first: they take up the budget that the nodes behind them need. */
export function putAtHead(queue: PendingNode[], nodes: PendingNode[]): PendingNode[] {
  if (nodes.length === 0) return queue;
  const all = [...nodes.map(queueEntry), ...queue];
  return [...all.filter((node) => node.held), ...all.filter((node) => !node.held)];
}
