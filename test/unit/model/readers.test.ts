import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { formatDuration, parseDuration } from '../../../src/api/duration.ts';
import { matches, selectorQuery } from '../../../src/api/selector.ts';
import { clip, storedBytes } from '../../../src/api/text.ts';
import { advance, stall } from '../../../src/machines/run/advance.ts';
import { readRun } from '../../../src/model/run.ts';
import { Model, nodeList } from '../machines/model.ts';

test.each([
  ['0', 0],
  ['90s', 90_000],
  ['1h30m', 5_400_000],
  ['1.5h', 5_400_000],
  ['250ms', 250],
  ['2000µs', 2],
  ['ten minutes', undefined],
  ['10', undefined],
  ['1d', undefined],
  ['-5m', undefined],
  ['5m\n', undefined],
  ['8761h', undefined],
])('the duration %j is %s ms', (text, ms) => {
  expect(parseDuration(text)).toBe(ms);
});

test('any text is no duration, or one that a date can bear', () => {
  const nearMiss = fc.string({ unit: fc.constantFrom(...'0199.hmsnuµ- e'.split('')) });
  fc.assert(
    fc.property(fc.oneof(nearMiss, fc.string()), (text) => {
      const ms = parseDuration(text) ?? 0;
      expect(Number.isInteger(ms) && ms >= 0 && ms <= 8760 * 3_600_000).toBe(true);
    }),
    { numRuns: 2000 },
  );
});

test('a formatted duration reads back as it was', () => {
  fc.assert(
    fc.property(fc.nat(8760 * 3600), (seconds) => {
      expect(parseDuration(formatDuration(seconds * 1000))).toBe(seconds * 1000);
    }),
  );
});

test('clipped text is one printable line within its bytes, and clipping it again changes nothing', () => {
  fc.assert(
    fc.property(
      fc.string({
        unit: fc.oneof(fc.string({ unit: 'binary', maxLength: 1 }), fc.constantFrom('\n', '\u001b', '<', ' ')),
      }),
      fc.nat(40),
      (text, bytes) => {
        const line = clip(text, bytes);
        expect(storedBytes(line)).toBeLessThanOrEqual(bytes);
        expect(line).not.toMatch(/\p{Cc}/u);
        expect(clip(line, bytes)).toBe(line);
      },
    ),
    { numRuns: 1000 },
  );
});

test.each([
  [{ key: 'a', operator: 'In', values: ['1', '2'] }, 'a in (1,2)', [true, false, false]],
  [{ key: 'a', operator: 'NotIn', values: ['1'] }, 'a!=1', [false, true, true]],
  [{ key: 'a', operator: 'Exists' }, 'a', [true, true, false]],
  [{ key: 'constructor', operator: 'DoesNotExist' }, '!constructor', [true, true, true]],
])('the requirement %j', (requirement, query, verdicts) => {
  const selector = { matchExpressions: [requirement] };
  expect(selectorQuery(selector)).toBe(query);
  expect([{ a: '1' }, { a: '3' }, {}].map((labels) => matches(selector, labels))).toEqual(verdicts);
});

/** The path of every value in a piece of JSON. */
function pathsIn(value, path = []) {
  const children = typeof value === 'object' && value !== null ? Object.entries(value) : [];
  return [path, ...children.flatMap(([key, child]) => pathsIn(child, [...path, key]))];
}

test('a damaged status either stalls its run, for good and with no effect, or is one that the machines can take on', () => {
  const machines = ['a', 'b', 'c', 'd'].map((name) => ({ name }));
  const model = new Model({ nodes: nodeList('a', 'b', 'c', 'd', 'typo'), maxUnavailable: 2 }, machines).settle();
  model.boot();
  model.settle();
  const sound = JSON.stringify(model.status);
  const values = fc.oneof(
    fc.constant(undefined),
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom('a', 'c', 'Releasing', 'Draining', 'Settling', 'Succeeded', 'Pending', 0, -1),
  );
  const damages = fc.array(fc.tuple(fc.constantFrom(...pathsIn(JSON.parse(sound)).slice(1)), values), {
    minLength: 1,
    maxLength: 3,
  });
  const metadata = { name: 'run', namespace: 'ns', uid: 'uid', resourceVersion: '1' };
  const read = (status) => readRun({ metadata, spec: model.spec, status: JSON.parse(JSON.stringify(status)) });

  fc.assert(
    fc.property(damages, (changes) => {
      const status = JSON.parse(sound);
      for (const [path, value] of changes) {
        const parent = path.slice(0, -1).reduce((object, key) => object?.[key], status);
        if (typeof parent === 'object' && parent !== null) parent[path.at(-1)] = value;
      }
      const run = read(status);
      const decision = run.defect ? stall(run, 0) : advance(run, model.world(run));
      const again = read(decision.status);
      expect(run.defect ? decision.effects : again.defect).toEqual(run.defect ? [] : undefined);
      // A notice that changed at each reconcile would be written for ever.
      const notice = again.defect && stall(again, 0).status;
      expect(notice && stall(read(notice), 1e6).status).toEqual(notice);
    }),
    { numRuns: 2000, seed: 1 },
  );
});
