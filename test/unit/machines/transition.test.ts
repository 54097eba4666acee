import { expect, test } from '@jest/globals';
import { assign, setup, transition as original } from 'xstate';
import { transition } from '../../../src/machines/transition.ts';

function report(): never {
  throw new Error('a transition only lists its actions');
}

const machine = setup({
  types: { context: { turns: 0 }, events: { type: 'TURN' as const } },
  actions: { report: (_args, _reason: string) => report() },
}).createMachine({
  context: { turns: 0 },
  initial: 'Open',
  states: {
    Open: { on: { TURN: { target: 'Shut', actions: { type: 'report', params: 'turned' } } } },
    Shut: {
      entry: [assign({ turns: ({ context }) => context.turns + 1 }), { type: 'report', params: 'shut' }],
      on: { TURN: [{ guard: ({ context }) => context.turns > 1, target: 'Worn' }] },
    },
    Worn: { type: 'final' },
  },
});

test.each([
  ['Open', 0, { value: 'Shut', turns: 1, status: 'active', reports: ['turned', 'shut'] }],
  ['Shut', 1, { value: 'Shut', turns: 1, status: 'active', reports: [] }],
  ['Shut', 2, { value: 'Worn', turns: 2, status: 'done', reports: [] }],
])("a transition from %s after %i turns goes as xstate's does", (from, turns, expected) => {
  const before = machine.resolveState({ value: from, context: { turns } });
  for (const [{ value, context, status }, actions] of [
    transition(machine, before, { type: 'TURN' }),
    original(machine, before, { type: 'TURN' }),
  ])
    expect({ value, ...context, status, reports: actions.map(({ params }) => params) }).toEqual(expected);
});
