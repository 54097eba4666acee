import { describe, expect, test } from '@jest/globals';
import { KubeError } from '../../../../src/kube/client/errors.ts';
import { Bench, day, runOf, RUNS, SCHEDULES } from './bench.ts';

const reasons = (bench) => bench.events.map(({ reason }) => reason);

test('each night has one run, from the template as it is then', async () => {
  const bench = new Bench();
  await bench.until(day(1, '21:59'));
  expect(bench.status).toMatchObject({ phase: 'Idle', reason: 'NoRunYet', nextScheduleTime: day(1, '22:00') });
  expect(bench.created).toEqual([]);

  await bench.until(day(1, '22:00'));
  expect(bench.status).toMatchObject({ phase: 'Active', activeRun: runOf(1), lastScheduleTime: day(1, '22:00') });
  await bench.edit({ template: { metadata: { labels: { team: 'ops' } }, spec: { maxUnavailable: 3 } } });
  await bench.report(runOf(1));
  await bench.until(day(2, '23:00'));

  expect([...bench.objects[RUNS].values()]).toMatchObject([
    { metadata: { name: runOf(1), finalizers: [] }, spec: { maxUnavailable: 1 } },
    { metadata: { name: runOf(2), labels: { team: 'ops' } }, spec: { maxUnavailable: 3 } },
  ]);
  expect(bench.status.lastSuccessfulTime).toBe('2030-01-01T22:00:01Z');
  expect(reasons(bench)).toEqual(['RunCreated', 'LastRunSucceeded', 'RunCreated']);
});

test('a run that is deleted is not created again', async () => {
  const bench = new Bench();
  await bench.until(day(1, '22:01'));
  bench.delete(RUNS, runOf(1));
  bench.crash();
  bench.start();
  await bench.until(day(2, '12:00'));

  expect([bench.created, bench.runs]).toEqual([[runOf(1)], []]);
});

describe('a controller that was down', () => {
  async function downUntil(time, fields?) {
    const bench = new Bench(fields);
    await bench.until(day(1, '21:00'));
    bench.crash();
    await bench.until(time);
    bench.start();
    await bench.clock.advance(1000);
    return bench;
  }

  test('makes up the latest tick only', async () => {
    expect((await downUntil(day(3, '23:00'), { startingDeadline: '100h' })).created).toEqual([runOf(3)]);
  });

  test('drops a tick that is past its deadline, and says so until a later run has ended', async () => {
    const bench = await downUntil(day(1, '23:01'));
    expect(bench.created).toEqual([]);
    expect(bench.status).toMatchObject({ phase: 'Idle', reason: 'TickMissed', lastMissed: { time: day(1, '22:00') } });
    expect(bench.events).toMatchObject([{ type: 'Warning', reason: 'TickMissed' }]);
    expect(await bench.gauge('schedules_ineffective')).toBe(1);

    await bench.until(day(2, '22:01'));
    await bench.report(runOf(2));
    expect(await bench.gauge('schedules_ineffective')).toBe(0);
  });
});

// At a tick the controller reads the schedule, creates the run, writes status and removes the finalizer.
describe.each([1, 2, 3, 4])('at request %d of a tick', (number) => {
  function atRequest(mishap) {
    const bench = new Bench();
    let seen = 0;
    bench.intercept = (_, serve) =>
      bench.clock.time >= Date.parse(day(1, '22:00')) && ++seen === number ? mishap(bench, serve) : serve();
    return bench;
  }
  const fail = () => {
    throw new KubeError(0, 'no reply');
  };

  test.each([
    ['before', (bench) => bench.crash()],
    ['after', (bench, serve) => [serve(), bench.crash()]],
  ])('a crash %s it, and the deletion of any run, leave one run for the tick', async (_, mishap) => {
    const bench = atRequest(mishap);
    await bench.until(day(1, '22:10'));
    expect(bench.process).toBeUndefined();
    const deleted = bench.delete(RUNS, runOf(1));
    bench.start();
    await bench.until(day(1, '23:30'));

    expect(bench.created).toEqual([runOf(1)]);
    expect(bench.runs).toEqual(deleted ? [] : [runOf(1)]);
    expect(bench.status.lastScheduleTime).toBe(day(1, '22:00'));
  });

  test.each([
    ['request', fail],
    ['reply', (bench, serve) => [serve(), bench.delete(RUNS, runOf(1)), fail()]],
  ])('a lost %s leaves one run for the tick', async (_, mishap) => {
    const bench = atRequest(mishap);
    await bench.until(day(1, '23:30'));

    expect(bench.created).toEqual([runOf(1)]);
    expect([...bench.objects[RUNS].values()].flatMap(({ metadata }) => metadata.finalizers)).toEqual([]);
    expect(bench.status.lastScheduleTime).toBe(day(1, '22:00'));
  });
});

test('a run whose schedule goes before it is recorded can still be deleted', async () => {
  const bench = new Bench();
  bench.intercept = ({ method }, serve) => [serve(), method === 'POST' && bench.crash()][0];
  await bench.until(day(1, '22:01'));
  bench.delete(SCHEDULES, 'nightly');
  bench.delete(RUNS, runOf(1));
  expect(bench.runs).toEqual([runOf(1)]);

  bench.start();
  await bench.until(day(1, '22:02'));
  expect(bench.runs).toEqual([]);
});

test('a schedule that is created again, with its status, makes up no earlier tick', async () => {
  const bench = new Bench();
  await bench.until(day(1, '21:00'));
  const { spec, status } = bench.delete(SCHEDULES, 'nightly');
  await bench.until(day(1, '22:05'));
  bench.create(SCHEDULES, { metadata: { name: 'nightly' }, spec, status });
  await bench.until(day(2, '22:05'));

  expect(bench.created).toEqual([runOf(2)]);
});

test.each([
  ['line', { schedule: '30 11 * * *' }],
  ['time zone', { timeZone: 'Australia/Adelaide' }],
])('an edit of the %s makes up no tick of the past hour', async (_, edit) => {
  const bench = new Bench();
  await bench.until(day(2, '22:01'));
  await bench.report(runOf(1));
  await bench.report(runOf(2));
  await bench.until(day(3, '12:00'));
  await bench.edit(edit);
  await bench.until(day(3, '23:00'));

  expect(bench.created).toEqual([runOf(1), runOf(2)]);
  expect(bench.status.nextScheduleTime).toBe(day(4, '11:30'));
});

test('a suspended schedule creates nothing and misses nothing', async () => {
  const bench = new Bench({ suspend: true });
  await bench.until(day(3, '12:00'));
  expect(bench.status).toMatchObject({ phase: 'Suspended' });
  expect(bench.status).not.toHaveProperty('nextScheduleTime');

  await bench.edit({ suspend: false });
  await bench.until(day(3, '22:00'));
  expect(bench.created).toEqual([runOf(3)]);
  expect(reasons(bench)).toEqual(['Suspended', 'Resumed', 'RunCreated']);
});

test('a suspension counts although the watch has not brought it', async () => {
  const bench = new Bench();
  await bench.until(day(1, '21:59'));
  bench.silent = true;
  await bench.edit({ suspend: true });
  await bench.until(day(1, '22:05'));

  expect([bench.created, bench.status.phase]).toEqual([[], 'Suspended']);
});

test('nothing is created from stale caches, and a schedule that is overdue for that is counted', async () => {
  const bench = new Bench();
  await bench.until(day(1, '21:00'));
  bench.process.controller.setCachesStale({ class: 'API', reason: 'RequestFailed', message: 'down' });
  await bench.until(day(1, '22:30'));
  expect([bench.created, await bench.gauge('schedules_ineffective')]).toEqual([[], 1]);

  bench.process.controller.setCachesStale(undefined);
  await bench.until(day(1, '22:31'));
  expect([bench.created, await bench.gauge('schedules_ineffective')]).toEqual([[runOf(1)], 0]);
});

test('a run that the API server refuses blocks it, and the cause outlasts the tick', async () => {
  const bench = new Bench();
  bench.intercept = ({ method }, serve) => {
    if (method === 'POST') throw new KubeError(403, 'exceeded quota');
    return serve();
  };
  const message = expect.stringContaining('exceeded quota');
  await bench.until(day(1, '22:01'));
  expect(bench.status).toMatchObject({ phase: 'Blocked', reason: 'CreateFailed', message });

  await bench.until(day(1, '23:01'));
  expect(bench.status).toMatchObject({ phase: 'Idle', reason: 'TickMissed', message });
});

test("another's run with a tick's name is reported, and never adopted or pruned", async () => {
  const bench = new Bench({ historyLimit: 0 });
  bench.create(RUNS, {
    metadata: { name: runOf(1) },
    spec: bench.objects[SCHEDULES].get('nightly').spec.template.spec,
  });
  await bench.report(runOf(1));
  await bench.until(day(1, '22:10'));
  expect(bench.status).toMatchObject({ phase: 'Blocked', reason: 'ForeignRun' });
  expect([bench.runs, bench.status.lastScheduleTime, bench.status.lastRun]).toEqual([[runOf(1)], undefined, undefined]);

  bench.delete(RUNS, runOf(1));
  await bench.until(day(1, '22:11'));
  expect(bench.created).toEqual([runOf(1)]);
});
