import { describe, expect, test } from '@jest/globals';
import { complete } from '../../../src/cli/completion/command.ts';
import { readLine } from '../../../src/cli/completion/line.ts';
import { freezeManifest, isSameSelector, isSpent } from '../../../src/cli/freeze/policy.ts';
import { endOfHold } from '../../../src/cli/hold/hold.ts';
import { manualRunsOf, releaseEdit } from '../../../src/cli/hold/manual-runs.ts';
import { impersonating } from '../../../src/cli/impersonation.ts';
import { checkSpec } from '../../../src/cli/manifest/check.ts';
import { createProgram } from '../../../src/cli/program.ts';
import { parseSelector } from '../../../src/cli/start/label-selector.ts';
import { manifestFromFlags } from '../../../src/cli/start/manifest.ts';
import { namePrefix } from '../../../src/cli/start/nodes.ts';
import { completed, draining, failed, pending, rawRun, reloading, runOf, T0 } from './support.ts';

describe('the flags of start', () => {
  const specOf = (...args) => {
    const start = createProgram().commands.find((command) => command.name() === 'start');
    start.parseOptions(['--action', 'reBOOT', '--nodes', 'a', ...args]);
    return checkSpec(manifestFromFlags('x', [], start.opts()).spec);
  };

  test('take an action in any case, and give onlyIf and drain.waitFor', () => {
    const spec = specOf(
      '--only-if-file=/a',
      '--only-if-file=/b',
      '--only-if-uptime-over=720h',
      '--only-if-kernel-below=6.8',

      '--only-if-command=needs-restarting -r',
      '--only-if-yes-exit-code=1',
      '--wait-for=app=ml',
      '--wait-for-timeout=48h',
    );
    expect(spec).toMatchObject({
      action: 'Reboot',
      drain: { waitFor: { selector: { matchLabels: { app: 'ml' } }, timeout: '48h' } },
    });
    expect(spec.onlyIf.anyOf).toEqual([
      { fileExists: '/a' },
      { fileExists: '/b' },
      { uptimeOver: '720h' },
      { kernelVersionBelow: '6.8' },
      { command: ['needs-restarting', '-r'], yesExitCode: 1 },
    ]);
    expect(specOf('--only-if-command=["sh", "-c", "a | b"]').onlyIf.anyOf).toEqual([
      { command: ['sh', '-c', 'a | b'] },
    ]);
  });

  test.each([
    ['--only-if-command=a | b', 'no shell reads'],
    ['--only-if-command=', 'must start with the program'],
    ['--only-if-file=', 'must be an absolute path'],
    ['--only-if-yes-exit-code=1', 'only with --only-if-command'],
    ['--wait-for-timeout=1h', 'only with --wait-for'],
    ['--reason= ', '--reason takes a text'],
  ])('refuse %s', (flag, message) => {
    expect(() => specOf(flag)).toThrow(message);
  });
});

test.each([
  [['ip-10-0-1-7.ec2.internal'], 'reboot-ip-10-0-1-7-'],
  [[`${'a'.repeat(39)}-b`], `reboot-${'a'.repeat(39)}-`],
  [['a', 'b'], 'reboot-'],
])('a run for %j is named %s', (nodeIDs, prefix) => {
  expect(namePrefix('reboot', nodeIDs)).toBe(prefix);
});

describe('a Manual run', () => {
  const one = { action: 'Manual', selector: undefined, nodes: [{ nodeID: 'a' }] };
  const lent = { activeNodes: [reloading('a', 0, { deadline: undefined })] };
  const drains = { activeNodes: [draining('a', 0)] };

  test.each([
    [
      'marks a Node that is handed over as done',
      { action: 'Manual', doneNodes: ['z'] },
      lent,
      { doneNodes: ['z', 'a'] },
    ],
    ['calls off a hold that still drains', one, drains, { doneNodes: ['a'], skipNodes: ['a'] }],
    ['calls off a hold that has no plan yet', one, undefined, { doneNodes: ['a'], skipNodes: ['a'] }],
    ['changes nothing the second time', { ...one, doneNodes: ['a'] }, lent, undefined],
  ])('release %s', (_, spec, status, change) => {
    expect(releaseEdit(runOf(spec, status), 'a').change).toEqual(change);
  });

  test('release passes over no Node of a larger run, and says that a cancelled run leaves the cordon', () => {
    expect(() => releaseEdit(runOf({ action: 'Manual' }, drains), 'a')).toThrow('has not handed a over yet');
    expect(() => releaseEdit(runOf({ ...one, state: 'Cancelled' }, lent), 'a')).toThrow('kubectl uncordon a');
  });

  test('that has the Node comes before one that waits for it, and no other run counts', () => {
    const [holding, queued] = [runOf(one, lent), runOf(one, { pendingNodes: [pending('a')] })];
    const others = [runOf({}, drains), runOf(one, { phase: 'Cancelled', pendingNodes: [pending('a')] })];
    expect(manualRunsOf([queued, holding, ...others], 'a')).toEqual([holding]);
    expect(manualRunsOf([queued, ...others], 'a')).toEqual([queued]);
  });

  test.each([
    [one, lent, 0],
    [one, drains, undefined],
    [{ ...one, state: 'Cancelled' }, lent, undefined],
    [one, { phase: 'Failed', failedNodes: [failed('a')] }, 2],
    [one, { phase: 'Succeeded', completedNodes: [completed('a', 0, 1)] }, 3],
  ])('lets hold exit with 0 only while the Node is handed over (%#)', (spec, status, code) => {
    expect(endOfHold(rawRun(spec, status))).toBe(code);
  });
});

describe('a freeze', () => {
  test('has its selector, reason and end', () => {
    expect(freezeManifest({ reason: 'Launch', for: '1h30m', selector: 'pool=gpu' }, T0).spec).toEqual({
      selector: { matchLabels: { pool: 'gpu' } },
      freezes: [{ reason: 'Launch', until: '2030-01-07T11:30:00Z' }],
    });
  });

  test.each([
    [{ for: '2d' }, '--for takes a duration'],
    [{ for: '0' }, '--for takes a duration'],
    [{ selector: '' }, 'is not a selector term'],
    [{ reason: 'x'.repeat(257) }, '--reason takes a text'],
  ])('is refused for bad flags (%#)', (flags, message) => {
    expect(() => freezeManifest({ reason: 'x', ...flags }, T0)).toThrow(message);
  });

  test('is found by its selector in any order, and pruned only when nothing of its policy is in force', () => {
    expect(isSameSelector(parseSelector('a=b,c in (d,e)'), parseSelector('c in (d,e),a=b'))).toBe(true);
    expect(isSameSelector(undefined, parseSelector('a=b'))).toBe(false);
    const over = [{ until: T0 }];
    const policies = [
      { freezes: over },
      { freezes: [{}] },
      { freezes: over, maxUnavailable: 1 },
      { freezes: [], defect: 'x' },
    ];
    expect(policies.map((policy) => isSpent(policy, T0))).toEqual([true, false, false, false]);
  });
});

describe('--as', () => {
  const own = { headers: { Authorization: 'Bearer t', 'Impersonate-Group': ['system:masters'] }, tls: {} };
  const connection = { credentials: async () => own, refresh: async (rejected) => rejected === own };

  test("replaces the kubeconfig's impersonation, and still renews refused credentials", async () => {
    const other = impersonating(connection, { as: 'ada' });
    const credentials = await other.credentials();
    expect(credentials.headers).toEqual({ Authorization: 'Bearer t', 'Impersonate-User': 'ada' });
    expect(await other.refresh(credentials)).toBe(true);
  });

  test.each([{ as: '' }, { asGroup: ['ops'] }])("never falls back on the user's own rights for %j", (flags) => {
    expect(() => impersonating(connection, flags)).toThrow('--as needs the name of a user');
  });
});

describe('completion', () => {
  const program = createProgram({ asPlugin: true });

  test.each([
    ['re', 'reboot release report resume retry :4'],
    ['-n ops unf', 'unfreeze :4'],
    ['contr', ':4'],
    ['freeze --f', '--for :4'],
    ['start x --action re', 'Reboot RestartPod :4'],
    ['report x --output=m', 'markdown :4'],
    ['plan -f ', ':0'],
    ['start ', ':4'],
    ['start x -- ls --a', ':4'],
  ])('of "%s" is %s', async (line, offers) => {
    expect(await complete(program, line.split(' '))).toEqual(offers.split(' '));
  });

  test('tells the value of a flag from an argument', () => {
    const line = readLine(program, '--context prod skip -n ops kernel a w'.split(' '));
    expect(line).toMatchObject({ command: 'skip', slot: 'node', operands: ['kernel', 'a'], partial: 'w' });
    expect(Object.fromEntries(line.flags)).toEqual({ context: ['prod'], namespace: ['ops'] });
  });
});
