import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { stringify } from 'yaml';
import { idToken } from '../unit/kube/client/certificates.ts';
import {
  api,
  bearer,
  CHAIN,
  CLIENT,
  config,
  execUser,
  expectBoth,
  home,
  kubectl,
  LIBRARY,
  oidcUser,
  PLUGIN,
  run,
  startServer,
  TLS,
  write,
} from './kubeconfig-support.ts';

// Each case gives one kubeconfig to kubectl and to the plugin, and compares the identity that the server sees.
describe('the plugin connects as kubectl does', () => {
  test.each([
    ['JSON', () => JSON.stringify(config(), null, '\t'), bearer('t')],
    ['a BOM and CRLF', () => `\uFEFF${stringify(config()).replaceAll('\n', '\r\n')}`, bearer('t')],
    ['null lists', () => [{ clusters: null, contexts: null, users: null }, config()], bearer('t')],
    [
      'anchors and merge keys',
      () =>
        `preferences: {}\nx: &base { token: merged }\n${stringify(config({ user: 'USER' })).replace('USER', '{ <<: *base }')}`,
      bearer('merged'),
    ],
    [
      'a user with 150 aliases',
      () =>
        `${stringify(config({ user: 'USER' })).replace('USER', '&u { token: t }')}${Array.from({ length: 150 }, (_, i) => `  - { name: u${i}, user: *u }\n`).join('')}`,
      bearer('t'),
    ],
    [
      'relative paths',
      () => {
        write('kube/ca', TLS.cert);
        write('kube/crt', CLIENT.cert);
        write('key', CLIENT.key);
        return config({
          cluster: { 'certificate-authority-data': undefined, 'certificate-authority': 'ca' },
          user: { 'client-certificate': './crt', 'client-key': '../key' },
        });
      },
      { namespace: 'default', certificate: 'alice' },
    ],
    [
      'a name and a password',
      () => config({ user: { username: 'a', password: 'b' } }),
      { namespace: 'default', authorization: 'Basic YTpi' },
    ],
    ['a token beside a missing tokenFile', () => config({ user: { token: 't', tokenFile: 'missing' } }), bearer('t')],
    [
      'a token beside a credential plugin',
      () => config({ user: { token: 't', ...execUser('process.exit(1)') } }),
      bearer('t'),
    ],
    ['a valid OIDC token', () => config({ user: oidcUser(9e9) }), bearer(idToken(9e9))],
    ['tls-server-name', () => config({ cluster: { 'tls-server-name': 'api.test' } }), bearer('t')],
    [
      'a plugin that may not read input',
      () =>
        config({ user: execUser('status = { token: `${info.spec.interactive}${require("fs").readFileSync(0)}` }') }),
      bearer('false'),
    ],
  ])('with %s', (_, contents, identity) => expectBoth(identity, contents()));

  test.each([
    ['shop', 'shop'],
    [undefined, 'default'],
  ])("outside a pod with POD_NAMESPACE set, and the context's namespace %s", (namespace, expected) =>
    expectBoth({ ...bearer('t'), namespace: expected }, config({ context: { namespace } }), {
      env: { POD_NAMESPACE: 'pod' },
    }),
  );
});

describe('the plugin connects as kubectl does, and the library alone does not', () => {
  test('but for a plain file, which all three read alike', async () => {
    await expectBoth(bearer('t'), config());
    expect((await run(LIBRARY, config())).identity).toEqual(bearer('t'));
  });

  test.each([
    ['names that two files share', () => [config(), config({ user: { token: 'second' } })], bearer('t')],
    ['a current-context in two files', () => [config(), { 'current-context': 'other' }], bearer('t')],
    ['a missing file', () => [undefined, config()], bearer('t')],
    ['an empty file', () => ['', config()], bearer('t')],
    ['a repeated key', () => `current-context: old\n${stringify(config())}`, bearer('t')],
    ['a second document', () => `${stringify(config())}---\nkind: Config\n`, bearer('t')],
    [
      'an incomplete entry that is not in use',
      () => [config(), { clusters: [{ name: 'old', cluster: {} }], contexts: [{ name: 'old' }] }],
      bearer('t'),
    ],
    ['a tokenFile', () => (write('kube/token', 'filed\n'), config({ user: { tokenFile: 'token' } })), bearer('filed')],
    [
      'a token beside a tokenFile',
      () => (write('kube/token', 'filed\n'), config({ user: { token: 't', tokenFile: 'token' } })),
      bearer('filed'),
    ],
    [
      'insecure-skip-tls-verify: yes',
      () =>
        stringify(
          config({ cluster: { 'certificate-authority-data': undefined, 'insecure-skip-tls-verify': 'YES' } }),
        ).replace('YES', 'yes'),
      bearer('t'),
    ],
    [
      'impersonation',
      () =>
        config({
          user: {
            token: 't',
            as: 'bob',
            'as-uid': '7',
            'as-groups': ['a', 'b'],
            'as-user-extra': { 'a.test/team': ['x'] },
          },
        }),
      {
        ...bearer('t'),
        'impersonate-user': 'bob',
        'impersonate-uid': '7',
        'impersonate-group': 'a, b',
        'impersonate-extra-a.test%2fteam': 'x',
      },
    ],
    [
      'a context without a user',
      async () => (await startServer(), config({ context: { user: undefined } })),
      { namespace: 'default' },
    ],
    [
      'a server without a scheme',
      async () => {
        await startServer();
        return config({
          user: {},
          cluster: { server: `127.0.0.1:${api.port}`, 'certificate-authority-data': undefined },
        });
      },
      { namespace: 'default' },
    ],
    [
      'a user that is not defined',
      async () => {
        await startServer();
        return { ...config(), users: null };
      },
      { namespace: 'default' },
    ],
    [
      'an intermediate certificate as the CA',
      async () => {
        await startServer(CHAIN.tls);
        return config({ cluster: { 'certificate-authority-data': btoa(CHAIN.ca) } });
      },
      bearer('t'),
    ],
    [
      'a plugin that is told about the cluster',
      () =>
        config({
          user: execUser(
            'status = { token: `${info.spec.cluster.server.length > 0}-${atob(info.spec.cluster["certificate-authority-data"]).length}` }',
            { provideClusterInfo: true },
          ),
        }),
      bearer(`true-${TLS.cert.length}`),
    ],
  ])('with %s', async (_, make, identity) => {
    const contents = await make();
    await expectBoth(identity, contents);
    expect((await run(LIBRARY, contents)).identity).not.toEqual(identity);
  });
});

describe('a login', () => {
  test('shows its device code while it waits', async () => {
    const done = JSON.stringify(join(home, 'done'));
    const user = execUser(`console.error('Code: ABCD'); const fs = require('fs');
      while (!fs.existsSync(${done})) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
      fs.rmSync(${done}); status = { token: 'device' }`);
    await expectBoth(bearer('device'), config({ user }), { reply: () => write('done', '') });
  });

  test('is hidden by the library alone', async () => {
    const script = `console.error('Code: ABCD'); console.log('{"status":{"token":"t"}}')`;
    const user = execUser('', { command: process.execPath, args: ['--eval', script] });
    expect(await run(LIBRARY, config({ user }))).toEqual({ code: 0, output: '', identity: bearer('t') });
  });

  // The options are those of util-linux's script, which gives a command a terminal.
  /* oxlint-disable jest/no-standalone-expect -- the rule does not see a test behind a condition */
  (process.platform === 'linux' ? test : test.skip)('reads an answer from the terminal', async () => {
    const user = execUser(
      `console.error('Code:'); const answer = Buffer.alloc(4); require('fs').readSync(0, answer);
      status = { token: info.spec.interactive + '-' + answer }`,
      { interactiveMode: 'Always' },
    );
    for (const command of [kubectl, PLUGIN]) {
      const line = command.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(' ');
      const { identity } = await run(['script', '-qec', line, '/dev/null'], config({ user }), {
        reply: (child) => child.stdin.write('1234\n'),
      });
      expect(identity).toEqual(bearer('true-1234'));
    }
  });

  test.each([
    [/needs a terminal on standard input/, () => execUser('status = { token: "t" }', { interactiveMode: 'Always' })],
    [
      /it is not installed\. Get it from us\./,
      () => execUser('', { command: 'absent-login', installHint: 'Get it\nfrom us.' }),
    ],
    [/OIDC token is missing or has expired: run `kubectl/, () => oidcUser(1)],
  ])('that kubectl cannot make either is one line: %s', async (message, user) => {
    const contents = config({ user: user() });
    expect(await run(kubectl, contents)).toMatchObject({ code: 1, identity: undefined });
    const { code, output, identity } = await run(PLUGIN, contents);
    expect({ code, identity, lines: output.trim().split('\n') }).toEqual({
      code: 1,
      identity: undefined,
      lines: [expect.stringMatching(message)],
    });
  });
});
