import { expect, test } from '@jest/globals';
import { at, failed, pending } from '../../cli/support.ts';
import { Bench, receiver } from './support.ts';

const planned = { pendingNodes: [pending('a')] };
const nodes = (amount) => Array.from({ length: amount }, (_, index) => `ip-10-0-0-${index}.eu-west-1.compute.internal`);
const failing = (all, amount, more = {}) => ({
  failedNodes: all.slice(0, amount).map((nodeID) => failed(nodeID, more)),
  pendingNodes: all.slice(amount).map((nodeID) => pending(nodeID)),
});
const mostWithin = (requests, ms) =>
  Math.max(...requests.map((first) => requests.filter((one) => one.at >= first.at && one.at <= first.at + ms).length));

test('300 nodes that fail over ten seconds make three chat messages, and 300 CloudEvents', async () => {
  const bench = await new Bench([receiver('slack', 'slack'), receiver('teams', 'teams'), receiver('hook')]).start();
  const all = nodes(300);
  for (let amount = 0; amount <= 300; amount += 30) {
    bench.put(failing(all, amount));
    await bench.pass(1);
  }
  await bench.pass(5);
  bench.put({ ...failing(all, 300), phase: 'Failed', finishedAt: at(20) });
  await bench.pass(60);

  for (const name of ['slack', 'teams']) {
    expect(bench.taken(name)).toHaveLength(3);
    expect(JSON.stringify(bench.taken(name)[1].body)).toMatch(/300 nodes failed.*ReloadTimeout.*and 2\d\d more/);
  }
  expect(bench.heard().filter((one) => one.startsWith('NodeFailed'))).toEqual(all.map((name) => `NodeFailed ${name}`));
  expect(bench.writes).toBeLessThan(40);
});

test("a stream of runs keeps to each service's rate, and all arrive", async () => {
  const bench = await new Bench([receiver('slack', 'slack'), receiver('teams', 'teams')]).start();
  for (let index = 0; index < 400; index++) {
    bench.put(planned, { name: `run-${index}` });
    await bench.pass(1);
  }
  await bench.pass(30);

  expect(mostWithin(bench.tries('slack'), 1000)).toBe(1);
  expect(mostWithin(bench.tries('slack'), 60_000)).toBeLessThanOrEqual(30);
  expect(mostWithin(bench.tries('teams'), 300_000)).toBeLessThanOrEqual(25);
  for (const name of ['slack', 'teams']) {
    expect(JSON.stringify(bench.taken(name)).match(/ops\/run-\d+/g)).toHaveLength(400);
  }
});

test.each(['90', new Date(at(92)).toUTCString()])(
  'Retry-After: %s holds, also for a new leader',
  async (retryAfter) => {
    const bench = await new Bench().start();
    bench.answers.hook = () => ({ status: 429, retryAfter });
    bench.put(planned);
    await bench.pass(10);
    bench.crash();
    bench.answers = {};
    await bench.start();
    await bench.pass(78);
    expect(bench.tries()).toHaveLength(1);
    await bench.pass(3);
    expect(bench.heard()).toEqual(['Started']);
  },
);

test('an outage of a day loses nothing, and a longer one is counted', async () => {
  const bench = await new Bench([receiver('hook'), receiver('dead')]).start();
  bench.answers = { hook: () => Promise.reject(new Error('down')), dead: () => ({ status: 302 }) };
  bench.put(planned);
  await bench.pass(600);
  expect(await bench.metric('notifications_oldest_seconds', { receiver: 'hook' })).toBe(600);
  expect(await bench.metric('notifications_failures_total', { receiver: 'hook' })).toBe(bench.tries().length);
  expect(bench.tries().length).toBeLessThan(30);
  expect(bench.logs.filter(({ text }) => text === 'delivery failed')).toHaveLength(2);

  bench.clock.time += 86_400_000;
  await bench.pass(60);
  delete bench.answers.hook;
  await bench.pass(60);
  expect(bench.heard()).toEqual(['Started']);

  bench.clock.time += 86_400_000;
  await bench.pass(60);
  expect(await bench.metric('notifications_dropped_total', { receiver: 'dead', cause: 'Expired' })).toBe(1);
  expect(await bench.metric('notifications_pending', { receiver: 'dead' })).toBe(0);
});

test('a receiver that hangs delays no other, and no shutdown loses what it lacks', async () => {
  const bench = await new Bench([receiver('stuck'), receiver('hook')]).start();
  bench.answers.stuck = () => new Promise(() => {});
  bench.put(planned);
  await bench.pass(0.1);
  bench.put({ ...planned, phase: 'Cancelled', finishedAt: at(2) });
  bench.delete();
  await bench.pass(0.05);
  expect(bench.heard()).toEqual(['Started', 'Cancelled']);

  void bench.notifier.stop();
  await bench.pass(0);
  bench.crash();
  bench.answers = {};
  await bench.start();
  expect(bench.heard('stuck')).toEqual(['Started', 'Cancelled']);
  expect(bench.heard()).toHaveLength(2);
});

test('after 410 nothing is sent until the address changes', async () => {
  const bench = await new Bench().start();
  bench.answers.hook = () => ({ status: 410 });
  bench.put(planned);
  await bench.pass(300);
  expect(bench.tries()).toHaveLength(1);
  bench.receivers = [receiver('hook', 'cloudevents', { url: 'http://127.0.0.1/moved' })];
  await bench.pass(2);
  expect(bench.heard('moved')).toEqual(['Started']);
});

test('a message that is always refused holds up no other', async () => {
  const bench = await new Bench([receiver('slack', 'slack')]).start();
  bench.answers.slack = ({ body }) => ({ status: body.text.includes('ops/bad') ? 400 : 200 });
  for (const name of ['one', 'bad', 'two', 'three']) bench.put(planned, { name });
  await bench.pass(300);
  bench.put(planned, { name: 'later' });
  await bench.pass(61);
  const names = JSON.stringify(bench.taken('slack')).match(/(?<=ops\/)\w+/g);
  expect(names.toSorted()).toEqual(['later', 'one', 'three', 'two']);
  expect(await bench.metric('notifications_pending')).toBe(1);
});

test("an overflow is counted, and spares a run's end and the shorter queue", async () => {
  const bench = await new Bench([receiver('hook'), receiver('shop', 'cloudevents', { namespaces: ['shop'] })]).start();
  bench.answers = { hook: () => ({ status: 500 }), shop: () => ({ status: 500 }) };
  bench.put(failing(['a'], 1));
  const flood = { ...failing(nodes(2000), 2000, { message: 'é'.repeat(500) }), phase: 'Failed', finishedAt: at(2) };
  bench.put(flood, { name: 'flood', namespace: 'shop', spec: { action: 'RestartPod' } });
  await bench.pass(5);
  const dropped = await bench.metric('notifications_dropped_total', { receiver: 'shop', cause: 'Overflow' });
  expect(dropped).toBeGreaterThan(1000);

  bench.crash();
  bench.answers = {};
  await bench.start();
  await bench.pass(30);
  expect(bench.heard()).toEqual(['Started', 'NodeFailed a']);
  expect(bench.heard('shop')).toHaveLength(2002 - dropped);
  expect([bench.heard('shop')[0], bench.heard('shop').at(-1)]).toEqual(['Started', 'Failed']);
});

test("a removed receiver's queue goes, and is counted", async () => {
  const bench = await new Bench().start();
  bench.answers.hook = () => ({ status: 500 });
  bench.put(planned);
  bench.receivers = [];
  await bench.pass(5);
  expect(await bench.metric('notifications_dropped_total', { cause: 'ReceiverRemoved' })).toBe(1);
  expect(JSON.parse(bench.configMap.data['outbox.json'])).toMatchObject({ entries: [], subscriptions: [] });
});

test('a bad edit keeps the last good receivers, and is logged once', async () => {
  const bench = await new Bench().start();
  bench.receivers = new Error('it is not valid YAML');
  await bench.pass(10);
  bench.put(planned);
  await bench.pass(1);
  expect(bench.heard()).toEqual(['Started']);
  expect(bench.logs).toMatchObject([{ detail: 'it is not valid YAML' }]);
  expect(await bench.metric('notifications_file_valid')).toBe(0);
});

test('an outbox that someone deletes is written again, and an idle notifier writes nothing', async () => {
  const bench = await new Bench().start();
  bench.configMap = undefined;
  bench.put(planned);
  await bench.pass(5);
  expect(bench.configMap.data['outbox.json']).toContain('uid-kernel');
  const { writes } = bench;
  bench.put({ ...planned, message: 'other words' });
  await bench.pass(120);
  expect(bench.writes).toBe(writes);
});
