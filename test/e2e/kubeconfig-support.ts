import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { beforeEach, expect } from '@jest/globals';
import { stringify } from 'yaml';
import { PROJECT_ROOT } from '../sandbox/jest.ts';
import { tool } from '../sandbox/tools/find.ts';
import { idToken, selfSigned, signedByIntermediate } from '../unit/kube/client/certificates.ts';
import { afterTest, json, serve } from '../unit/kube/support.ts';

export const TLS = selfSigned('api.test');
export const CLIENT = selfSigned('alice');
export const CHAIN = signedByIntermediate('api.test');
const EXEC_VERSION = 'client.authentication.k8s.io/v1';
export const PLUGIN = [process.execPath, join(PROJECT_ROOT, 'dist/nodereload.js'), 'status', 'x'];

// What KubeConfig does on its own, in a process of its own since it reads the environment.
export const LIBRARY = [
  process.execPath,
  '--input-type=module',
  '--eval',
  `
  import { KubeConfig } from ${JSON.stringify(join(PROJECT_ROOT, 'node_modules/@kubernetes/client-node/dist/config.js'))};
  import https from 'node:https';
  const config = new KubeConfig();
  config.loadFromDefault();
  const options = {};
  await config.applyToHTTPSOptions(options);
  https.get(config.getCurrentCluster().server + '/namespaces/default/', options, (reply) => reply.resume());`,
];

// kubectl reads these before it asks for an object.
const DISCOVERY = {
  '/api': { kind: 'APIVersions', versions: ['v1'] },
  '/apis': { kind: 'APIGroupList', groups: [] },
  '/api/v1': {
    kind: 'APIResourceList',
    groupVersion: 'v1',
    resources: [{ name: 'pods', kind: 'Pod', namespaced: true, verbs: ['get'] }],
  },
};

export let home, api, kubectl;

/** Replaces the test's API server. Without `tls` it speaks plain HTTP. */
export async function startServer(tls?) {
  api = await serve(
    (request, response) => {
      request.certificate = request.socket.getPeerCertificate?.().subject?.CN;
      if (DISCOVERY[request.path]) return json(response, 200, DISCOVERY[request.path]);
      json(response, 404, {
        apiVersion: 'v1',
        status: 'Failure',
        kind: 'Status',
        code: 404,
        message: 'nodereloads "x" not found',
      });
    },
    tls && { ...tls, requestCert: true, rejectUnauthorized: false },
  );
}

beforeEach(async () => {
  home = mkdtempSync(join(tmpdir(), 'kubeconfig-'));
  afterTest(() => rmSync(home, { recursive: true }));
  await startServer(TLS);
  kubectl = [await tool('kubectl'), 'get', 'pods', 'x'];
});

export function write(name, content) {
  const file = join(home, name);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, typeof content === 'string' ? content : stringify(content), { mode: 0o700 });
  return file;
}

export const config = ({ user = { token: 't' }, cluster = {}, context = {} } = {}) => ({
  apiVersion: 'v1',
  kind: 'Config',
  'current-context': 'main',
  contexts: [{ name: 'main', context: { cluster: 'main', user: 'main', ...context } }],
  clusters: [{ name: 'main', cluster: { server: api.url, 'certificate-authority-data': btoa(TLS.cert), ...cluster } }],
  users: [{ name: 'main', user }],
});

/** The script sets `status`. It is beside the kubeconfig, which is not in the working directory. */
export function execUser(script, exec = {}) {
  write(
    'kube/login.cjs',
    `#!${process.execPath}
    const info = JSON.parse(process.env.KUBERNETES_EXEC_INFO); let status; ${script};
    console.log(JSON.stringify({ apiVersion: info.apiVersion, kind: 'ExecCredential', status }));`,
  );
  return { exec: { apiVersion: EXEC_VERSION, command: './login.cjs', interactiveMode: 'IfAvailable', ...exec } };
}

export const oidcUser = (exp) => ({
  'auth-provider': { name: 'oidc', config: { 'id-token': idToken(exp), 'client-id': 'c', 'idp-issuer-url': api.url } },
});

/** Answers the plugin's prompt through `reply`, once the prompt has been shown. */
export async function run([command, ...args], contents, { env = {}, reply } = {}) {
  const files = [contents]
    .flat()
    .map((content, index) => (content === undefined ? join(home, 'missing') : write(`kube/${index}`, content)));
  api.requests.length = 0;
  const child = spawn(command, args, {
    cwd: home,
    env: { PATH: process.env.PATH, HOME: home, KUBECONFIG: files.join(delimiter), ...env },
  });
  afterTest(() => child.kill());
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk) => {
      output += chunk;
      if (reply && String(chunk).includes('Code:')) reply(child);
    });
  }
  if (!reply) child.stdin.end();
  const [code] = await once(child, 'close');
  const request = api.requests.findLast(({ path }) => path.includes('/namespaces/'));
  const identity = request && {
    namespace: /namespaces\/([^/]+)/.exec(request.path)[1],
    ...(request.certificate && { certificate: request.certificate }),
    ...Object.fromEntries(
      Object.entries(request.headers).filter(([name]) => /^(authorization|impersonate)/.test(name)),
    ),
  };
  return { code, output, identity };
}

export const bearer = (token) => ({ namespace: 'default', authorization: `Bearer ${token}` });

export async function expectBoth(identity, contents, options?) {
  expect(await run(kubectl, contents, options)).toEqual(expect.objectContaining({ identity }));
  expect(await run(PLUGIN, contents, options)).toEqual(expect.objectContaining({ identity }));
}
