import { listSome } from '../../api/text.ts';
// Look-ups that must come out well before a node starts. They are asked for only when the answer matters.
import { describeProblem } from '../../model/problem.ts';
import { type Reconcile, type Wait, wakeAt } from './reconcile.ts';

const GATE_POLL_MS = 5000;

/** `undecided`: a look-up is under way. */
export type Clearance = Wait | 'undecided' | undefined;

function isEstablished({ run, status }: Reconcile, type: string): boolean {
  const condition = status.conditions.find((candidate) => candidate.type === type);
  return condition?.status === 'True' && condition.observedGeneration === run.generation;
}

function actionClearance(reconcile: Reconcile, wantsToStart: boolean): Clearance {
  const { preflight } = reconcile.world;
  if (!preflight?.value && (wantsToStart || preflight || !isEstablished(reconcile, 'ActionReady'))) {
    reconcile.effects.push({ type: 'Preflight' });
  }
  // What a user must fix for one node would stop the next as well, after its drain.
  const problem = preflight?.problem ?? reconcile.problems.find((candidate) => candidate.class !== 'API');
  if (problem)
    return { reason: 'NotReady', message: `No node starts until this is fixed. ${describeProblem(problem)}` };
  return preflight ? undefined : 'undecided';
}

function gateClearance(reconcile: Reconcile, wantsToStart: boolean): Clearance {
  const { gates, now } = reconcile.world;
  if (!reconcile.run.spec.gates?.blockingQueries?.length) return undefined;
  if (!gates || (!gates.problem && gates.blocking.length === 0)) {
    if (gates?.fresh) return undefined;
    if (wantsToStart || (!gates && !isEstablished(reconcile, 'GatesReady')))
      reconcile.effects.push({ type: 'QueryGates' });
    return 'undecided';
  }
  if (wantsToStart || gates.problem) {
    if (now >= gates.at + GATE_POLL_MS) reconcile.effects.push({ type: 'QueryGates' });
    wakeAt(reconcile, gates.at + GATE_POLL_MS);
  }
  const message = gates.problem
    ? `No node starts while a blocking query fails. ${describeProblem(gates.problem)}`
    : `No node starts until the blocking queries return nothing: ${listSome(gates.blocking)}.`;
  return { reason: 'GateClosed', message };
}

export function clearance(reconcile: Reconcile, wantsToStart: boolean): Clearance {
  const action = actionClearance(reconcile, wantsToStart);
  // An open reading does not keep, so it is taken last.
  const gates = gateClearance(reconcile, wantsToStart && action === undefined);
  return action ?? gates;
}
