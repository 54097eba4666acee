import { assign, setup } from 'xstate';
import { nodeGuards } from './guards.ts';
import type { NodeArgs, NodeContext, NodeInput } from './input.ts';
import { nodeUpdates } from './updates.ts';

type UpdateName = keyof typeof nodeUpdates;
export const NODE_REPORTS = ['NodeCordoned', 'DrainBlocked', 'NodeDrained', 'ReloadTriggered'] as const;
export type NodeReport = (typeof NODE_REPORTS)[number];

const update = (name: UpdateName): { type: 'update'; params: UpdateName } => ({ type: 'update', params: name });
const report = (reason: NodeReport): { type: 'report'; params: NodeReport } => ({ type: 'report', params: reason });

const ifRemoved = { guard: 'removed', target: 'Skipped' } as const;
const ifHookFailed = { guard: 'hookFailed', target: 'Releasing', actions: update('failHook') } as const;
const ifUnfit = { guard: 'unfit', target: 'Releasing', actions: update('failUnfit') } as const;
const ifNoDrain = { guard: 'noDrain', target: 'Preparing', actions: update('clearClocks') } as const;
const ifUndrained = { guard: 'undrained', target: 'Cordoning', actions: update('startDrain') } as const;
const ifDrainTimedOut = { guard: 'drainTimedOut', target: 'Releasing', actions: update('failSlowDrain') } as const;
const ifReloadTimedOut = { guard: 'reloadTimedOut', target: 'Releasing', actions: update('failSlowReload') } as const;
const ifAlreadyReloaded = { guard: 'alreadyReloaded', target: 'Settling', actions: update('adoptReload') } as const;
const ifNewlyBlocked = { guard: 'newlyBlocked', actions: [update('noteBlocked'), report('DrainBlocked')] } as const;

/** Until its trigger a node can be given back. After it, the node is seen through. */
const untriggered = [ifRemoved, { guard: 'withdrawn', target: 'Releasing', actions: update('requeue') }] as const;

/**
 * One node's way through a run. Transitions are tried in order, and the first whose guard holds is taken.
 * No state has an entry action: restoring would not replay it, so `nodeWork` derives the work from the state.
 */
export const nodeMachine = setup({
  types: { context: {} as NodeContext, events: {} as NodeInput, input: {} as NodeContext },
  guards: nodeGuards,
  actions: {
    update: assign((args: NodeArgs, name: UpdateName) => nodeUpdates[name](args)),
    // Never run: `transition` hands it back as data.
    report: (_args, _reason: NodeReport) => undefined,
  },
}).createMachine({
  id: 'node',
  initial: 'Holding',
  context: ({ input }) => input,
  states: {
    Holding: {
      on: {
        OBSERVED: [
          ...untriggered,
          ifAlreadyReloaded,
          ifUnfit,
          { guard: 'hopelessDrain', target: 'Releasing', actions: update('failRefusedDrain') },
          { guard: 'heldWithHook', target: 'BeforeHook', actions: update('startHook') },
          { guard: 'held', target: 'Cordoning', actions: update('startDrain') },
        ],
      },
    },
    BeforeHook: {
      on: {
        OBSERVED: [
          ...untriggered,
          { guard: 'hookDone', target: 'Cordoning', actions: update('startDrain') },
          ifHookFailed,
        ],
      },
    },
    Cordoning: {
      on: {
        OBSERVED: [
          ...untriggered,
          ifNoDrain,
          { guard: 'cordoned', target: 'Draining', actions: report('NodeCordoned') },
          ifDrainTimedOut,
        ],
      },
    },
    Draining: {
      on: {
        OBSERVED: [
          ...untriggered,
          ifNoDrain,
          { guard: 'uncordoned', target: 'Cordoning' },
          { guard: 'empty', target: 'Detaching', actions: update('startDetach') },
          { guard: 'drainRefused', target: 'Releasing', actions: update('failRefusedDrain') },
          ifNewlyBlocked,
          ifDrainTimedOut,
        ],
      },
    },
    Detaching: {
      on: {
        OBSERVED: [
          ...untriggered,
          ifNoDrain,
          ifUndrained,
          { guard: 'detachedOrOverdue', target: 'Preparing', actions: [update('endDetach'), report('NodeDrained')] },
        ],
      },
    },
    Preparing: {
      on: {
        OBSERVED: [
          ...untriggered,
          ifAlreadyReloaded,
          ifUnfit,
          ifUndrained,
          { guard: 'mayTrigger', target: 'Triggering', actions: update('recordIntent') },
          { guard: 'awaitsClearance' },
          { guard: 'waitChanged', actions: update('toggleWait') },
          ifNewlyBlocked,
          { guard: 'waitedTooLong', target: 'Releasing', actions: update('failObstructed') },
        ],
      },
    },
    Triggering: {
      on: {
        OBSERVED: [
          ifRemoved,
          { guard: 'accepted', target: 'Reloading', actions: [update('recordResult'), report('ReloadTriggered')] },
          { guard: 'rejected', target: 'Releasing', actions: [update('dropIntent'), update('failRefusedTrigger')] },
          { guard: 'deferred', target: 'Preparing', actions: update('dropIntent') },
          ifReloadTimedOut,
        ],
      },
    },
    Reloading: {
      on: {
        OBSERVED: [
          ifRemoved,
          { guard: 'newResult', actions: update('recordResult') },
          { guard: 'reloaded', target: 'Settling' },
          { guard: 'reloadFailed', target: 'Releasing', actions: update('failReload') },
          { guard: 'newlySuspect', actions: update('toggleWait') },
          { guard: 'suspectTooLong', target: 'Releasing', actions: update('failSuspect') },
          ifReloadTimedOut,
        ],
      },
    },
    Settling: {
      on: {
        OBSERVED: [
          ifRemoved,
          { guard: 'healthChanged', actions: update('recordHealth') },
          { guard: 'settledWithHook', target: 'AfterHook', actions: update('startHook') },
          { guard: 'settled', target: 'Releasing', actions: update('complete') },
          { guard: 'unhealthyTooLong', target: 'Releasing', actions: update('failUnhealthy') },
        ],
      },
    },
    AfterHook: {
      on: {
        OBSERVED: [
          ifRemoved,
          { guard: 'hookDoneAndHealthy', target: 'Releasing', actions: update('complete') },
          { guard: 'hookDoneButUnhealthy', target: 'Releasing', actions: update('failUnhealthy') },
          ifHookFailed,
        ],
      },
    },
    Releasing: {
      on: {
        OBSERVED: [
          { guard: 'releasedCompleted', target: 'Completed' },
          { guard: 'releasedFailed', target: 'Failed' },
          { guard: 'released', target: 'Requeued' },
        ],
      },
    },
    Completed: { type: 'final' },
    Failed: { type: 'final' },
    Skipped: { type: 'final' },
    Requeued: { type: 'final' },
  },
});
