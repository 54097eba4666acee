import { expect, test } from '@jest/globals';
import { jsonEqual } from '../../../src/util/json.ts';

test('the order of keys, and keys without a value, make no difference', () => {
  expect(jsonEqual({ a: [1, { b: 2 }], c: undefined, d: 3 }, { d: 3, a: [1, { b: 2, e: undefined }] })).toBe(true);
});

test.each(['pool', 'constructor', 'toString', 'valueOf'])('a label named %s is compared like any other', (key) => {
  expect([jsonEqual({}, { [key]: 'a' }), jsonEqual({ [key]: 'a' }, {})]).toEqual([false, false]);
  expect([jsonEqual({}, { [key]: undefined }), jsonEqual({ [key]: undefined }, {})]).toEqual([true, true]);
});
