import { shortTimestamp } from '../../api/duration.ts';
import { describeProblem, type Problem } from '../../model/problem.ts';
import { type Clearance, clearance } from './dependencies.ts';
import { applySkips } from './edits.ts';
import { advanceFlight, failuresSoFar } from './active-nodes.ts';
import { hasTooManyFailures, type Pass, stopOf, type Wait, wakeAt } from './reconcile.ts';
import { selectNodes, skipRemoved, startNodes } from './queue.ts';
import { advanceStages } from './stages.ts';
import { windowState } from './windows.ts';

function isHalted(pass: Pass): boolean {
  return stopOf(pass) !== undefined || hasTooManyFailures(pass, failuresSoFar(pass));
}

function outsideWindow(pass: Pass): Wait | undefined {
  const { open, changesAt } = windowState(pass.run.spec.windows, pass.world.now);
  wakeAt(pass, changesAt);
  if (open) return undefined;
  const next = changesAt === undefined ? 'None ever opens' : `The next opens at ${shortTimestamp(changesAt)}`;
  return { reason: 'OutsideWindow', message: `No window is open. ${next}; edit spec.windows to go on sooner.` };
}

/** Moves a planned run on: the nodes in flight, then the stages, then the queue. Returns why no further node starts. */
export function advanceRollout(pass: Pass, badEdit: Problem | undefined): Clearance {
  const { run } = pass;
  const paused = run.spec.state === 'Paused';
  const shut: Wait | undefined = badEdit
    ? { reason: 'NotReady', message: `No node starts until this is mended. ${describeProblem(badEdit)}` }
    : outsideWindow(pass);

  advanceFlight(pass, pass.status.activeNodes, paused || shut !== undefined || isHalted(pass));
  applySkips(pass);
  const halted = isHalted(pass);
  const stageWait = advanceStages(pass, halted);
  if (halted || pass.status.pendingNodes.length === 0) return stageWait;
  if (!run.protected) return 'undecided';

  const standing = badEdit ? shut : (stageWait ?? shut);
  if (paused || standing) {
    // A plan that waits for days shows now what would stop it then.
    clearance(pass, false);
    return standing;
  }
  return startNext(pass);
}

function startNext(pass: Pass): Clearance {
  const { starts, removed, wait } = selectNodes(pass);
  skipRemoved(pass, removed);
  const obstacle = clearance(pass, starts.length > 0);
  if (starts.length === 0) return wait ?? (removed.length > 0 ? 'undecided' : undefined);
  // The room that it has found, another run may take meanwhile.
  if (obstacle) return obstacle === 'undecided' ? obstacle : { ...obstacle, onOthers: true };

  const started = startNodes(pass, starts);
  advanceStages(pass, false);
  for (const { nodeID } of started) pass.events.push({ reason: 'NodeStarted', nodeID, message: `Started ${nodeID}.` });
  advanceFlight(pass, started, false);
  return wait;
}
