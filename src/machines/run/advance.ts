import { transition } from 'xstate';
import { RUN_FINALIZER } from '../../api/constants.ts';
import { timestamp } from '../../api/duration.ts';
import type { Effect, RunEvent } from '../../model/effects.ts';
import type { World } from '../../model/facts.ts';
import { describeProblem, type Problem } from '../../model/problem.ts';
import type { DefectiveRun, Run } from '../../model/run.ts';
import { isFinished, type Status } from '../../api/nodereload/status.ts';
import { clip } from '../../api/text.ts';
import { cleanUp } from './cleanup.ts';
import { conditionsOf } from '../status/conditions.ts';
import type { Clearance } from './dependencies.ts';
import { applyRetry, applySkips } from './edits.ts';
import { failuresSoFar } from './active-nodes.ts';
import { emptyStatus, initialize, invalidSpec } from './initialize.ts';
import { hasTooManyFailures, type Pass, stopOf } from './reconcile.ts';
import { advanceRollout } from './rollout.ts';
import { runMachine, type Situation } from './machine.ts';
import { editableFault } from './spec-faults.ts';
import { currentStage } from './stages.ts';
import { withStallNotice } from '../status/stall.ts';
import { boundMessages, MESSAGE_BYTES } from '../status/size.ts';
import { phaseEvent, resumedEvent, summarize } from '../status/summary.ts';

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
  const pass: Pass = { run, world, status: { ...before }, effects: [], events: [], problems: [] };
  if (run.spec.state === 'Cancelled' && before.phase !== 'Succeeded') pass.status.cancelled = true;

  const movement = move(pass);
  const status = conclude(pass, movement);
  const mayGo = !world.blind && cleanUp(pass);

  const events = pass.events.toSpliced(movement.preface ?? 0, 0, ...resumedEvent(before, status));
  const needsFinalizer = status.totalNodes > 0 && !run.deleting && !run.protected;
  return {
    status,
    events: worthTelling([...events, ...phaseEvent(before, status)], status),
    finalizer: needsFinalizer ? 'add' : removalOf(run, mayGo),
    effects: pass.effects,
    wakeAt: pass.wakeAt,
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

function move(pass: Pass): Movement {
  const { run, status, world } = pass;
  if (status.totalNodes === 0) {
    return status.phase === 'Pending' && !stopOf(pass) ? { initProblem: initialize(pass) } : {};
  }
  if (world.blind) {
    const message = `Nothing moves while the cluster cannot be watched. ${describeProblem(world.blind)}`;
    return { wait: { reason: 'NotReady', message } };
  }
  const retried = applyRetry(pass);
  const revived = applySkips(pass) || retried;
  const resumes = status.phase === 'Failed' && revived && !stopOf(pass);
  if (isFinished(status.phase) && !resumes) return {};

  const fault = editableFault(run.spec);
  const badEdit = fault === undefined ? undefined : invalidSpec(fault);
  const preface = pass.events.length;
  return { revived, badEdit, preface, wait: advanceRollout(pass, badEdit) };
}

function situationOf(pass: Pass, { wait, revived = false, initProblem }: Movement): Situation {
  const { run, status } = pass;
  const { activeNodes, pendingNodes } = status;
  let flight: Situation['flight'] = activeNodes.length > 0 ? 'triggered' : 'none';
  if (activeNodes.some((node) => !node.triggeredAt)) flight = 'untriggered';
  let queue: Situation['queue'] = wait === undefined ? 'moving' : 'blocked';
  if (wait === 'undecided') queue = 'undecided';
  if (activeNodes.length + pendingNodes.length === 0 && !currentStage(pass)) queue = 'done';
  return {
    type: 'OBSERVED',
    unplannable: initProblem?.permanent === true,
    ready: status.totalNodes > 0 && run.protected,
    stopped: stopOf(pass) !== undefined,
    tooManyFailures: hasTooManyFailures(pass, failuresSoFar(pass)),
    paused: run.spec.state === 'Paused',
    flight,
    queue,
    anyFailed: status.failedNodes.length > 0,
    revived,
  };
}

/** Lets the run machine choose the phase, and fills in all that is derived from it. */
function conclude(pass: Pass, movement: Movement): Status {
  const { run, status, world } = pass;
  const [{ value: phase }] = transition(
    runMachine,
    runMachine.resolveState({ value: status.phase, context: {} }),
    situationOf(pass, movement),
  );
  const endedBefore = phase === status.phase ? status.finishedAt : undefined;
  status.finishedAt = isFinished(phase) ? (endedBefore ?? timestamp(world.now)) : undefined;
  status.phase = phase;
  status.progress = `${status.completedNodes.length}/${status.totalNodes}`;
  status.failedCount = status.failedNodes.length;
  status.observedGeneration = run.generation;
  Object.assign(status, summarize(pass, movement.wait, movement.initProblem));
  status.conditions = conditionsOf(pass, movement.initProblem, movement.badEdit);
  return boundMessages(status);
}

function worthTelling(events: RunEvent[], { totalNodes }: Status): RunEvent[] {
  return events
    .filter(({ nodeID, reason }) => totalNodes <= MOST_NODES_TOLD_IN_FULL || !nodeID || OUTCOME_EVENTS.includes(reason))
    .map((event) => ({ ...event, message: clip(event.message, MESSAGE_BYTES) }));
}
