import { expect, test } from '@jest/globals';
import { capOf, freezeState } from '../../../../src/machines/policy/limits.ts';
import { readPolicyRules } from '../../../../src/model/policy.ts';

const short = { reason: 'short', from: 10, until: 30 };
const long = { reason: 'long', from: 20, until: 50 };

test.each([
  [9, undefined, 10],
  [10, short, 20],
  [20, long, 30],
  [49, long, 50],
  [50, undefined, undefined],
])('at %d the freeze that ends last holds, and the next change is known', (now, freeze, changesAt) => {
  expect(freezeState([short, long], now)).toEqual({ freeze, changesAt });
});

test('a freeze without times always holds', () => {
  expect(freezeState([short, { reason: 'incident' }], 15).freeze).toEqual({ reason: 'incident' });
});

test('times are read with their offsets, and reasons as one printable line', () => {
  const freezes = [{ reason: 'a\u001b[2J\nb', until: '2030-01-01T02:00:00+02:00' }];
  expect(readPolicyRules('p', { freezes }).freezes).toEqual([{ reason: 'a [2J | b', until: Date.UTC(2030, 0) }]);
});

test.each([
  ['10%', 29, 2],
  ['10%', 3, 1],
  [4, 100, 4],
  [undefined, 100, undefined],
])('a cap of %s over %d Nodes is %s', (maxUnavailable, selected, cap) => {
  expect(capOf(readPolicyRules('p', { maxUnavailable }), selected)).toBe(cap);
});
