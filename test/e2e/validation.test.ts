import { beforeAll, describe, expect, test } from '@jest/globals';
import { type Json, nodeList, type Scope, useSandbox } from '../sandbox/jest.ts';

const sandbox = useSandbox({ controller: false });
let scope: Scope;
beforeAll(async () => {
  scope = await sandbox.scope();
});

const nodes = nodeList('a', 'b');
const selector = { matchLabels: { pool: 'a' } };
const podTemplate = { spec: { containers: [{ name: 'main', image: 'busybox', command: ['true'] }] } };
const rescue = { after: '5m', podTemplate };
const onlyIf = { anyOf: [{ fileExists: '/run/reboot-required' }] };
const VALID: Record<string, Json> = {
  Reboot: { action: 'Reboot', nodes },
  HostCommand: { action: 'HostCommand', nodes, command: ['true'] },
  Job: { action: 'Job', nodes, podTemplate },
  RestartPod: { action: 'RestartPod', nodes },
  Instaclustr: { action: 'Instaclustr', nodes },
  Manual: { action: 'Manual', nodes },
};
const reboot = (more: Json): Json => ({ ...VALID.Reboot, ...more });
const manyNodes = (count: number, length = 0) =>
  nodeList(Array.from({ length: count }, (_, index) => `n${index}`.padEnd(length, 'x')));

describe('kubectl apply refuses', () => {
  test.concurrent.each<[string, Json, RegExp]>([
    ['no action', { nodes }, /spec\.action: Required/],
    ['an unknown action', reboot({ action: 'reboot' }), /spec\.action: .*supported values: "Reboot"/],
    ['no nodes', { action: 'Reboot' }, /set nodes or selector/],
    ['an empty list of nodes', reboot({ nodes: [] }), /spec\.nodes: .*list at least one node/],
    ['an empty name', reboot({ nodes: nodeList('') }), /spec\.nodes\[0\]\.nodeID: .*at least 1/],
    ['5,001 nodes', reboot({ nodes: manyNodes(5001) }), /spec\.nodes: .*at most 5000/],
    ['both nodes and a selector', reboot({ selector }), /set only one of nodes, selector/],
    ['both nodes and a cluster', { ...VALID.Instaclustr, instaclustr: { clusterID: 'c' } }, /set only one of/],
    ['an empty selector', { action: 'Reboot', selector: {} }, /spec\.selector: .*add a term/],
    ['a selector of empty parts', { action: 'Reboot', selector: { matchLabels: {} } }, /spec\.selector: .*add a term/],
    [
      'In without values',
      { action: 'Reboot', selector: { matchExpressions: [{ key: 'a', operator: 'In' }] } },
      /matchExpressions\[0\]: .*give values/,
    ],
    ['a duration in words', reboot({ nodeTimeout: 'ten minutes' }), /spec\.nodeTimeout: .*such as 90s/],
    ['a duration in days', reboot({ settleTime: '1d' }), /spec\.settleTime: .*such as 90s/],
    ['a timeout of zero', reboot({ drain: { timeout: '0s' } }), /spec\.drain\.timeout: .*above zero/],
    ['a duration that overflows', reboot({ nodeTimeout: '99999999999h' }), /spec\.nodeTimeout: .*at most 8760h/],
    ...[0, '2', '0%', '150%'].map((maxUnavailable): [string, Json, RegExp] => [
      `a maxUnavailable of ${JSON.stringify(maxUnavailable)}`,
      reboot({ maxUnavailable }),
      /spec\.maxUnavailable: .*a percentage from 1% to 100%/,
    ]),
    ['a negative maxFailures', reboot({ maxFailures: -1 }), /spec\.maxFailures: .*whole number from 0/],
    ['HostCommand without a command', { action: 'HostCommand', nodes }, /spec\.command: .*needs command; add it/],
    ['Job without a pod', { action: 'Job', nodes }, /spec\.podTemplate: .*needs podTemplate; add it/],
    ['an empty command', reboot({ command: [] }), /spec\.command: .*start with the program/],
    ['an empty hook', reboot({ hooks: { before: {} } }), /spec\.hooks\.before: .*exactly one of/],
    ['a time without its zero', reboot({ windows: [{ start: '4:00', end: '05:00' }] }), /\[0\]\.start: .*HH:MM/],
    ['approval of no stage', reboot({ approvedStages: ['canary'] }), /spec\.approvedStages: .*check the spelling/],
    [
      'a Reboot with a command and a pod',
      reboot({ command: ['reboot'], podTemplate }),
      /acts from outside; remove one/,
    ],
    ['a rescue after the timeout', reboot({ rescue, nodeTimeout: '5m' }), /rescue\.after must be below nodeTimeout/],
    [
      'waitFor without a drain',
      { ...VALID.HostCommand, drain: { waitFor: { selector } } },
      /set drain\.enabled to true/,
    ],
    ['no test', reboot({ onlyIf: { anyOf: [] } }), /spec\.onlyIf\.anyOf: .*at least 1/],
    [
      'two tests in one entry',
      reboot({ onlyIf: { anyOf: [{ fileExists: '/a', uptimeOver: '1h' }] } }),
      /anyOf\[0\]: .*exactly one of/,
    ],
    ['a relative path', reboot({ onlyIf: { anyOf: [{ fileExists: 'run/a' }] } }), /fileExists: .*absolute path/],
    [
      'a kernel in words',
      reboot({ onlyIf: { anyOf: [{ kernelVersionBelow: 'latest' }] } }),
      /kernelVersionBelow: .*such as "6/,
    ],
    [
      'an exit code without a command',
      reboot({ onlyIf: { anyOf: [{ fileExists: '/a', yesExitCode: 1 }] } }),
      /only with command/,
    ],
    ['a misspelt field', reboot({ maxUnavailible: 2 }), /unknown field "spec\.maxUnavailible"/],
  ])('%s, naming the field and the fix', async (_, spec, message) => {
    await expect(scope.applyRun(spec)).rejects.toThrow(message);
  });
});

describe('a field is taken only by the actions that use it:', () => {
  const onNodes = ['Reboot', 'HostCommand', 'Job', 'Manual'];
  const inCluster = [...onNodes, 'RestartPod'];

  test.concurrent.each<[string, Json, string[]]>([
    ['command', { command: ['true'] }, ['Reboot', 'HostCommand']],
    ['podTemplate', { podTemplate }, ['Job', 'Reboot']],
    ['rescue', { rescue }, ['Reboot']],
    ['doneNodes', { doneNodes: ['a'] }, ['Manual']],
    ['health', { health: { workloads: false } }, onNodes],
    ['nodeLabels', { nodeLabels: { busy: 'true' } }, onNodes],
    ['onlyIf', { onlyIf }, onNodes],
    ['onlyIf.anyOf[].uptimeOver', { onlyIf: { anyOf: [{ uptimeOver: '720h' }] } }, ['Reboot', 'Manual']],
    ['hooks.drained', { hooks: { drained: { podTemplate } } }, onNodes],
    ['drain.waitFor', { drain: { enabled: true, waitFor: { selector } } }, onNodes],
    ['instaclustr', { instaclustr: { credentialsSecret: 'a' } }, ['Instaclustr']],
    ['selector', { nodes: undefined, selector }, inCluster],
    ['topologyKey', { topologyKey: 'zone' }, inCluster],
    ['stages[].selector', { stages: [{ name: 'a', selector }] }, inCluster],
    ['drain', { drain: { timeout: '1m', gracePeriodSeconds: 5 } }, inCluster],
    ['drain.enabled', { drain: { enabled: true } }, onNodes],
    ['drain.force', { drain: { force: true } }, onNodes],
    ['drain.deleteEmptyDirData', { drain: { deleteEmptyDirData: true } }, onNodes],
    ['drain.podSelector', { drain: { podSelector: selector } }, onNodes],
    ['gates.blockingPods', { gates: { blockingPods: selector } }, onNodes],
    ['hooks.before.command', { hooks: { before: { command: ['true'] } } }, onNodes],
    ['hooks.after.command', { hooks: { after: { command: ['true'] } } }, onNodes],
    ['hooks.after.podTemplate', { hooks: { after: { podTemplate } } }, Object.keys(VALID)],
  ])('%s', async (field, more, takers) => {
    const items = Object.values(VALID).map((spec) =>
      scope.manifest({ ...spec, ...more }, spec.action.toLowerCase() as string),
    );
    const { stdout, stderr } = await scope.kubectl(['create', '--dry-run=server', '--output=name', '--filename=-'], {
      input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
      allowFailure: true,
    });

    expect(new Set(stdout.match(/(?<=\/)\w+/g))).toEqual(new Set(takers.map((action) => action.toLowerCase())));
    const refusals = stderr.split(`${field} has a meaning only for action ${takers.join(', ')}; remove it`).length - 1;
    expect(refusals).toBe(items.length - takers.length);
  });
});

describe('a fixed field', () => {
  const fixed = (field: string): RegExp => new RegExp(`spec\\.${field}: .*${field} is fixed .*create a new NodeReload`);
  const otherPod = { spec: { containers: [{ name: 'main', image: 'other' }] } };
  const bySelector = { action: 'Reboot', selector };

  test.concurrent.each<[string, Json, Json, Json]>([
    ['nodes', bySelector, nodes, nodes.toReversed()],
    ['selector', VALID.Reboot, selector, { matchLabels: { pool: 'b' } }],
    ['command', VALID.Reboot, ['reboot'], ['reboot', '-f']],
    ['podTemplate', VALID.Reboot, podTemplate, otherPod],
    ['instaclustr', VALID.Instaclustr, { credentialsSecret: 'a' }, { credentialsSecret: 'b' }],
    ['topologyKey', VALID.Reboot, 'zone', 'rack'],
    ['stages', VALID.Reboot, [{ name: 'a', requireApproval: true }], [{ name: 'a' }]],
    ['hooks', VALID.Reboot, { before: { podTemplate } }, { before: { podTemplate: otherPod } }],
    ['nodeLabels', VALID.Reboot, { busy: 'true' }, { busy: 'yes' }],
    ['rescue', VALID.Reboot, rescue, { ...rescue, after: '6m' }],
    ['onlyIf', VALID.Reboot, onlyIf, { anyOf: [{ uptimeOver: '1h' }] }],
  ])('%s cannot be added, changed or removed', async (field, without, value, other) => {
    const owners: Json = { nodes: VALID.Reboot, selector: bySelector, podTemplate: VALID.Job };
    await scope.createRun(without, { name: `without-${field.toLowerCase()}` });
    await scope.createRun(owners[field] ?? { ...without, [field]: value }, { name: `with-${field.toLowerCase()}` });
    const path = `/spec/${field}`;

    await expect(edit(`without-${field}`, { op: 'add', path, value })).rejects.toThrow(fixed(field));
    await expect(edit(`with-${field}`, { op: 'replace', path, value: other })).rejects.toThrow(fixed(field));
    await expect(edit(`with-${field}`, { op: 'remove', path })).rejects.toThrow(fixed(field));
  });

  test.concurrent('action cannot be changed', async () => {
    await scope.createRun(VALID.Reboot, { name: 'action' });
    const change = { op: 'replace', path: '/spec/action', value: 'RestartPod' };
    await expect(edit('action', change)).rejects.toThrow(fixed('action'));
  });

  test.concurrent('is fixed deep inside a pod spec, which the schema does not describe', async () => {
    await scope.createRun(VALID.Job, { name: 'deep' });
    for (const change of [
      { op: 'replace', path: '/spec/podTemplate/spec/containers/0/command/0', value: 'false' },
      { op: 'add', path: '/spec/podTemplate/spec/hostPID', value: true },
      { op: 'remove', path: '/spec/podTemplate/spec/containers/0/command' },
    ]) {
      await expect(edit('deep', change)).rejects.toThrow(fixed('podTemplate'));
    }
  });
});

test('every other field can be added, changed and removed', async () => {
  const fixedPart = { ...VALID.Manual, stages: [{ name: 'a' }, { name: 'b' }], hooks: { after: { podTemplate } } };
  const editable = (n: 1 | 2): Json => ({
    state: n === 1 ? 'Paused' : 'Cancelled',
    maxUnavailable: n === 1 ? '100%' : 3,
    maxFailures: n === 1 ? '0%' : 2,
    nodeTimeout: `${n}h30m`,
    settleTime: `${n - 1}s`,
    drain: {
      enabled: n === 1,
      timeout: `${n}m`,
      force: n === 1,
      deleteEmptyDirData: n === 1,
      gracePeriodSeconds: n,
      podSelector: { matchLabels: { app: `app-${n}` } },
      waitFor: n === 1 ? { selector, timeout: '1h' } : undefined,
      onFailure: n === 1 ? 'Continue' : 'Stop',
    },
    health: {
      daemonSets: n === 1,
      workloads: n === 1,
      countLostNodes: n === 1,
      onFailure: n === 1 ? 'Continue' : 'Stop',
    },
    doneNodes: ['a', 'b'].slice(0, n),
    approvedStages: ['a', 'b'].slice(0, n),
    windows: [{ days: ['Sat'], start: `0${n}:00`, end: '24:00', timeZone: 'Europe/Berlin' }],
    gates: { blockingQueries: [{ name: 'q', query: `up == ${n}` }], blockingPods: { matchLabels: { job: `j${n}` } } },
    silences: [{ matchers: [`severity="level-${n}"`] }],
    attempt: n + 1,
    skipNodes: ['a', 'b'].slice(0, n),
  });
  const apply = async (more: Json): Promise<Json> =>
    (await (await scope.applyRun({ ...fixedPart, ...more }, { name: 'editable' })).get()).spec;
  const defaults = { state: 'Run', maxUnavailable: 1, maxFailures: 0, nodeTimeout: '15m', attempt: 1 };

  expect(await apply({})).toEqual({ ...fixedPart, ...defaults });
  expect(await apply(editable(1))).toEqual({ ...fixedPart, ...editable(1) });
  expect(await apply(editable(2))).toEqual({ ...fixedPart, ...editable(2) });
  expect(await apply({})).toEqual({ ...fixedPart, ...defaults });
  const { spec } = (await servedSchema()).properties;
  const unedited = Object.keys(spec.properties).filter((field) => !(field in editable(1)));
  expect(unedited.filter((field) => !spec.properties[field].description.endsWith('Fixed.'))).toEqual([]);
});

test("a run of 5,000 nodes with the longest names can be edited within CEL's cost limit", async () => {
  const stages = Array.from({ length: 20 }, (_, index) => ({ name: String(index).padStart(63, 's') }));
  const run = await scope.createRun(reboot({ nodes: manyNodes(5000, 253), stages }), { name: 'largest' });

  await edit('largest', { op: 'add', path: '/spec/approvedStages', value: stages.map(({ name }) => name) });
  await edit('largest', { op: 'replace', path: '/spec/state', value: 'Paused' });
  const rename = { op: 'replace', path: '/spec/nodes/4999/nodeID', value: 'other' };

  await expect(edit('largest', rename)).rejects.toThrow(/nodes is fixed/);
  expect((await run.get()).spec.state).toBe('Paused');
});

test('kubectl explain has a description for every field', async () => {
  const undescribed = (node: Json, path: string): string[] =>
    Object.entries<Json>((node.items ?? node).properties ?? {}).flatMap(([name, field]) => [
      ...(field.description ? [] : [`${path}.${name}`]),
      ...undescribed(field, `${path}.${name}`),
    ]);

  const openAPI = await sandbox.api.get('/openapi/v3/apis/nodereload.io/v1alpha1');
  expect(undescribed(openAPI.components.schemas['io.nodereload.v1alpha1.NodeReload'], 'nr')).toEqual([]);
  expect((await scope.kubectl(['explain', 'nr.spec.drain'])).stdout).toMatch(/force\s+<boolean>\s+Also evict pods/);
});

function edit(name: string, change: Json): Promise<unknown> {
  return scope.kubectl(['patch', 'nr', name.toLowerCase(), '--type=json', `--patch=${JSON.stringify([change])}`]);
}

async function servedSchema(): Promise<Json> {
  const { stdout } = await sandbox.kubectl(['get', 'crd', 'nodereloads.nodereload.io', '--output=json']);
  return JSON.parse(stdout).spec.versions[0].schema.openAPIV3Schema;
}
