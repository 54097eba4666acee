import { timestamp } from '../../api/duration.ts';
import type { Status } from '../../api/nodereload/status.ts';
import { count, listSome } from '../../api/text.ts';
import type { Problem } from '../../model/problem.ts';
import type { Run } from '../../model/run.ts';
import { failedEvent } from '../node/events.ts';
import { makePlan } from './plan.ts';
import type { Reconcile } from './reconcile.ts';
import { specFault } from './spec-faults.ts';
import { initialStages } from './stages.ts';
import { planWarnings } from './warnings.ts';

export function emptyStatus(run: Run): Status {
  return {
    phase: 'Pending',
    reason: '',
    message: '',
    progress: '0/0',
    totalNodes: 0,
    failedCount: 0,
    pendingNodes: [],
    activeNodes: [],
    completedNodes: [],
    failedNodes: [],
    skippedNodes: [],
    stages: [],
    attempt: run.spec.attempt,
    runUID: run.uid,
    observedGeneration: run.generation,
    conditions: [],
  };
}

export function invalidSpec(message: string): Problem {
  return { class: 'User', reason: 'InvalidSpec', message, permanent: true };
}

/** Stores the plan if it can be made now. Returns what is in the way, if that is known. */
export function initialize(reconcile: Reconcile): Problem | undefined {
  const { run, world } = reconcile;
  const fault = specFault(run.spec);
  if (fault) return invalidSpec(fault);
  if (world.cachesStale) return world.cachesStale;

  const candidates = world.candidates?.value;
  if (!candidates) {
    const problem = world.candidates?.problem;
    if (!problem?.permanent) reconcile.effects.push({ type: 'FindCandidates' });
    return problem;
  }
  const plan = makePlan(run.spec, candidates);
  if (plan.fault !== undefined) return invalidSpec(plan.fault);

  const totalNodes = plan.pendingNodes.length + plan.failedNodes.length;
  const stages = initialStages(run.spec, plan);
  reconcile.status = {
    ...reconcile.status,
    ...plan,
    totalNodes,
    stages,
    attempt: run.spec.attempt,
    startedAt: timestamp(world.now),
  };
  const order =
    listSome(
      plan.pendingNodes.map(({ nodeID }) => nodeID),
      5,
    ) || 'none of them exists';
  reconcile.events.push(
    { reason: 'Initialized', message: `Planned ${run.spec.action} of ${count(totalNodes, 'node')}: ${order}.` },
    ...plan.failedNodes.map(failedEvent),
    ...planWarnings(reconcile),
  );
  return undefined;
}
