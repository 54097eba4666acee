import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { DateTime } from 'luxon';
import { parse } from 'yaml';
import { HowTo } from '../sandbox/how-to.ts';
import { consistently, eventually, nodeIDs, nodeList, PROJECT_ROOT, useSandbox } from '../sandbox/jest.ts';
import { Prometheus } from '../sandbox/prometheus.ts';

const ZONE = 'topology.kubernetes.io/zone';
const [MINUTE, HOUR] = [60_000, 3_600_000];

const prometheus = new Prometheus();
beforeAll(() => prometheus.start());
afterAll(() => prometheus.stop());
const sandbox = useSandbox({ controller: false });
const startController = () => sandbox.startController({ args: [`--prometheus-url=${prometheus.url}`] });
beforeAll(startController);

const names = (machines) => machines.map(({ name }) => name);
const eventsOf = async (run, reason) => (await run.events()).filter((event) => event.reason === reason);
const nextMinute = () => Math.ceil((Date.now() + 5000) / MINUTE) * MINUTE;
const shown = (time) => new Date(time - (time % MINUTE)).toISOString().replace('.000', '');

/** A weekly window between two instants, in a zone that never changes its clocks. */
function windowBetween(opens, closes, timeZone = 'Asia/Kathmandu') {
  const [start, end] = [opens, closes].map((time) => DateTime.fromMillis(time, { zone: timeZone, locale: 'en' }));
  return { days: [start.toFormat('ccc')], start: start.toFormat('HH:mm'), end: end.toFormat('HH:mm'), timeZone };
}

test.concurrent('the fleet example takes 300 nodes through canaries, a soak, an approval and three zones', async () => {
  const scope = await sandbox.scope('default');
  const zoneOf = (name) => 'abc'[Number(name.split('-').at(-1)) % 3];
  const all = Array.from({ length: 300 }, (_, index) => `worker-${index + 1}`);
  await scope.addNodes(all, (index) => ({ labels: { pool: 'workers', [ZONE]: zoneOf(all[index]) }, rebootMs: 0 }));
  const manifest = parse(readFileSync(join(PROJECT_ROOT, 'examples/fleet.yaml'), 'utf8'));
  manifest.spec.stages[0].soak = '1s';
  manifest.spec.windows = [windowBetween(Date.now() - HOUR, Date.now() + 2 * HOUR, manifest.spec.windows[0].timeZone)];
  const page = new HowTo(sandbox, 'fleet.md');
  page.write('examples/fleet.yaml', manifest);

  expect((await page.run('nodereload plan')).stdout).toContain('canary');
  await prometheus.setTrouble('database', true);
  await page.run('kubectl apply');
  const run = await scope.getRun('fleet-patch');
  await run.waitForPhase('Waiting', { reason: 'GateClosed' });
  expect((await page.run('-o wide')).stdout).toMatch(/Waiting +0\/300 .*pages returns .*alertname=Trouble/);
  expect(scope.ledger.changes).toEqual([]);

  await prometheus.setTrouble('database', false);
  await run.waitForPhase('Waiting', { reason: 'AwaitingApproval' });
  expect(scope.ledger.rebootOrder.toSorted()).toEqual(['worker-3', 'worker-6', 'worker-9']);
  expect((await page.run('approve')).stdout).toContain('canary Completed 3/3\nrest Pending 0/297\n');
  await page.run('pause');
  await run.waitForPhase('Paused');
  await page.run('resume');
  await run.waitForPhase('Succeeded', { timeoutMs: 540_000 });

  const { ledger } = scope;
  expect(ledger.rebootOrder.toSorted()).toEqual(all.toSorted());
  expect(ledger.reboots.filter(({ cordoned }) => !cordoned)).toEqual([]);
  expect(ledger.rebootOrder.map(zoneOf).join('')).toMatch(/^a{100}b{100}c{100}$/);
  expect(ledger.overlaps('unavailable').filter((nodes) => new Set(nodes.map(zoneOf)).size > 1)).toEqual([]);
  expect(ledger.peak('unavailable')).toBe(5);
  expect([...page.unread]).toEqual([]);
}, 600_000);

test.concurrent('at closing a triggered node finishes and a draining one is given back', async () => {
  const scope = await sandbox.scope();
  const [triggered, draining, last] = await scope.addNodes(3);
  await scope.deployment('web', { startOn: [draining] });
  triggered.set({ holdRunning: ['reboot'] });
  draining.set({ podsNeverStop: true });
  const run = await scope.createRun({ action: 'Reboot', nodes: nodeList(scope.machines), maxUnavailable: 2 });
  await run.waitForStep(triggered, 'Reloading');
  await run.waitForStep(draining, 'Draining');

  const closes = nextMinute();
  await run.patch({ windows: [windowBetween(closes - HOUR, closes)] });
  await eventually(() => draining.ledger.changes.some(({ state, on }) => state === 'cordoned' && !on), {
    timeoutMs: 2 * MINUTE,
  });
  expect(draining.ledger.changes.find(({ on }) => !on).at).toBeGreaterThanOrEqual(closes);
  triggered.release();
  const status = await run.waitForPhase('Waiting', { reason: 'OutsideWindow' });
  expect(status.message).toContain(`The next opens at ${shown(closes - HOUR + 7 * 24 * HOUR)}`);
  expect(nodeIDs(status.pendingNodes)).toEqual(names([draining, last]));
  expect(scope.ledger.rebootOrder).toEqual([triggered.name]);

  draining.set({ podsNeverStop: false });
  await run.patch({ windows: null });
  await run.waitForPhase('Succeeded');
  expect(scope.ledger.rebootOrder.toSorted()).toEqual(names(scope.machines));
}, 240_000);

test.concurrent('a run wakes by itself when its window opens, and writes nothing until then', async () => {
  const scope = await sandbox.scope();
  const [node] = await scope.addNodes(1);
  const windows = [windowBetween(Date.now() + HOUR, Date.now() + 2 * HOUR)];
  const run = await scope.createRun({ action: 'Reboot', nodes: nodeList(node), windows });
  await run.waitFor(({ conditions }) => conditions?.some(({ type, status }) => type === 'Ready' && status === 'True'));

  const opens = nextMinute();
  await run.patch({ windows: [...windows, windowBetween(opens, opens + HOUR, 'Pacific/Honolulu')] });
  expect((await run.waitForPhase('Waiting')).message).toContain(`The next opens at ${shown(opens)}`);
  const { resourceVersion } = (await run.get()).metadata;
  await consistently(
    async () => (await run.get()).metadata.resourceVersion === resourceVersion || Date.now() >= opens,
    2000,
  );

  await run.waitForPhase('Succeeded', { timeoutMs: 2 * MINUTE });
  expect(node.ledger.changes[0].at).toBeGreaterThanOrEqual(opens);
  expect(await eventsOf(run, 'Waiting')).toHaveLength(1);
}, 240_000);

test.concurrent('a window that passes midnight belongs to the day on which it opens', async () => {
  const scope = await sandbox.scope();
  const [early, late] = await scope.addNodes(2);
  const offsets = Array.from({ length: 24 }, (_, index) => `Etc/GMT${index < 12 ? '' : '+'}${index - 12}`);
  const now = offsets.map((zone) => DateTime.now().setZone(zone).setLocale('en')).find(({ hour }) => hour === 1);
  const nightOf = (day) => [{ days: [day.toFormat('ccc')], start: '22:00', end: '04:00', timeZone: now.zoneName }];

  const tonight = await scope.createRun({ action: 'Reboot', nodes: nodeList(late), windows: nightOf(now) });
  const lastNight = await scope.createRun({
    action: 'Reboot',
    nodes: nodeList(early),
    windows: nightOf(now.minus({ days: 1 })),
  });
  await lastNight.waitForPhase('Succeeded');
  const { message } = await tonight.waitForPhase('Waiting', { reason: 'OutsideWindow' });
  expect(message).toContain(shown(now.set({ hour: 22, minute: 0 }).toMillis()));
  expect(scope.ledger.order('held')).toEqual([early.name]);
});

test.concurrent('a node joins the first stage that matches it and has room, once and for all', async () => {
  const scope = await sandbox.scope();
  const nodes = await scope.addNodes(5, (index) => ({ labels: { gpu: String(index >= 3) } }));
  const run = await scope.createRun({
    action: 'Reboot',
    selector: scope.selector,
    maxUnavailable: 5,
    stages: [
      { name: 'gpu', selector: { matchLabels: { gpu: 'true' } }, count: '10%' },
      { name: 'empty', selector: { matchLabels: { gpu: 'maybe' } }, soak: '1h' },
      { name: 'some', count: '59%', requireApproval: true },
      { name: 'rest', requireApproval: true },
    ],
    approvedStages: ['rest'],
  });

  const waiting = await run.waitForPhase('Waiting', { reason: 'AwaitingApproval' });
  expect(waiting.message).toContain('Stage some (2 nodes) needs approval');
  expect(scope.ledger.order('held')).toEqual([nodes[3].name]);
  await scope.addNodes(1);
  await sandbox.api.patch(nodes[2].path, { metadata: { labels: { gpu: 'maybe' } } });
  await run.patch({ approvedStages: ['rest', 'some'] });

  const { stages } = await run.waitForPhase('Succeeded');
  const waves = [[3], [0, 1], [2, 4]].map((wave) => wave.map((index) => nodes[index].name));
  const order = scope.ledger.rebootOrder;
  expect([order.slice(0, 1), order.slice(1, 3).toSorted(), order.slice(3).toSorted()]).toEqual(waves);
  expect(scope.ledger.peak('unavailable')).toBe(2);
  expect(stages.map(({ name, phase, progress }) => `${name} ${phase} ${progress}`)).toEqual([
    'gpu Completed 1/1',
    'empty Completed 0/0',
    'some Completed 2/2',
    'rest Completed 2/2',
  ]);
  const times = [0, 2, 3].flatMap((index) => [stages[index].startedAt, stages[index].finishedAt].map(Date.parse));
  expect(times).toEqual(times.filter(Number.isFinite).toSorted((a, b) => a - b));
  const events = await run.waitForEvent('Succeeded');
  expect(
    events.filter(({ reason }) => reason.startsWith('Stage')).map(({ message }) => message.split(/[.:]/)[0]),
  ).toEqual([
    'Started stage gpu',
    'Completed stage gpu',
    'Completed stage empty',
    'Started stage some',
    'Completed stage some',
    'Started stage rest',
    'Completed stage rest',
  ]);
});

test.concurrent('a soak starts over when one of its nodes turns unhealthy, even after an early approval', async () => {
  const scope = await sandbox.scope();
  const [canary, other] = await scope.addNodes(2);
  const run = await scope.createRun({
    action: 'Reboot',
    selector: scope.selector,
    maxUnavailable: 2,
    stages: [
      { name: 'canary', count: 1, soak: '5s' },
      { name: 'rest', requireApproval: true },
    ],
    approvedStages: ['rest'],
  });
  await run.waitForPhase('Waiting', { reason: 'Soaking' });

  await canary.setReady(false);
  await run.waitFor(({ message }) => message.includes(`starts over once ${canary.name} is healthy`));
  const fixedAt = Date.now();
  await canary.setReady(true);
  await run.waitForPhase('Succeeded');
  expect(other.ledger.changes[0].at).toBeGreaterThanOrEqual(fixedAt + 5000);
  expect(await eventsOf(run, 'Waiting')).toHaveLength(1);
});

test.concurrent('a failed canary keeps the next stage from starting, and soaks once it is retried', async () => {
  const scope = await sandbox.scope();
  const [canary, other] = await scope.addNodes(2);
  canary.set({ fail: { reboot: { exitCode: 127 } } });
  const stages = [{ name: 'canary', count: 1, soak: '1s' }, { name: 'rest' }];
  const run = await scope.createRun({ action: 'Reboot', selector: scope.selector, maxUnavailable: 2, stages });
  await run.waitForPhase('Failed');
  expect(other.ledger.changes).toEqual([]);

  canary.set({ fail: {} });
  await run.patch({ attempt: 2 });
  await run.waitForPhase('Succeeded');
  expect(other.ledger.changes[0].at).toBeGreaterThanOrEqual(canary.reboots[0].backAt + 1000);
});

test.concurrent.each([
  ['a stage name given twice', { stages: [{ name: 'a', count: 1 }, { name: 'a' }] }, /stages\[1\].*"a" is used twice/],
  ['a node in no stage', { stages: [{ name: 'a', count: 1 }] }, /stages has no room for 1 node \(.*node-2\)/],
  [
    'an unknown time zone',
    { windows: [{ start: '01:00', end: '02:00', timeZone: 'Mars/Olympus' }] },
    /windows\[0\].timeZone: "Mars\/Olympus" is not a time zone/,
  ],
])('%s fails initialization, with no node touched', async (_, spec, words) => {
  const scope = await sandbox.scope();
  await scope.addNodes(2);
  const run = await scope.createRun({ action: 'Reboot', selector: scope.selector, ...spec });

  expect((await run.waitForPhase('Failed', { reason: 'InvalidSpec' })).message).toMatch(words);
  expect(await run.condition('Initialized')).toMatchObject({
    status: 'False',
    message: expect.stringMatching(/^User error/),
  });
  await run.patch({ attempt: 2, windows: null });
  await run.waitForPhase('Failed');
  expect(scope.ledger.changes).toEqual([]);
});

test('a soak and a settle time go on from where they were when the controller restarts', async () => {
  const scope = await sandbox.scope();
  const [settler, steady, flapper] = await scope.addNodes(3);
  const stages = [{ name: 'all', soak: '1h' }];
  const [settling, soaking, flapping] = await Promise.all([
    scope.createRun({ action: 'Reboot', nodes: nodeList(settler), settleTime: '1h' }),
    scope.createRun({ action: 'Reboot', nodes: nodeList(steady), stages }),
    scope.createRun({ action: 'Reboot', nodes: nodeList(flapper), stages }),
  ]);
  const [{ healthySince }] = (await settling.waitFor((status) => status.activeNodes?.[0]?.healthySince)).activeNodes;
  const soakStart = async (run) => (await run.waitForPhase('Waiting', { reason: 'Soaking' })).stages[0].soakStartedAt;
  const before = await Promise.all([soaking, flapping].map(soakStart));

  await sandbox.killControllers();
  // A Node's conditions tell time in whole seconds.
  await eventually(() => Date.now() > flapper.reboots[0].backAt + 1000);
  await flapper.setReady(false);
  await flapper.setReady(true);
  await startController();
  // An edit makes each run show that the new controller has judged it.
  await Promise.all([settling, soaking, flapping].map((run) => run.patch({ maxFailures: 1 })));

  expect(await soakStart(soaking)).toBe(before[0]);
  expect(Date.parse(await soakStart(flapping))).toBeGreaterThan(Date.parse(before[1]));
  expect((await settling.waitForPhase('Running')).activeNodes).toMatchObject([{ step: 'Settling', healthySince }]);
  await settling.patch({ settleTime: '1s' });
  await settling.waitForPhase('Succeeded');
  expect(scope.ledger.reboots).toHaveLength(3);
});
