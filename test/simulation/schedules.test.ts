import { describe, expect, test } from '@jest/globals';
import { ACTIONS } from '../../src/api/nodereload/traits.ts';
import { explain, play } from './play.ts';
import type { Schedule } from './schedule.ts';
import { describeFailure, search } from './search.ts';

describe('generated schedules', () => {
  test('break no promise', async () => {
    const { tally, failure } = await search(40, 1);
    expect(failure && describeFailure(failure)).toBeUndefined();
    expect(tally.crashes).toBeGreaterThan(0);
    expect(tally.reloads).toBeGreaterThan(tally.schedules / 2);
  }, 600_000);
});

describe.each(ACTIONS)('a run of %s', (action) => {
  const calm: Schedule = {
    seed: 1,
    nodes: [{}, { conduct: action === 'Reboot' ? 'forgets' : 'sound' }],
    workloads: { db: 2, web: 0, mayDisrupt: 1 },
    runs: [{ action, nodes: [1] }],
    incidents: [],
    audit: true,
  };

  test('goes the same way each time', async () => {
    expect(await explain(calm)).toEqual(await explain(calm));
  });

  test.each(['crashBefore', 'crashAfter', 'lostReply'] as const)(
    'succeeds with one reload, whichever write meets %s',
    async (type) => {
      const trace = await explain(calm);
      const writes = trace.flatMap((line) => /request (\d+): (?!GET)(?!.*dry run)/.exec(line)?.[1] ?? []).map(Number);
      expect(writes.length).toBeGreaterThan(5);
      for (const at of writes) {
        const { phases, reloads } = await play({ ...calm, incidents: [{ at, what: { type, on: 'write' } }] });
        expect({ at, phases, reloads }).toEqual({ at, phases: ['Succeeded'], reloads: 1 });
      }
    },
  );
});
