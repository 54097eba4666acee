import { setup } from 'xstate';

/** The run machine's one event: how the run stands once its nodes have moved. */
export interface Situation {
  type: 'OBSERVED';
  /** No retry can make a plan. */
  unplannable: boolean;
  /** The plan is stored, and the finalizer is on the run. */
  ready: boolean;
  /** Cancelled, or being deleted. */
  stopped: boolean;
  tooManyFailures: boolean;
  paused: boolean;
  /** `untriggered`: some node in flight could still be given back. */
  flight: 'none' | 'untriggered' | 'triggered';
  /** `undecided`: a look-up will tell whether the next node may start. `done`: no node and no soak is left. */
  queue: 'moving' | 'undecided' | 'blocked' | 'done';
  anyFailed: boolean;
  /** The user has just retried or skipped a node. */
  revived: boolean;
}

type Guard = (args: { event: Situation }) => boolean;

const guards = {
  windingDown: ({ event }) => (event.stopped || event.tooManyFailures) && event.flight !== 'none',
  stopped: ({ event }) => event.stopped,
  unplannable: ({ event }) => event.unplannable,
  notReady: ({ event }) => !event.ready,
  failed: ({ event }) => event.tooManyFailures || (event.queue === 'done' && event.anyFailed),
  succeeded: ({ event }) => event.queue === 'done',
  paused: ({ event }) => event.paused && event.flight !== 'untriggered',
  blocked: ({ event }) => event.queue === 'blocked' && event.flight === 'none',
  undecided: ({ event }) => event.queue === 'undecided' && event.flight === 'none',
  atRest: ({ event }) => !event.revived || event.stopped,
} satisfies Record<string, Guard>;

const ifStopped = { guard: 'stopped', target: 'Cancelled' } as const;
const ifWindingDown = { guard: 'windingDown', target: 'Stopping' } as const;
const byOutlook = [
  { guard: 'failed', target: 'Failed' },
  { guard: 'succeeded', target: 'Succeeded' },
  { guard: 'paused', target: 'Paused' },
  { guard: 'blocked', target: 'Waiting' },
] as const;
const live = [ifWindingDown, ifStopped, ...byOutlook] as const;
const otherwiseRun = { target: 'Running' } as const;
/** Staying put keeps a look-up from showing as a change of phase, with an event each time. */
const stayIfUndecided = { guard: 'undecided' } as const;

/** The phase of a run. Transitions are tried in order, and the first whose guard holds is taken. */
export const runMachine = setup({ types: { events: {} as Situation }, guards }).createMachine({
  id: 'run',
  initial: 'Pending',
  states: {
    Pending: {
      on: {
        OBSERVED: [
          ifStopped,
          { guard: 'unplannable', target: 'Failed' },
          { guard: 'notReady' },
          ifWindingDown,
          ...byOutlook,
          stayIfUndecided,
          otherwiseRun,
        ],
      },
    },
    Running: { on: { OBSERVED: live } },
    Waiting: { on: { OBSERVED: [...live, stayIfUndecided, otherwiseRun] } },
    Paused: { on: { OBSERVED: [...live, otherwiseRun] } },
    Stopping: { on: { OBSERVED: [...live, otherwiseRun] } },
    // Not final: a retry or a skip resumes it.
    Failed: { on: { OBSERVED: [{ guard: 'atRest' }, ifWindingDown, ...byOutlook, otherwiseRun] } },
    Succeeded: { type: 'final' },
    Cancelled: { type: 'final' },
  },
});
