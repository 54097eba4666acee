import { timestamp } from '../../api/duration.ts';
import type { ActiveNode, FailedNode, SkippedNode } from '../../api/nodereload/status.ts';
import { advanceNode, type NodeResult } from '../node/advance.ts';
import { completedEvent, failedEvent, skippedEvent } from '../node/events.ts';
import { skipTest } from './edits.ts';
import { hasTooManyFailures, type Reconcile, putAtHead, queueEntry, stopOf, wakeAt } from './reconcile.ts';

/** Failed nodes, and those that will be once they are released. */
export function failuresSoFar({ status }: Reconcile, nodes = status.activeNodes): Pick<FailedNode, 'reason'>[] {
  return [...status.failedNodes, ...nodes.flatMap((node) => node.failure ?? [])];
}

/** Advances these nodes in flight, and moves those that end to their lists. */
export function advanceFlight(reconcile: Reconcile, nodes: ActiveNode[], withdrawAll: boolean): void {
  if (nodes.length === 0) return;
  const { spec, settings } = reconcile.run;
  const { world } = reconcile;
  const isSkipped = skipTest(spec);
  const advanceAll = (withdraw: boolean): NodeResult[] =>
    nodes.map((stored) =>
      advanceNode(stored, (node) => ({
        type: 'OBSERVED',
        now: world.now,
        spec,
        settings,
        facts: world.node(node),
        withdraw: withdraw || isSkipped(node.nodeID),
        stop: stopOf(reconcile),
      })),
    );

  let results = advanceAll(withdrawAll);
  // No node may be triggered by the very pass that finds one failure too many.
  const failures = failuresSoFar(
    reconcile,
    results.map(({ node }) => node),
  );
  const halts = !withdrawAll && hasTooManyFailures(reconcile, failures);
  if (halts) {
    const withdrawn = advanceAll(true);
    results = results.map((result, index) => (result.node.failure ? result : (withdrawn[index] ?? result)));
  }
  record(reconcile, keepQueueOrder(results, withdrawAll || halts));
}

/** Each requeued node goes to the head of the queue, so none may get there before one that started after it. */
function keepQueueOrder(results: NodeResult[], withdrawing: boolean): NodeResult[] {
  const lastToReturn = results.findLastIndex(
    ({ node, end }) => !end && (node.outcome ? node.outcome === 'Requeued' : withdrawing && !node.triggeredAt),
  );
  return results.map((result, index) =>
    result.end === 'Requeued' && index < lastToReturn ? { ...result, end: undefined } : result,
  );
}

function record(reconcile: Reconcile, results: NodeResult[]): void {
  const { status } = reconcile;
  const byID = new Map(results.map((result) => [result.node.nodeID, result]));
  const oldest = status.nodeInProgress?.nodeID;
  status.activeNodes = status.activeNodes.flatMap((node) => {
    const result = byID.get(node.nodeID);
    return result?.end ? [] : (result?.node ?? node);
  });
  const nodeID = status.activeNodes[0]?.nodeID;
  status.nodeInProgress = nodeID === undefined ? undefined : { nodeID };
  status.currentOperationStatus =
    byID.get(nodeID ?? '')?.facts.operation ?? (nodeID === oldest ? status.currentOperationStatus : undefined);

  // Copied once, so that hundreds of nodes can end in one pass at a linear cost.
  status.completedNodes = [...status.completedNodes];
  status.failedNodes = [...status.failedNodes];
  status.skippedNodes = [...status.skippedNodes];
  for (const result of results) {
    reconcile.events.push(...result.events);
    if (result.effect) reconcile.effects.push(result.effect);
    if (result.problem) reconcile.problems.push(result.problem);
    wakeAt(reconcile, ...result.times);
    recordEnd(reconcile, result);
  }
  const requeued = results.filter(({ end }) => end === 'Requeued').map(({ node }) => node);
  status.pendingNodes = putAtHead(status.pendingNodes, requeued);
}

function recordEnd({ run, status, world, events }: Reconcile, { node, end }: NodeResult): void {
  const { nodeID, stage, startedAt, failure } = node;
  if (end === 'Completed') {
    // A soak can find a pod's replacement only through its baseline.
    const soaks = run.spec.stages?.some(({ name, soak }) => name === stage && soak);
    const baseline = soaks && run.settings.traits.target === 'Pod' ? node.baseline : undefined;
    status.completedNodes.push({ nodeID, stage, baseline, startedAt, finishedAt: timestamp(world.now) });
    events.push(completedEvent(node, world.now, `${status.completedNodes.length}/${status.totalNodes}`));
  } else if (end === 'Failed' && failure) {
    const failed: FailedNode = { ...queueEntry(node), ...failure };
    status.failedNodes.push(failed);
    events.push(failedEvent(failed));
  } else if (end === 'Skipped') {
    const skipped: SkippedNode = { nodeID, stage, reason: 'NodeRemoved' };
    status.skippedNodes.push(skipped);
    events.push(skippedEvent(skipped));
  }
}
