import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { CONTROLLER_USER, eventually, nodeList, PROJECT_ROOT, useSandbox } from '../sandbox/jest.ts';
import { ReceiverStandIn } from '../sandbox/receiver.ts';
import { describeWithPromtool } from './support/promtool.ts';

const ELECTED = { leaderElect: true, args: ['--lease-seconds=600'] };
const sandbox = useSandbox({ controller: false, audit: true });
const read = (path) => readFileSync(join(PROJECT_ROOT, path), 'utf8');

const receiver = new ReceiverStandIn();
afterAll(() => receiver.stop());

let leader;
let scope;
let failed;
let corrupt;

const labelsIn = (text = '') => Object.fromEntries([...text.matchAll(/(\w+)="([^"]*)"/g)].map((pair) => pair.slice(1)));

/** Every sample of one metric, or of all. */
async function samples(replica, name?) {
  const { body } = await replica.get('/metrics');
  return [...body.matchAll(/^(\w+)(?:\{(.*)\})? (\S+)$/gm)]
    .map(([, metric, labels, value]) => ({ metric, labels: labelsIn(labels), value: Number(value) }))
    .filter(({ metric }) => !name || metric === `nodereload_${name}`);
}

/** The leader's samples that are not zero, by their label values: `{ 'Reboot Completed': 2 }`. */
async function values(name) {
  const nonZero = (await samples(leader, name)).filter(({ value }) => value !== 0);
  return Object.fromEntries(nonZero.map(({ labels, value }) => [Object.values(labels).join(' '), value]));
}

// One run of each fate, which the tests then read about. Only the last test changes them.
beforeAll(async () => {
  const proxy = await sandbox.startProxy();
  const [urlFile, file] = ['url', 'receivers.yaml'].map((name) => join(sandbox.plane.dir, name));
  writeFileSync(urlFile, (await receiver.start()).url);
  writeFileSync(file, JSON.stringify([{ name: 'ops', format: 'cloudevents', urlFile }]));
  const args = [...ELECTED.args, `--notifications-file=${file}`];
  leader = await sandbox.startController({ ...ELECTED, args, via: proxy });
  scope = await sandbox.scope();
  const [first, second, skipped] = await scope.addNodes(3, { rebootMs: 1100 });
  const [broken] = await scope.addNodes(1, { fail: { reboot: { exitCode: 127 } } });
  const [busy] = await scope.addNodes(1, { holdRunning: ['command'] });

  proxy.fail({ method: 'PATCH', path: `/nodes/${first.name}`, times: 2 }, 500);
  const nodes = nodeList(first, second, skipped);
  const succeeded = await scope.createRun({ action: 'Reboot', nodes, maxUnavailable: 2, skipNodes: [skipped.name] });
  failed = await scope.createRun({ action: 'Reboot', nodes: nodeList(broken) });
  const running = await scope.createRun({ action: 'HostCommand', command: ['true'], nodes: nodeList(busy) });
  corrupt = await scope.createRun({ action: 'Reboot', nodes: nodeList(skipped), state: 'Paused' });
  await corrupt.waitForPhase('Paused');
  await sandbox.api.patch(`${corrupt.path}/status`, { status: { totalNodes: 7 } });
  await Promise.all([
    succeeded.waitForEvent('Succeeded'),
    failed.waitForEvent('Failed'),
    running.waitForStep(busy, 'Reloading'),
    eventually(() => leader.logs.some((line) => line.class === 'Unexpected')),
  ]);
}, 120_000);

test('runs are counted by phase, and a corrupt one as stalled', async () => {
  expect(await values('runs')).toEqual({ Succeeded: 1, Failed: 1, Running: 1 });
  expect(await samples(leader, 'runs')).toHaveLength(8);
  expect(await values('runs_stalled')).toEqual({ '': 1 });
});

test('nodes are counted by outcome, and while they are held', async () => {
  expect(await values('nodes_total')).toEqual({ 'Reboot Completed': 2, 'Reboot Failed': 1, 'Reboot Skipped': 1 });
  expect(await values('held_nodes')).toEqual({ active: 1, failed: 1 });
});

test('a step is measured once a node, in seconds, when it ends', async () => {
  const counts = await values('step_duration_seconds_count');
  expect(counts).toMatchObject({ 'Reboot Holding': 3, 'Reboot Triggering': 3, 'HostCommand Triggering': 1 });
  expect(counts).not.toHaveProperty(['HostCommand Reloading']);

  const sums = Object.entries(await values('step_duration_seconds_sum'));
  const total = sums.filter(([labels]) => labels.startsWith('Reboot')).reduce((sum, [, seconds]) => sum + seconds, 0);
  const sinceStart = (Date.now() - Date.parse(leader.logs[0].time)) / 1000;
  expect(total).toBeGreaterThan(2 * 1.1);
  expect(total).toBeLessThan(3 * sinceStart);
});

test('errors are counted by class', async () => {
  expect(await values('errors_total')).toEqual({ API: 2, Unexpected: 1 });
});

test("requests are counted as the API server's own log has them", async () => {
  await eventually(async () => {
    const patches = await sandbox.audit.requests({ user: CONTROLLER_USER, verb: 'patch', code: 200 });
    expect(await values('api_requests_total')).toMatchObject({ 'PATCH 200': patches.length, 'PATCH 500': 2 });
  });
});

test('the runs that are in trouble are named', async () => {
  const { namespace } = scope;
  const [{ nodeID }] = (await failed.status()).failedNodes;
  expect(await values('run_failed')).toEqual({ [`${namespace} ${failed.name} TooManyFailures`]: 1 });
  expect(await values('failed_node_held')).toEqual({ [`${namespace} ${failed.name} ${nodeID}`]: 1 });
  expect(await values('run_stalled')).toEqual({ [`${namespace} ${corrupt.name}`]: 1 });
});

test('no other label names a node, a run or a namespace', async () => {
  const naming = /^nodereload_(run_failed|run_stalled|failed_node_held)\b.*/gm;
  const ours = (await samples(leader)).filter(
    ({ metric }) => metric.startsWith('nodereload_') && !metric.match(naming),
  );
  const names = new Set(ours.flatMap(({ labels }) => Object.keys(labels)));
  expect([...names].toSorted()).toEqual([
    'action',
    'cause',
    'class',
    'code',
    'le',
    'method',
    'outcome',
    'phase',
    'receiver',
    'state',
    'step',
  ]);
  expect((await leader.get('/metrics')).body.replace(naming, '')).not.toMatch(
    new RegExp(`\\b${scope.namespace}\\b|run-\\d`),
  );
});

test.each(['charts/nodereload/files/alerts.yaml', 'charts/nodereload/files/dashboard.json'])(
  'every series that %s selects exists',
  async (file) => {
    const served = await samples(leader);
    const selectors = [
      ...read(file)
        .replaceAll('\\"', '"')
        .matchAll(/\b(nodereload_\w+)(?:\{(.*?)\})?/g),
    ];
    expect(selectors.length).toBeGreaterThan(5);
    for (const [, metric, labels] of selectors) {
      expect(served).toContainEqual(
        expect.objectContaining({ metric, labels: expect.objectContaining(labelsIn(labels)) }),
      );
    }
  },
);

test('the manual lists every metric, with its type', async () => {
  const pairs = (text, pattern) => [...text.matchAll(pattern)].map(([, name, type]) => `${name} ${type}`).toSorted();
  const served = pairs((await leader.get('/metrics')).body, /^# TYPE (nodereload_\w+) (\w+)/gm);
  expect(served).toContain('nodereload_leader gauge');
  expect(pairs(read('docs/monitoring.md'), /^\| `(nodereload_\w+)` *\| (\w+)/gm)).toEqual(served);
});

describeWithPromtool('the format of the metrics', () => {
  test('accepts the output', async () => {
    const { body: input } = await leader.get('/metrics');
    const output = await sandbox.exec('promtool', ['check', 'metrics'], { input, allowFailure: true });
    expect(output).toEqual({ code: 0, stdout: '', stderr: '' });
  });
});

test('the gauges follow the Lease and the cluster, and a new leader counts no node again', async () => {
  const standby = await sandbox.startController(ELECTED);
  expect(await values('leader')).toEqual({ '': 1 });
  expect(await samples(standby, 'leader')).toMatchObject([{ value: 0 }]);
  for (const name of ['runs', 'runs_stalled', 'held_nodes']) expect(await samples(standby, name)).toEqual([]);

  await leader.stop();
  leader = standby;
  await eventually(async () => expect(await values('leader')).toEqual({ '': 1 }));
  expect(await values('runs')).toEqual({ Succeeded: 1, Failed: 1, Running: 1 });

  await failed.delete();
  await eventually(async () => expect(await values('runs')).toEqual({ Succeeded: 1, Running: 1 }));
  expect(await values('held_nodes')).toEqual({ active: 1 });
  expect(await values('run_failed')).toEqual({});
  expect(await values('nodes_total')).toEqual({});
  expect(await values('errors_total')).toEqual({});
});
