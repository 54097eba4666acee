import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { HTTP } from 'cloudevents';
import { Webhook } from 'standardwebhooks';
import { parse } from 'yaml';
import { HowTo } from '../sandbox/how-to.ts';
import { CONTROLLER_USER, eventually, nodeList, pathOf, SYSTEM_NAMESPACE, useSandbox } from '../sandbox/jest.ts';
import { ReceiverStandIn } from '../sandbox/receiver.ts';

const sandbox = useSandbox({ controller: false, audit: true });
const standIn = new ReceiverStandIn();
const [CHAT, HOOK] = ['/chat/s3cret', '/hook?token=s3cret'];
const KEY = `whsec_${Buffer.from('a key for signing, of 32 bytes..').toString('base64')}`;
const OUTBOX = pathOf('configmaps', SYSTEM_NAMESPACE, 'nodereload-outbox');

let page;
let file;
let args;
/** Moves the pod's paths to where the test has put their files. */
let relocate;

/** Does what a kubelet does with the pod's projected volume. */
async function mount({ containers: [container], volumes }) {
  const dir = mkdtempSync(join(sandbox.plane.dir, 'volume-'));
  relocate = (text) => text.replaceAll(container.volumeMounts[0].mountPath, dir);
  for (const { configMap, secret } of volumes[0].projected.sources) {
    const path = pathOf(secret ? 'secrets' : 'configmaps', SYSTEM_NAMESPACE, (secret ?? configMap).name);
    const { data } = await sandbox.api.get(path);
    if (configMap) for (const [name, text] of Object.entries(data)) writeFileSync(join(dir, name), relocate(text));
    for (const item of secret?.items ?? []) writeFileSync(join(dir, item.path), Buffer.from(data[item.key], 'base64'));
  }
  args = container.args.filter((arg) => /^--(notifications|cluster)/.test(arg)).map(relocate);
  file = join(dir, 'receivers.yaml');
}

beforeAll(async () => {
  await standIn.start();
  page = new HowTo(sandbox, 'notifications.md');
  const create = page.block('sh', 'create secret').replace('--namespace nodereload', `-n ${SYSTEM_NAMESPACE}`);
  await sandbox.exec('sh', ['-ec', create], { env: { WEBHOOK_URL: standIn.url + CHAT } });
  const stringData = { address: standIn.url + HOOK, key: KEY };
  await sandbox.api.create(pathOf('secrets', SYSTEM_NAMESPACE), { metadata: { name: 'hook' }, stringData });
  const values = parse(page.block('yaml', 'clusterName'));
  values.notifications.push({
    name: 'hook',
    format: 'cloudevents',
    url: { secretName: 'hook', key: 'address' },
    signingKey: { secretName: 'hook' },
  });
  await sandbox.upgradeChart({ values });
  await mount((await sandbox.api.get(pathOf('deployments', SYSTEM_NAMESPACE, 'nodereload'))).spec.template.spec);
});
afterAll(() => standIn.stop());

/** The CloudEvents about a namespace, each once. Their signatures and envelopes are checked on the way. */
function eventsAbout(namespace) {
  const events = standIn.taken(HOOK).map(({ headers, body }) => {
    new Webhook(KEY).verify(body, headers);
    const event = HTTP.toEvent({ headers, body });
    expect([event.validate(), event.id]).toEqual([true, headers['webhook-id']]);
    return event;
  });
  return [...new Map(events.map((event) => [event.id, event])).values()].filter((e) => e.data.namespace === namespace);
}
const typesAbout = (namespace) => eventsAbout(namespace).map(({ type }) => type.replace('io.nodereload.', ''));
const chat = () => standIn.taken(CHAT).map(({ body }) => JSON.parse(body).text);

test("the how-to's test message arrives, and a failure gives its cause", async () => {
  const words = relocate(page.block('sh', 'test-notifications').split('\\\n')[1]).trim().split(' ');
  expect((await sandbox.nodereload(words)).stdout).toBe('ops: delivered\nhook: delivered\n');
  expect(chat()).toEqual([expect.stringContaining('This is a test message')]);
  expect(typesAbout('')).toEqual(['Test']);

  standIn.status = 404;
  const refused = await sandbox.nodereload([...words, 'ops'], { allowFailure: true });
  standIn.status = 200;
  expect(refused).toMatchObject({ code: 1, stdout: 'ops: failed: HTTP 404; check the address and the key\n' });
  const unknown = await sandbox.nodereload([...words, 'dev'], { allowFailure: true });
  expect(unknown).toMatchObject({ code: 1, stderr: 'error: no receiver is named "dev"; the file has ops, hook\n' });
});

test('a bad file is refused at start', async () => {
  writeFileSync(`${file}.bad`, '[{name: ops, format: irc, urlFile: url}]');
  const controller = await sandbox.startController({ args: [`--notifications-file=${file}.bad`], waitForReady: false });
  expect((await controller.exited).code).toBe(1);
  expect(controller.lines).toEqual([expect.stringMatching(/--notifications-file: receiver 1: format must be one of/)]);
});

test('without the flag no outbox is asked for, and turning it on replays no history', async () => {
  const scope = await sandbox.scope();
  const [node] = await scope.addNodes(1);
  await sandbox.startController();
  await (await scope.createRun({ action: 'Reboot', nodes: nodeList(node) })).waitForPhase('Succeeded');
  await sandbox.controller.stop();
  const requests = await sandbox.audit.requests({ user: CONTROLLER_USER });
  expect(JSON.stringify(requests)).toContain('nodereloads');
  expect(JSON.stringify(requests)).not.toContain('configmaps');

  await sandbox.startController({ args });
  const next = await scope.createRun({ action: 'Reboot', nodes: nodeList(node) }, { name: 'next' });
  await next.waitForPhase('Succeeded');
  await eventually(() => expect(typesAbout(scope.namespace)).toEqual(['Started', 'Succeeded']));
  expect(eventsAbout(scope.namespace).map(({ data }) => data.run)).toEqual(['next', 'next']);
});

test('a run with nothing to do sends nothing, and a blocked schedule is reported', async () => {
  const scope = await sandbox.scope();
  const [node] = await scope.addNodes(1, { successMessage: { check: 'no' } });
  const spec = { action: 'Reboot', nodes: nodeList(node), onlyIf: { anyOf: [{ fileExists: '/run/reboot-required' }] } };
  await (await scope.createRun(spec)).waitForPhase('Succeeded', { reason: 'NothingToDo' });

  const schedule = {
    apiVersion: 'nodereload.io/v1alpha1',
    kind: 'NodeReloadSchedule',
    metadata: { name: 'nightly' },
    spec: { schedule: '0 22 * * *', template: { spec: { ...spec, nodes: nodeList(node, node) } } },
  };
  await scope.kubectl(['create', '--filename=-'], { input: JSON.stringify(schedule) });
  await eventually(() => expect(typesAbout(scope.namespace)).toEqual(['ScheduleBlocked']));
  const { message, command } = eventsAbout(scope.namespace)[0].data;
  expect(message).toContain('is listed twice');
  expect((await sandbox.kubectl(command.split(' ').slice(1))).stdout).toContain('Blocked');
});

test('a failure arrives through an outage, a bad edit, a deletion and a crash, and no secret leaks', async () => {
  const scope = await sandbox.scope();
  const message = '@everyone see <https://example.test|the fix>';
  const [node] = await scope.addNodes(1, { fail: { reboot: { exitCode: 127, message } } });
  const good = readFileSync(file);
  standIn.status = 503;
  writeFileSync(file, `- url: ${standIn.url}${CHAT}`);
  await eventually(() => sandbox.controller.logs.some(({ msg }) => msg === 'keeping the last good receivers'));

  const run = await scope.createRun({ action: 'Reboot', nodes: nodeList(node) }, { name: 'kernel' });
  await run.waitForPhase('Failed');
  const stored = await run.get();
  await run.delete();
  await run.waitUntilGone();
  const outbox = await eventually(async () => {
    const text = (await sandbox.api.get(OUTBOX)).data['outbox.json'];
    return text.includes('"event":"Failed"') && text;
  });
  const metrics = await eventually(async () => {
    const { body } = await sandbox.controller.get('/metrics');
    return /notifications_failures_total\{receiver="hook"\} [1-9]/.test(body) && body;
  });
  await sandbox.controller.kill();
  writeFileSync(file, good);
  standIn.status = 200;
  await sandbox.startController({ args });

  await eventually(() => expect(typesAbout(scope.namespace)).toEqual(['Started', 'NodeFailed', 'Failed']));
  expect(eventsAbout(scope.namespace)[1].data).toMatchObject({
    cluster: 'prod-eu',
    run: 'kernel',
    nodeID: node.name,
    reason: 'ReloadFailed',
    message: expect.stringContaining(message),
  });
  const text = await eventually(() => chat().find((one) => one.includes(`\`${node.name}\` failed`)) ?? false);
  expect(text).toContain('the fix');
  expect(text).not.toMatch(/@everyone|<https/);

  const logs = sandbox.controllers.flatMap(({ lines }) => lines).join('\n');
  expect(logs).toContain('HTTP 503');
  const shown = JSON.stringify([logs, metrics, outbox, stored, await sandbox.api.list(pathOf('events'))]);
  for (const secret of ['s3cret', standIn.url, KEY.slice(6)]) expect(shown).not.toContain(secret);
});
