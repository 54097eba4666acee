import { shortTimestamp } from '../../api/duration.ts';
import { type Condition, isFinished } from '../../api/nodereload/status.ts';
import { describeProblem, type Problem } from '../../model/problem.ts';
import type { Reconcile } from '../run/reconcile.ts';

type Verdict = Pick<Condition, 'status' | 'reason' | 'message'>;

const met = (reason: string, message: string): Verdict => ({ status: 'True', reason, message });
const unmet = (problem: Problem): Verdict => ({
  status: 'False',
  reason: problem.reason,
  message: describeProblem(problem),
});
const NOT_CHECKED: Verdict = { status: 'Unknown', reason: 'NotChecked', message: 'Not checked yet.' };

/** The gravest problem with the action: one that somebody must fix comes before one that a retry may. */
function actionProblem({ world, problems }: Reconcile, initProblem: Problem | undefined): Problem | undefined {
  const planning = initProblem?.permanent ? undefined : initProblem;
  const all = [world.cachesStale, planning, world.preflight?.problem, ...problems, world.cleanupProblem];
  return all.find((problem) => problem && problem.class !== 'API') ?? all.find(Boolean);
}

/** `undefined` means no news: the stored condition stands. */
function verdicts(reconcile: Reconcile, initProblem: Problem | undefined): Record<string, Verdict | undefined> {
  const { run, status, world } = reconcile;
  const action = actionProblem(reconcile, initProblem);
  const queries = run.spec.gates?.blockingQueries?.length;
  // With no node left to start, nothing is looked up any more, and an old problem must not linger.
  const nothingToStart = status.totalNodes > 0 && (status.pendingNodes.length === 0 || isFinished(status.phase));
  const planned = status.totalNodes > 0 ? met('Planned', 'The plan is stored.') : undefined;

  let gates: Verdict | undefined;
  if (!queries) gates = met('NoQueries', 'There are no blocking queries.');
  else if (nothingToStart) gates = met('NotNeeded', 'No node is left to start.');
  else if (world.gates)
    gates = world.gates.problem ? unmet(world.gates.problem) : met('Queried', 'Prometheus answers.');

  const actionReady = world.preflight || nothingToStart ? met('Ready', 'The action has what it needs.') : undefined;
  return {
    Initialized: initProblem ? unmet(initProblem) : planned,
    ActionReady: action ? unmet(action) : actionReady,
    GatesReady: gates,
  };
}

function rollUp(parts: Condition[]): Verdict {
  const lacking = parts.filter(({ status }) => status !== 'True');
  const broken = lacking.find(({ status }) => status === 'False');
  if (lacking.length === 0) return met('Ready', 'The plan is stored, and all that the run needs is there.');
  const names = `Not true: ${lacking.map(({ type }) => type).join(', ')}.`;
  if (!broken) return { ...NOT_CHECKED, message: names };
  return { status: 'False', reason: broken.reason, message: `${names} ${broken.message}` };
}

/** Every condition is computed here, for `pass.status` with its new phase, reason and message. */
export function conditionsOf(
  reconcile: Reconcile,
  initProblem: Problem | undefined,
  badEdit: Problem | undefined,
): Condition[] {
  const { run, status, world } = reconcile;
  const { phase, reason, message } = status;
  const stored = (type: string): Condition | undefined =>
    status.conditions.find((condition) => condition.type === type);
  const condition = (type: string, verdict: Verdict): Condition => {
    const before = stored(type);
    const lastTransitionTime =
      before?.status === verdict.status ? before.lastTransitionTime : shortTimestamp(world.now);
    return { type, ...verdict, lastTransitionTime, observedGeneration: run.generation };
  };

  const parts = Object.entries(verdicts(reconcile, initProblem)).map(([type, verdict]) =>
    verdict ? condition(type, verdict) : (stored(type) ?? condition(type, NOT_CHECKED)),
  );
  const ending: Verdict = isFinished(phase)
    ? { status: phase === 'Succeeded' ? 'True' : 'False', reason, message }
    : { status: 'Unknown', reason: phase, message: 'The run has not ended.' };
  const conditions = [...parts, condition('Ready', rollUp(parts)), condition('Succeeded', ending)];

  if (phase === 'Failed') return [...conditions, condition('Stalled', met(reason, message))];
  if (isFinished(phase)) return conditions;
  const stall = [badEdit, actionProblem(reconcile, initProblem), status.pendingNodes[0] && world.gates?.problem].find(
    (problem) => problem && problem.class !== 'API',
  );
  return stall
    ? [...conditions, condition('Stalled', met(stall.reason, describeProblem(stall)))]
    : [...conditions, condition('Reconciling', met(phase, 'The run has work left.'))];
}
