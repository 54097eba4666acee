import { expect, test } from '@jest/globals';
import { KubeError } from '../../../../src/kube/client/errors.ts';
import { WorkQueue } from '../../../../src/kube/runtime/work-queue.ts';
import { sleep } from '../../../../src/util/clock.ts';
import { FakeClock } from '../support.ts';

function newQueue({ workers = 1, workersPerNamespace = 0, takesMs = 0, outcome = (_key, _count) => {} } = {}) {
  const clock = new FakeClock();
  const start = clock.now();
  const handled = [];
  const retries = [];
  const handle = async (key) => {
    const count = handled.push(`${key}@${clock.now() - start}`);
    if (takesMs) await sleep(clock, takesMs);
    outcome(key, count);
  };
  const onError = (_key, _error, retryInMs) => retries.push(retryInMs);
  return {
    queue: new WorkQueue(handle, {
      workers,
      workersPerNamespace: workersPerNamespace || undefined,
      clock,
      onError,
      random: () => 1,
    }),
    clock,
    handled,
    retries,
  };
}

const failing = (counts, error = new Error('no')) => ({
  outcome(_key, count) {
    if (counts.includes(count)) throw error;
  },
});

test('keys are handled later, in order, and once however often they were added', async () => {
  const { queue, clock, handled } = newQueue();
  for (const key of 'abacb') queue.add(key);
  expect([handled.length, queue.depth]).toEqual([0, 3]);
  await Promise.all([queue.idle(), clock.advance(0)]);
  expect(handled).toEqual(['a@0', 'b@0', 'c@0']);
});

test('a key added while it runs goes again afterwards, behind the others', async () => {
  const { queue, clock, handled } = newQueue({ workers: 2, takesMs: 100 });
  queue.add('a');
  await clock.advance(50);
  for (const key of 'aabc') queue.add(key);
  await clock.advance(1000);
  expect(handled).toEqual(['a@0', 'b@50', 'c@100', 'a@150']);
});

test('the latest timer of a key replaces the earlier, and a cancelled one never fires', async () => {
  const { queue, clock, handled } = newQueue();
  queue.addAfter('a', 100);
  queue.addAfter('a', 300);
  queue.addAfter('b', 100);
  queue.cancelTimer('b');
  await queue.idle();
  await clock.advance(1000);
  expect(handled).toEqual(['a@300']);
});

test('a held key waits for its longest hold, and is handled only if it was added', async () => {
  const { queue, clock, handled } = newQueue();
  queue.add('a');
  queue.holdOff('a', 200);
  queue.holdOff('a', 50);
  queue.holdOff('b', 200);
  for (const key of 'aac') queue.add(key);
  await clock.advance(1000);
  expect(handled).toEqual(['c@0', 'a@200']);
});

test('failures back off to 15 s, and a success starts the count again', async () => {
  const { queue, clock, retries } = newQueue(failing([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 13]));
  queue.add('a');
  await clock.advance(60_000);
  queue.add('a');
  await clock.advance(60_000);
  expect(retries).toEqual([20, 40, 80, 160, 320, 640, 1280, 2560, 5120, 10_240, 15_000, 20]);
  const kept = Object.values(queue).filter((field) => (field?.timers ?? field)?.size > 0);
  expect(kept).toEqual([]);
});

test('a retry leaves the timer that the handler set', async () => {
  const { queue, clock, handled } = newQueue(failing([1]));
  queue.addAfter('a', 500);
  queue.add('a');
  await clock.advance(1000);
  expect(handled).toEqual(['a@0', 'a@20', 'a@500']);
});

test('a change does not cut short a wait that the server asked for', async () => {
  const { queue, clock, handled } = newQueue(failing([1], new KubeError(429, 'slow down', { retryAfterMs: 3000 })));
  queue.add('a');
  await clock.advance(10);
  queue.add('a');
  await clock.advance(10_000);
  expect(handled).toEqual(['a@0', 'a@3000']);
});

test('stopping waits for the running handler and drops everything else', async () => {
  const { queue, clock, handled } = newQueue({ takesMs: 100, ...failing([1]) });
  for (const key of 'ab') queue.add(key);
  queue.addAfter('c', 5000);
  await clock.advance(10);
  const stoppedAt = queue.stop().then(() => clock.now());
  const expected = clock.now() + 90;
  queue.add('d');
  await clock.advance(100);
  expect([await stoppedAt, handled, clock.timers.size]).toEqual([expected, ['a@0'], 0]);
});

test('namespaces take turns, and one cannot have every worker', async () => {
  const { queue, clock, handled } = newQueue({ workers: 3, workersPerNamespace: 2, takesMs: 100 });
  for (const key of ['a/1', 'a/2', 'a/3', 'a/4', 'a/5']) queue.add(key);
  await clock.advance(50);
  for (const key of ['b/1', 'b/2', 'c/1']) queue.add(key);
  await clock.advance(1000);
  expect(handled).toEqual(['a/1@0', 'a/2@0', 'b/1@50', 'a/3@100', 'c/1@100', 'b/2@150', 'a/4@200', 'a/5@200']);
});

test('a backlog that never ends lets other work run between any two handlers', async () => {
  const order = [];
  const queue = new WorkQueue(
    async (key) => {
      setImmediate(() => order.push('I/O'));
      if (order.push('handler') < 20) queue.add(key);
    },
    { workers: 8, onError() {} },
  );
  for (const key of 'abc') queue.add(key);
  await queue.idle();
  expect(order.join()).toMatch(/^handler,(I\/O,handler,){9}/);
});
