import { shortTimestamp } from '../../api/duration.ts';
import { describeProblem, type Problem } from '../../model/problem.ts';
import { advanceFlight, failuresSoFar } from './active-nodes.ts';
import { type Clearance, clearance } from './dependencies.ts';
import { applySkips } from './edits.ts';
import { selectNodes, skipRemoved, startNodes } from './queue.ts';
import { hasTooManyFailures, type Reconcile, stopOf, type Wait, wakeAt } from './reconcile.ts';
import { advanceStages } from './stages.ts';
import { windowState } from './windows.ts';

function isHalted(reconcile: Reconcile): boolean {
  return stopOf(reconcile) !== undefined || hasTooManyFailures(reconcile, failuresSoFar(reconcile));
}

function outsideWindow(reconcile: Reconcile): Wait | undefined {
  const { open, changesAt } = windowState(reconcile.run.spec.windows, reconcile.world.now);
  wakeAt(reconcile, changesAt);
  if (open) return undefined;
  const next = changesAt === undefined ? 'None ever opens' : `The next opens at ${shortTimestamp(changesAt)}`;
  return { reason: 'OutsideWindow', message: `No window is open. ${next}; edit spec.windows to go on sooner.` };
}

/** Moves a planned run on: the nodes in flight, then the stages, then the queue. Returns why no further node starts. */
export function advanceRollout(reconcile: Reconcile, badEdit: Problem | undefined): Clearance {
  const { run } = reconcile;
  const paused = run.spec.state === 'Paused';
  const shut: Wait | undefined = badEdit
    ? { reason: 'NotReady', message: `No node starts until this is fixed. ${describeProblem(badEdit)}` }
    : outsideWindow(reconcile);

  advanceFlight(reconcile, reconcile.status.activeNodes, paused || shut !== undefined || isHalted(reconcile));
  applySkips(reconcile);
  const halted = isHalted(reconcile);
  const stageWait = advanceStages(reconcile, halted);
  if (halted || reconcile.status.pendingNodes.length === 0) return stageWait;
  if (!run.protected) return 'undecided';

  const standing = badEdit ? shut : (stageWait ?? shut);
  if (paused || standing) {
    // A plan that waits for days shows now what would stop it then.
    clearance(reconcile, false);
    return standing;
  }
  return startNext(reconcile);
}

function startNext(reconcile: Reconcile): Clearance {
  const { starts, removed, wait } = selectNodes(reconcile);
  skipRemoved(reconcile, removed);
  const obstacle = clearance(reconcile, starts.length > 0);
  if (starts.length === 0) return wait ?? (removed.length > 0 ? 'undecided' : undefined);
  // The room that it has found, another run may take meanwhile.
  if (obstacle) return obstacle === 'undecided' ? obstacle : { ...obstacle, onOthers: true };

  const started = startNodes(reconcile, starts);
  advanceStages(reconcile, false);
  for (const { nodeID } of started)
    reconcile.events.push({ reason: 'NodeStarted', nodeID, message: `Started ${nodeID}.` });
  advanceFlight(reconcile, started, false);
  return wait;
}
