import { expect, test } from '@jest/globals';
import { putOff } from '../../../../src/controllers/nodereload/rewording.ts';
import { Model, nodeList } from '../../machines/model.ts';

const { status } = new Model({ nodes: nodeList('a') }, [{ name: 'a' }]).settle();
const withNode = (change) => ({ ...status, activeNodes: [{ ...status.activeNodes[0], ...change }] });

test('new words are written a moment after the first, however often they change', () => {
  const memory = {};
  const dueAt = [0, 100, 250].map((now) => putOff(status, withNode({ message: `at ${now}` }), memory, now));
  expect(dueAt).toEqual([250, 250, undefined]);
  expect(putOff(status, withNode({ message: 'later' }), memory, 1000)).toBe(1250);
});

test.each([
  ['a step', withNode({ step: 'Settling' })],
  ['a baseline', withNode({ baseline: { bootID: 'other' } })],
  ['the answer to an edit', { ...status, observedGeneration: 2 }],
  ['a condition', { ...status, conditions: [] }],
])('%s is never put off', (_, after) => {
  expect(putOff(status, after, { rewordAt: 250 }, 100)).toBeUndefined();
});

test('with no active node, nothing is put off', () => {
  const atRest = { ...status, activeNodes: [] };
  expect(putOff(atRest, { ...atRest, message: 'other' }, {}, 0)).toBeUndefined();
});
