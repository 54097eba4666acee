import type { Spec } from '../../api/nodereload/spec.ts';
import type { FailedNode, SkippedNode } from '../../api/nodereload/status.ts';
import { canonicalID } from '../../api/nodereload/traits.ts';
import { count, listSome } from '../../api/text.ts';
import { skippedEvent } from '../node/events.ts';
import { type Reconcile, putAtHead, stopOf } from './reconcile.ts';

/** Answers a raised `spec.attempt`. Returns whether it put any node back in the queue. */
export function applyRetry(reconcile: Reconcile): boolean {
  const { run, status, world } = reconcile;
  if (run.spec.attempt <= status.attempt) return false;
  status.attempt = run.spec.attempt;
  if (stopOf(reconcile)) return false;

  const stillMissing = (node: FailedNode): boolean => node.reason === 'NodeNotFound' && !world.target(node.nodeID);
  const retried = status.failedNodes.filter((node) => !stillMissing(node));
  if (retried.length === 0) return false;
  status.failedNodes = status.failedNodes.filter(stillMissing);
  status.pendingNodes = putAtHead(status.pendingNodes, retried);
  const names = listSome(retried.map((node) => node.nodeID));
  reconcile.events.push({
    reason: 'Retried',
    message: `Attempt ${status.attempt}: queued ${count(retried.length, 'failed node')} again: ${names}.`,
  });
  return true;
}

export function skipTest({ action, skipNodes = [] }: Spec): (nodeID: string) => boolean {
  const skip = new Set(skipNodes.map((nodeID) => canonicalID(action, nodeID)));
  return (nodeID) => skip.has(canonicalID(action, nodeID));
}

/** Answers `spec.skipNodes`. Returns whether it skipped any node. An active one is skipped once it is released. */
export function applySkips({ run, status, events }: Reconcile): boolean {
  if (!run.spec.skipNodes?.length) return false;
  const isSkipped = skipTest(run.spec);
  const nodes = [...status.failedNodes, ...status.pendingNodes].filter(({ nodeID }) => isSkipped(nodeID));
  if (nodes.length === 0) return false;

  const skipped = nodes.map(({ nodeID, stage, held }) => {
    const entry: SkippedNode = { nodeID, stage, reason: 'SkippedByUser' };
    events.push(skippedEvent(entry, held));
    return entry;
  });
  status.failedNodes = status.failedNodes.filter(({ nodeID }) => !isSkipped(nodeID));
  status.pendingNodes = status.pendingNodes.filter(({ nodeID }) => !isSkipped(nodeID));
  status.skippedNodes = [...status.skippedNodes, ...skipped];
  return true;
}
