import { expect, test } from '@jest/globals';
import { transition } from 'xstate';
import { getAdjacencyMap } from 'xstate/graph';
import { specSchema } from '../../../src/api/nodereload/spec.ts';
import { PHASES } from '../../../src/api/nodereload/status.ts';
import { STEPS } from '../../../src/api/nodereload/steps.ts';
import { nodeMachine } from '../../../src/machines/node/machine.ts';
import { runMachine } from '../../../src/machines/run/machine.ts';
import { settingsOf } from '../../../src/model/settings.ts';

/** Every combination of the given values. */
function combinations(fields) {
  return Object.entries(fields).reduce(
    (all, [key, values]) => all.flatMap((partial) => values.map((value) => ({ ...partial, [key]: value }))),
    [{}],
  );
}

function declaredTransitions(machine) {
  return Object.values(machine.states).flatMap(({ key, transitions }) =>
    [...transitions.values()].flat().map(({ guard }) => `${key}: ${guard ?? 'otherwise'}`),
  );
}

/** Walks the machine from its initial state. Each edge is named by the guard that let it through. */
function walk(machine, options) {
  let passed;
  const guards = Object.entries(machine.implementations.guards).map(([name, guard]) => [
    name,
    (args) => {
      const holds = guard(args);
      if (holds) passed = name;
      return holds;
    },
  ]);
  const watched = machine.provide({ guards: Object.fromEntries(guards) });
  return Object.values(getAdjacencyMap(watched, options)).flatMap(({ state }) =>
    options.events.flatMap((event) => {
      if (state.status === 'done' || options.skip?.(state, event)) return [];
      passed = undefined;
      const [next] = transition(watched, state, event);
      const guard = passed ?? (next.value === state.value ? undefined : 'otherwise');
      return guard ? { name: `${state.value}: ${guard}`, from: state, to: next, event } : [];
    }),
  );
}

const yesNo = [true, false];
const runEdges = walk(runMachine, {
  events: combinations({
    type: ['STEER', 'SETTLE'],
    plan: ['none', 'impossible', 'stored', 'ready'],
    stopped: yesNo,
    tooManyFailures: yesNo,
    paused: yesNo,
    suspended: yesNo,
    active: ['none', 'untriggered', 'triggered'],
    queue: ['moving', 'undecided', 'blocked', 'done'],
    anyFailed: yesNo,
    revived: yesNo,
  }).filter(({ active, queue, plan }) => active === 'none' || (queue !== 'done' && plan === 'ready')),
  // As in `drive`, a run settles only in a state that steering has left it in.
  skip: (state, event) =>
    event.type === 'SETTLE' && transition(runMachine, state, { ...event, type: 'STEER' })[0].value !== state.value,
});

const PERIODS = [0, 1e9];
const cordoned = { ours: true, cordoned: true, cordonedByUs: true, quarantined: true };
const empty = { remaining: [], volumes: [] };
const FACTS = [
  {},
  { target: undefined },
  { target: { unhealthyReason: 'is not Ready' } },
  { hold: { ours: false } },
  { hold: { ...cordoned, cordoned: false } },
  { drain: undefined },
  { drain: { ...empty, remaining: [{ name: 'pod' }] } },
  { drain: { ...empty, remaining: [{ name: 'pod' }], refusal: 'no' } },
  { drain: { ...empty, remaining: [{ name: 'pod' }], blocked: 'by a budget' } },
  { unfit: { reason: 'ReloadFailed', message: 'no' } },
  { hook: { state: 'done' } },
  { hook: { state: 'done' }, target: { unhealthyReason: 'is not Ready' } },
  { obstacle: { message: 'a budget', eviction: true } },
  { refusal: { cause: 'Busy' } },
  { refusal: { cause: 'Invalid' }, rejection: { reason: 'ReloadFailed', message: 'no' } },
  { progress: { state: 'running', message: 'running' }, suspicion: 'exit code 1' },
  { progress: { state: 'running', message: 'running' } },
  { progress: { state: 'running', message: 'running' }, result: { operation: 'new' } },
  { progress: { state: 'done' } },
  { progress: { state: 'failed', message: 'no' } },
];
const hook = { command: ['true'] };
const nodeEvents = combinations({
  now: PERIODS,
  facts: FACTS,
  verb: [undefined, 'withdraw', 'trigger'],
  hooks: [undefined, { before: hook, after: hook }],
}).map(({ now, facts, verb, hooks }) => {
  const spec = specSchema.parse({ action: 'Reboot', hooks });
  const usual = {
    target: {},
    hold: cordoned,
    drain: empty,
    progress: { state: 'absent' },
    hook: { state: 'absent' },
    baseline: {},
  };
  return {
    type: 'OBSERVED',
    now,
    withdraw: verb === 'withdraw',
    cleared: verb === 'trigger',
    spec,
    settings: settingsOf(spec),
    facts: { ...usual, ...facts },
  };
});
/** Both a first start and a retry, which brings a baseline along. */
const nodeEdges = [undefined, {}].flatMap((baseline) =>
  walk(nodeMachine, {
    input: { nodeID: 'a', attempt: 1, startedAt: new Date(0).toISOString(), baseline },
    events: nodeEvents,
    // What the guards can tell apart; the rest of the context would only multiply the states.
    serializeState: ({ value, context }) =>
      JSON.stringify([
        value,
        context.outcome,
        context.drainBlocked,
        context.waitingSince,
        context.healthySince,
        Boolean(context.triggeredAt),
        Boolean(context.baseline),
      ]),
  }),
);

test.each([
  ['run', runMachine, runEdges, [...PHASES, 'Planning', 'Suspended', 'Pausing']],
  ['node', nodeMachine, nodeEdges, [...STEPS, 'Completed', 'Failed', 'Skipped', 'Requeued']],
])('the walk of the %s machine reaches every state and takes every transition', (_name, machine, edges, states) => {
  expect(new Set(edges.flatMap(({ from, to }) => [from.value, to.value]))).toEqual(new Set(states));
  expect(new Set(edges.map(({ name }) => name))).toEqual(new Set(declaredTransitions(machine)));
});

function namesOf(edges) {
  return [...new Set(edges.map(({ name }) => name))].toSorted((a, b) => a.localeCompare(b));
}

test('a run never ends with an active node, and succeeds only with nothing failed or left', () => {
  const ends = runEdges.filter(
    ({ from, to }) => from.value !== to.value && ['Succeeded', 'Failed', 'Cancelled'].includes(to.value),
  );
  expect(namesOf(ends.filter(({ event }) => event.active !== 'none'))).toEqual([]);
  const successes = ends.filter(({ to }) => to.value === 'Succeeded');
  expect(namesOf(successes.filter(({ event }) => event.anyFailed || event.stopped || event.queue !== 'done'))).toEqual(
    [],
  );
});

test('a Failed run moves only when the user has retried or skipped, and has not cancelled', () => {
  const moves = runEdges.filter(({ from, to }) => from.value === 'Failed' && to.value !== 'Failed');
  expect(moves.length).toBeGreaterThan(0);
  expect(namesOf(moves.filter(({ event }) => !event.revived || event.stopped))).toEqual([]);
});

test('a node is triggered only from Preparing, wanted, cordoned and empty', () => {
  const triggers = nodeEdges.filter(({ from, to }) => to.value === 'Triggering' && from.value !== 'Triggering');
  expect(namesOf(triggers)).toEqual(['Preparing: mayTrigger']);
  const unsafe = ({ withdraw, cleared, facts: { drain, hold } }) =>
    withdraw || !cleared || (drain && (drain.remaining.length > 0 || !hold.cordoned));
  expect(triggers.filter(({ event }) => unsafe(event)).length).toBe(0);
});

test('only a definite refusal takes a trigger back, and a triggered node is never queued again', () => {
  const triggered = nodeEdges.filter(({ from }) => from.context.triggeredAt);
  expect(namesOf(triggered.filter(({ to }) => !to.context.triggeredAt))).toEqual([
    'Triggering: deferred',
    'Triggering: rejected',
  ]);
  expect(namesOf(triggered.filter(({ to }) => to.context.outcome === 'Requeued'))).toEqual([]);
});

test('a triggered node that we cordoned stays held when it fails', () => {
  const failures = nodeEdges.filter(({ from, to }) => !from.context.outcome && to.context.outcome === 'Failed');
  const mustStay = failures.filter(({ to, event }) => to.context.triggeredAt && event.facts.hold.cordonedByUs);
  expect(mustStay.length).toBeGreaterThan(0);
  expect(namesOf(mustStay.filter(({ to }) => !to.context.held))).toEqual([]);
  expect(namesOf(failures.filter(({ to }) => !to.context.triggeredAt && to.context.held))).toEqual([]);
});
