import { timestamp } from '../../api/duration.ts';
import type { ActiveNode, PendingNode, SkippedNode } from '../../api/nodereload/status.ts';
import type { Target } from '../../model/facts.ts';
import { skippedEvent } from '../node/events.ts';
import { Budget, nodesAtOnce } from '../rules/availability.ts';
import { type Reconcile, queueEntry, type Wait } from './reconcile.ts';
import { currentStage, stageOf } from './stages.ts';

export interface Selection {
  starts: PendingNode[];
  /** Nodes whose turn came, and that no longer exist. */
  removed: PendingNode[];
  wait?: Wait;
}

function groupOf(node: PendingNode, target: Target | undefined): string {
  return node.group ?? target?.group ?? '';
}

/** Picks the nodes whose turn it is, as far as the budget, the topology and blocking pods allow. Changes nothing. */
export function selectNodes(reconcile: Reconcile): Selection {
  const { run, status, world } = reconcile;
  const selection: Selection = { starts: [], removed: [] };
  const room = nodesAtOnce(reconcile) - status.activeNodes.length;
  if (room <= 0 || status.pendingNodes.length === 0) return selection;

  const budget = new Budget(reconcile);
  const stage = currentStage(reconcile)?.name;
  const [oldest] = status.activeNodes;
  let group = oldest && groupOf(oldest, world.target(oldest.nodeID));

  for (const node of status.pendingNodes) {
    if (selection.starts.length >= room) break;
    // A held node has started before, so its stage has too.
    if (stageOf(node) !== stage && !node.held) continue;
    const { nodeID } = node;
    const target = world.target(nodeID);
    // With a baseline, it may be gone because it was reloaded. Its own machine can tell.
    if (!target && !node.baseline) {
      selection.removed.push(node);
      continue;
    }
    const pod = world.blockingPod(nodeID);
    if (pod) {
      const message = `${nodeID} runs pod ${pod}, which gates.blockingPods selects. It starts once that pod is gone.`;
      selection.wait ??= { reason: 'GateClosed', message };
      if (run.spec.nodes) break;
      continue;
    }
    if (group !== undefined && group !== groupOf(node, target)) break;
    const objection = budget.objection(nodeID, target);
    if (objection) return { ...selection, wait: objection };
    budget.take(nodeID);
    group = groupOf(node, target);
    selection.starts.push(node);
  }
  return selection;
}

function dequeue({ status }: Reconcile, nodes: PendingNode[]): void {
  const leaving = new Set(nodes);
  status.pendingNodes = status.pendingNodes.filter((node) => !leaving.has(node));
}

export function skipRemoved(reconcile: Reconcile, nodes: PendingNode[]): void {
  if (nodes.length === 0) return;
  const skipped = nodes.map(({ nodeID, stage }): SkippedNode => ({ nodeID, stage, reason: 'NodeRemoved' }));
  dequeue(reconcile, nodes);
  reconcile.status.skippedNodes = [...reconcile.status.skippedNodes, ...skipped];
  for (const node of skipped) reconcile.events.push(skippedEvent(node));
}

export function startNodes(reconcile: Reconcile, nodes: PendingNode[]): ActiveNode[] {
  const { status, world } = reconcile;
  const started = nodes.map((node): ActiveNode => ({
    ...queueEntry(node),
    step: 'Holding',
    uid: world.target(node.nodeID)?.uid,
    attempt: status.attempt,
    startedAt: timestamp(world.now),
  }));
  dequeue(reconcile, nodes);
  status.activeNodes = [...status.activeNodes, ...started];
  return started;
}
