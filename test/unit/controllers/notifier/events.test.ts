import { execFileSync } from 'node:child_process';
import { describe, expect, test } from '@jest/globals';
import { runNews } from '../../../../src/machines/notifier/run-news.ts';
import { EVENTS } from '../../../../src/model/notifications.ts';
import { at, completed, draining, failed, pending, runOf } from '../../cli/support.ts';
import { Bench, receiver } from './support.ts';

const planned = { pendingNodes: [pending('a'), pending('b')] };
const aFailed = { phase: 'Failed', finishedAt: at(5), failedNodes: [failed('a')], pendingNodes: [pending('b')] };
const done = { phase: 'Succeeded', finishedAt: at(9), completedNodes: [completed('a', 1, 4), completed('b', 4, 9)] };
const stalledBy = (reason, since = 0) => ({
  ...planned,
  conditions: [{ type: 'Stalled', status: 'True', reason, message: 'Fix it.', lastTransitionTime: at(since) }],
});

async function heardAfter(statuses, options?, receivers?) {
  const bench = await new Bench(receivers).start();
  for (const status of statuses) bench.put(status, options);
  await bench.pass(5);
  return bench.heard();
}

describe('a receiver hears', () => {
  test('of each node once, in order, if it asks', async () => {
    const statuses = [
      undefined,
      planned,
      { activeNodes: [draining('a', 1)], pendingNodes: [pending('b')] },
      { activeNodes: [draining('a', 1, { message: 'waits' })], pendingNodes: [pending('b')] },
      { completedNodes: [completed('a', 1, 4)], activeNodes: [draining('b', 4)] },
      done,
      done,
    ];
    expect(await heardAfter(statuses)).toEqual(['Started', 'Succeeded']);
    expect(await heardAfter(statuses, {}, [receiver('hook', 'cloudevents', { events: EVENTS })])).toEqual([
      'Started',
      'NodeStarted a',
      'NodeStarted b',
      'NodeCompleted a',
      'NodeCompleted b',
      'Succeeded',
    ]);
  });

  test('of a second failure after a retry, under another ID', async () => {
    const bench = await new Bench().start();
    for (const status of [aFailed, { ...aFailed, attempt: 2, finishedAt: at(8) }]) bench.put(status);
    await bench.pass(5);
    expect(bench.heard()).toEqual(['Started', 'NodeFailed a', 'Failed', 'NodeFailed a', 'Failed']);
    expect(new Set(bench.taken().map(({ body }) => body.id)).size).toBe(5);
  });

  test('of a run that fails before it has a plan', async () => {
    expect(await heardAfter([{ phase: 'Failed', reason: 'InvalidSpec', finishedAt: at(1) }])).toEqual(['Failed']);
  });

  test('nothing of a run with nothing to do, or one that is cancelled before its plan', async () => {
    const skippedNodes = [{ nodeID: 'a', reason: 'NodeRemoved' }];
    const nothing = { phase: 'Succeeded', reason: 'NothingToDo', finishedAt: at(1), skippedNodes };
    expect(await heardAfter([{ phase: 'Pending' }, { phase: 'Pending', skippedNodes }, nothing])).toEqual([]);
    expect(await heardAfter([{ phase: 'Pending' }, { phase: 'Cancelled', finishedAt: at(1) }])).toEqual([]);
    expect(await heardAfter([{ ...planned, phase: 'Cancelled', finishedAt: at(1) }])).toEqual(['Started', 'Cancelled']);
  });

  test('of a stall once, though its condition flaps', async () => {
    const statuses = [stalledBy('Refused'), planned, stalledBy('Refused', 3), stalledBy('PermissionDenied')];
    expect(await heardAfter(statuses)).toEqual(['Started', 'Stalled', 'Stalled']);
  });

  test.each([
    ['BudgetExhausted', undefined, ['Stalled']],
    ['Soaking', undefined, ['Stalled']],
    ['Soaking', at(0), []],
    ['OutsideWindow', undefined, []],
    ['Frozen', undefined, []],
  ])('after an hour of %s, with a soak since %s: %j', async (reason, soakStartedAt, events) => {
    const bench = await new Bench().start();
    const stages = [{ name: 'all', phase: 'Soaking', progress: '', soakStartedAt }];
    bench.put({ ...planned, phase: 'Waiting', reason, waitingSince: at(0), stages });
    for (const [minutes, expected] of [
      [58, []],
      [2, events],
      [600, events],
    ]) {
      bench.clock.time += minutes * 60_000;
      await bench.pass(30);
      expect(bench.heard()).toEqual(['Started', ...expected]);
    }
  });

  test('of a node that a rule has held up for an hour after its drained hook', async () => {
    const bench = await new Bench().start();
    const activeNodes = [draining('a', 0, { step: 'Preparing', committed: true })];
    bench.put({ phase: 'Running', activeNodes, pendingNodes: [pending('b')], waitingSince: at(0) });
    await bench.pass(30);
    expect(bench.heard()).toEqual(['Started']);
    bench.clock.time += 61 * 60_000;
    await bench.pass(30);
    expect(bench.heard()).toEqual(['Started', 'Stalled']);
  });

  test('of a schedule each time that it becomes blocked, and not again after a restart', async () => {
    const bench = await new Bench([receiver('hook'), receiver('chat', 'slack')]).start();
    const blocked = (since) => ({
      phase: 'Blocked',
      reason: 'NodeHarmed',
      message: 'a did not come back',
      conditions: stalledBy('NodeHarmed', since).conditions,
    });
    for (const status of [{ phase: 'Active' }, blocked(1), blocked(1)]) bench.putSchedule(status);
    await bench.pass(5);
    bench.crash();
    await bench.start();
    expect(bench.heard()).toEqual(['ScheduleBlocked']);
    expect(bench.taken()[0].body.data).toMatchObject({ namespace: 'ops', schedule: 'nightly', reason: 'NodeHarmed' });
    expect(bench.taken('chat')[0].body.text).toContain('NodeReloadSchedule `ops/nightly` is blocked');

    for (const status of [{ phase: 'Idle' }, blocked(9)]) bench.putSchedule(status);
    await bench.pass(5);
    expect(bench.heard()).toEqual(['ScheduleBlocked', 'ScheduleBlocked']);
  });

  test('of a corrupt status, and nothing again once it is fixed', async () => {
    const heard = await heardAfter([aFailed, { ...aFailed, runUID: 'other' }, aFailed]);
    expect(heard).toEqual(['Started', 'NodeFailed a', 'Failed', 'Stalled']);
  });

  test("of a tenant's pods only if it names the namespace", async () => {
    const pods = { namespace: 'shop', spec: { action: 'RestartPod' } };
    const inShop = [receiver('hook', 'cloudevents', { namespaces: ['shop'] })];
    expect(await heardAfter([planned], pods)).toEqual([]);
    expect(await heardAfter([planned], pods, inShop)).toEqual(['Started']);
    expect(await heardAfter([planned], {}, inShop)).toEqual([]);
  });

  test.each(['rest', "-it's $(false); the rest"])('the command that approves the stage %s', async (stage) => {
    const bench = await new Bench().start();
    const status = { phase: 'Waiting', reason: 'AwaitingApproval', pendingNodes: [pending('a', { stage })] };
    bench.put(status, { spec: { stages: [{ name: stage, requireApproval: true }] } });
    await bench.pass(1);
    expect(bench.heard()).toEqual(['Started', 'AwaitingApproval']);
    const script = `kubectl() { printf '%s\\n' "$@"; }; ${bench.taken()[1].body.data.command}`;
    const words = execFileSync('sh', ['-c', script]).toString().split('\n');
    expect(words).toEqual(expect.arrayContaining(['approve', 'kernel', 'ops', stage]));
  });
});

describe('nothing is lost or repeated', () => {
  test('when a run is retried or deleted right after its failure, with the API server down', async () => {
    const bench = await new Bench().start();
    bench.apiDown = true;
    for (const status of [aFailed, { ...planned, attempt: 2 }]) bench.put(status);
    bench.delete();
    await bench.pass(5);
    expect(bench.heard()).toEqual(['Started', 'NodeFailed a', 'Failed']);
  });

  test('when a leader dies before it stores a failure, and the next retries the run at once', async () => {
    const bench = await new Bench().start();
    bench.put(planned);
    await bench.pass(5);
    bench.crash();
    bench.put(aFailed);
    await bench.start(() => {
      bench.put({ ...planned, attempt: 2 });
      bench.put({ ...done, attempt: 2 });
      bench.delete();
    });
    expect(bench.heard()).toEqual(['Started', 'NodeFailed a', 'Failed', 'Succeeded']);
  });

  test('when the outbox cannot be read at first', async () => {
    const bench = await new Bench().start();
    bench.answers.hook = () => ({ status: 503 });
    bench.put(aFailed);
    await bench.pass(5);
    bench.crash();
    Object.assign(bench, { apiDown: true, answers: {} });
    await bench.start();
    bench.put({ ...done, attempt: 2 });
    await bench.pass(5);
    expect(bench.heard()).toEqual(['Succeeded']);
    bench.apiDown = false;
    await bench.pass(20);
    expect(bench.heard()).toEqual(['Succeeded', 'Started', 'NodeFailed a', 'Failed']);
  });

  test('by restarts, however long after the end and the retry of a run', async () => {
    const bench = await new Bench().start();
    const restartAfter = async (seconds) => {
      await bench.pass(5);
      bench.crash();
      await bench.pass(seconds);
      await bench.start();
    };
    bench.put(aFailed);
    for (const seconds of [1, 3600, 3600]) await restartAfter(seconds);
    expect(bench.configMap.data['outbox.json']).not.toContain('uid-kernel');
    bench.put({ ...planned, attempt: 2 });
    await restartAfter(1);
    expect(bench.heard()).toEqual(['Started', 'NodeFailed a', 'Failed']);
  });

  test('but for a delivery that a crash kept from being stored, which has the same ID', async () => {
    const bench = await new Bench().start();
    bench.apiDown = true;
    bench.put(planned);
    await bench.pass(5);
    bench.crash();
    bench.apiDown = false;
    await bench.start();
    const [first, second] = bench.taken();
    expect(second.body.id).toBe(first.body.id);
  });
});

describe('history is not replayed', () => {
  test.each([undefined, '{"entries": 7'])('with the outbox %s', async (text) => {
    const bench = new Bench();
    bench.configMap = text && { metadata: { resourceVersion: '0' }, data: { 'outbox.json': text } };
    bench.put(aFailed);
    await bench.start();
    bench.put({ ...done, attempt: 2 });
    await bench.pass(5);
    expect(bench.heard()).toEqual(['Succeeded']);
    expect(JSON.parse(bench.configMap.data['outbox.json']).entries).toEqual([]);
  });

  test('to a new receiver, whether it comes with an edit or with a restart', async () => {
    const bench = await new Bench().start();
    bench.answers.hook = () => ({ status: 503 });
    bench.put(planned);
    bench.receivers = [...bench.receivers, receiver('edit')];
    await bench.pass(5);
    bench.crash();
    bench.put(aFailed);
    Object.assign(bench, { answers: {}, receivers: [...bench.receivers, receiver('restart')] });
    await bench.start();
    bench.put({ ...done, attempt: 2 });
    await bench.pass(5);
    expect(bench.heard('hook')).toEqual(['Started', 'NodeFailed a', 'Failed', 'Succeeded']);
    expect(bench.heard('edit')).toEqual(['NodeFailed a', 'Failed', 'Succeeded']);
    expect(bench.heard('restart')).toEqual(['Succeeded']);
  });

  test('when notifications were off for days', async () => {
    const bench = await new Bench().start();
    bench.crash();
    bench.put(done);
    await bench.pass(3 * 86_400);
    await bench.start();
    expect(bench.requests).toEqual([]);
  });
});

test('the command in the last message of a deleted run does not name that run', () => {
  const cancelled = { ...planned, phase: 'Cancelled', finishedAt: at(1) };
  const lastCommand = (metadata) => runNews(runOf({}, cancelled, metadata), undefined, 0).notifications.at(-1).command;
  expect([lastCommand({}), lastCommand({ deletionTimestamp: at(1) })]).toEqual([
    'kubectl nodereload status kernel -n ops',
    'kubectl nodereload status',
  ]);
});
