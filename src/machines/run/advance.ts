import { transition } from 'xstate';
import { RUN_FINALIZER } from '../../api/constants.ts';
import { timestamp } from '../../api/duration.ts';
import { isFinished, type Status } from '../../api/nodereload/status.ts';
import { clip } from '../../api/text.ts';
import type { Effect, RunEvent } from '../../model/effects.ts';
import type { World } from '../../model/facts.ts';
import { describeProblem, type Problem } from '../../model/problem.ts';
import type { DefectiveRun, Run } from '../../model/run.ts';
import { conditionsOf } from '../status/conditions.ts';
import { boundMessages, MESSAGE_BYTES } from '../status/size.ts';
import { withStallNotice } from '../status/stall.ts';
import { phaseEvent, resumedEvent, summarize } from '../status/summary.ts';
import { failuresSoFar } from './active-nodes.ts';
import { cleanUp } from './cleanup.ts';
import type { Clearance } from './dependencies.ts';
import { applyRetry, applySkips } from './edits.ts';
import { emptyStatus, initialize, invalidSpec } from './initialize.ts';
import { runMachine, type Situation } from './machine.ts';
import { hasTooManyFailures, type Reconcile, stopOf } from './reconcile.ts';
import { advanceRollout } from './rollout.ts';
import { editableFault } from './spec-faults.ts';
import { currentStage } from './stages.ts';

/** What one pass has decided. The status is stored first; only then does the rest happen. */
export interface Decision<S = Status> {
  status: S;
  events: RunEvent[];
  finalizer?: 'add' | 'remove';
  effects: Effect[];
  /** When the run may move although nothing has happened. */
  wakeAt?: number;
  /** The run waits for nodes that it does not plan. */
  waitsOnOthers?: boolean;
}

/** Above this many nodes, the steps of each would bury the story. */
const MOST_NODES_TOLD_IN_FULL = 100;
const OUTCOME_EVENTS: RunEvent['reason'][] = ['NodeCompleted', 'NodeFailed', 'NodeSkipped'];

interface Movement {
  wait?: Clearance;
  revived?: boolean;
  initProblem?: Problem;
  badEdit?: Problem;
  /** How many events were told before any node moved. */
  preface?: number;
}

/** The whole of the product's judgement, as a pure function: a stored run and the world in, the next status out. */
export function advance(run: Run, world: World): Decision {
  const before = run.status ?? emptyStatus(run);
  const reconcile: Reconcile = { run, world, status: { ...before }, effects: [], events: [], problems: [] };
  if (run.spec.state === 'Cancelled' && before.phase !== 'Succeeded') reconcile.status.cancelled = true;

  const movement = move(reconcile);
  const status = conclude(reconcile, movement);
  const mayGo = !world.cachesStale && cleanUp(reconcile);

  const events = reconcile.events.toSpliced(movement.preface ?? 0, 0, ...resumedEvent(before, status));
  const needsFinalizer = status.totalNodes > 0 && !run.deleting && !run.protected;
  return {
    status,
    events: worthTelling([...events, ...phaseEvent(before, status)], status),
    finalizer: needsFinalizer ? 'add' : removalOf(run, mayGo),
    effects: reconcile.effects,
    wakeAt: reconcile.wakeAt,
    waitsOnOthers: typeof movement.wait === 'object' && movement.wait.onOthers,
  };
}

/** For a run that cannot be trusted. On deletion it is let go, and its Nodes are released by their own records. */
export function stall(run: DefectiveRun, now: number): Decision<Record<string, unknown>> {
  const status = withStallNotice(run.rawStatus, run.defect, run.generation, now);
  return { status, events: [], effects: [], finalizer: removalOf(run, run.deleting) };
}

function removalOf({ finalizers }: Run | DefectiveRun, mayGo: boolean): 'remove' | undefined {
  return mayGo && finalizers.includes(RUN_FINALIZER) ? 'remove' : undefined;
}

function move(reconcile: Reconcile): Movement {
  const { run, status, world } = reconcile;
  if (status.totalNodes === 0) {
    return status.phase === 'Pending' && !stopOf(reconcile) ? { initProblem: initialize(reconcile) } : {};
  }
  if (world.cachesStale) {
    const message = `Nothing moves while the cluster cannot be watched. ${describeProblem(world.cachesStale)}`;
    return { wait: { reason: 'NotReady', message } };
  }
  const retried = applyRetry(reconcile);
  const revived = applySkips(reconcile) || retried;
  const resumes = status.phase === 'Failed' && revived && !stopOf(reconcile);
  if (isFinished(status.phase) && !resumes) return {};

  const fault = editableFault(run.spec);
  const badEdit = fault === undefined ? undefined : invalidSpec(fault);
  const preface = reconcile.events.length;
  return { revived, badEdit, preface, wait: advanceRollout(reconcile, badEdit) };
}

function situationOf(reconcile: Reconcile, { wait, revived = false, initProblem }: Movement): Situation {
  const { run, status } = reconcile;
  const { activeNodes, pendingNodes } = status;
  let flight: Situation['flight'] = activeNodes.length > 0 ? 'triggered' : 'none';
  if (activeNodes.some((node) => !node.triggeredAt)) flight = 'untriggered';
  let queue: Situation['queue'] = wait === undefined ? 'moving' : 'blocked';
  if (wait === 'undecided') queue = 'undecided';
  if (activeNodes.length + pendingNodes.length === 0 && !currentStage(reconcile)) queue = 'done';
  return {
    type: 'OBSERVED',
    unplannable: initProblem?.permanent === true,
    ready: status.totalNodes > 0 && run.protected,
    stopped: stopOf(reconcile) !== undefined,
    tooManyFailures: hasTooManyFailures(reconcile, failuresSoFar(reconcile)),
    paused: run.spec.state === 'Paused',
    flight,
    queue,
    anyFailed: status.failedNodes.length > 0,
    revived,
  };
}

/** Lets the run machine choose the phase, and fills in all that is derived from it. */
function conclude(reconcile: Reconcile, movement: Movement): Status {
  const { run, status, world } = reconcile;
  const [{ value: phase }] = transition(
    runMachine,
    runMachine.resolveState({ value: status.phase, context: {} }),
    situationOf(reconcile, movement),
  );
  const endedBefore = phase === status.phase ? status.finishedAt : undefined;
  status.finishedAt = isFinished(phase) ? (endedBefore ?? timestamp(world.now)) : undefined;
  status.phase = phase;
  status.progress = `${status.completedNodes.length}/${status.totalNodes}`;
  status.failedCount = status.failedNodes.length;
  status.observedGeneration = run.generation;
  Object.assign(status, summarize(reconcile, movement.wait, movement.initProblem));
  status.conditions = conditionsOf(reconcile, movement.initProblem, movement.badEdit);
  return boundMessages(status);
}

function worthTelling(events: RunEvent[], { totalNodes }: Status): RunEvent[] {
  return events
    .filter(({ nodeID, reason }) => totalNodes <= MOST_NODES_TOLD_IN_FULL || !nodeID || OUTCOME_EVENTS.includes(reason))
    .map((event) => ({ ...event, message: clip(event.message, MESSAGE_BYTES) }));
}
