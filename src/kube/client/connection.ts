import type { OutgoingHttpHeaders } from 'node:http';
import { isDeepStrictEqual } from 'node:util';
// The package's index loads every API class and model, and its KubeConfig ignores tokenFile and as-groups.
import { ExecAuth } from '@kubernetes/client-node/dist/exec_auth.js';
import { type Clock, monotonicClock } from '../../util/clock.ts';
import { messageOf } from '../../util/errors.ts';
import { type ConnectionOptions, findTarget, readText, type Target } from './kubeconfig.ts';
import { isLoopback, proxyFor } from './proxy.ts';

export interface Credentials {
  headers: OutgoingHttpHeaders;
  tls: { ca?: string; cert?: string; key?: string; servername?: string; rejectUnauthorized?: boolean };
}

export interface Connection {
  readonly server: string;
  readonly namespace: string;
  readonly proxy?: URL;
  credentials(): Promise<Credentials>;
  /** Reads the credentials afresh after a 401. True if they differ from the rejected ones, so a retry may pass. */
  refresh(rejected: Credentials): Promise<boolean>;
}

/** The kubelet rotates a pod's token minutes before it expires. */
const CREDENTIALS_TTL_MS = 60_000;

/** Finds the cluster as kubectl does, or throws an error of one line. */
export function loadConnection(options: ConnectionOptions = {}, clock: Clock = monotonicClock): Connection {
  return new ConfiguredConnection(options, clock);
}

class ConfiguredConnection implements Connection {
  readonly server: string;
  readonly namespace: string;
  readonly proxy?: URL;
  private target: Target;
  private plugin = new ExecAuth();
  private current?: { credentials: Credentials; at: number };
  private loading?: Promise<Credentials>;
  private loadingSince = 0;

  constructor(
    private readonly options: ConnectionOptions,
    private readonly clock: Clock,
  ) {
    const env = options.env ?? process.env;
    this.target = findTarget(options);
    this.server = serverOf(this.target);
    this.namespace = env.POD_NAMESPACE || this.target.namespace || 'default';
    this.proxy = proxyFor(new URL(this.server), this.target.cluster['proxy-url'], env);
    // A missing file should stop the start, not the first request.
    storedCredentials(this.target);
  }

  credentials(): Promise<Credentials> {
    if (!this.current) return this.load();
    // Loading in the background keeps a slow plugin from delaying a Lease's renewal. If it fails, a 401 will say so.
    if (this.clock.now() - this.current.at >= CREDENTIALS_TTL_MS) {
      this.current.at = this.clock.now();
      this.load().catch(() => undefined);
    }
    return Promise.resolve(this.current.credentials);
  }

  async refresh(rejected: Credentials): Promise<boolean> {
    if (this.current?.credentials === rejected) {
      this.current = undefined;
      this.loading = undefined;
      this.plugin = new ExecAuth();
      this.rereadTarget();
    }
    return !isDeepStrictEqual(await this.credentials(), rejected);
  }

  /** Takes new credentials from a rewritten kubeconfig, but never follows it to another context or server. */
  private rereadTarget(): void {
    try {
      const target = findTarget({ ...this.options, context: this.target.context });
      if (serverOf(target) === this.server) this.target = target;
    } catch {
      // The file may be half written. The next 401 reads it again.
    }
  }

  private load(): Promise<Credentials> {
    // Callers share one load, but not for ever: a plugin may hang.
    if (this.loading && this.clock.now() - this.loadingSince < CREDENTIALS_TTL_MS) return this.loading;
    this.loadingSince = this.clock.now();
    const loading = this.gather()
      .then((credentials) => {
        if (this.loading === loading) this.current = { credentials, at: this.clock.now() };
        return credentials;
      })
      .finally(() => {
        if (this.loading === loading) this.loading = undefined;
      });
    return (this.loading = loading);
  }

  private async gather(): Promise<Credentials> {
    const { headers, tls } = storedCredentials(this.target);
    const issued = await this.issuedCredentials();
    const credentials = { headers: { ...issued.headers, ...headers }, tls: { ...tls } };
    if (issued.cert) Object.assign(credentials.tls, { cert: issued.cert, key: issued.key });
    // No secret crosses a network in the clear.
    const url = new URL(this.server);
    if (url.protocol === 'http:' && !isLoopback(url)) delete credentials.headers.Authorization;
    return credentials;
  }

  private async issuedCredentials(): Promise<{ headers: OutgoingHttpHeaders; cert?: string; key?: string }> {
    const { exec, 'auth-provider': authProvider } = this.target.user;
    const issued = { headers: {} };
    try {
      if (exec) {
        const env = [...(exec.env ?? []), { name: 'KUBERNETES_EXEC_INFO', value: execInfo(this.target) }];
        await this.plugin.applyAuthentication({ name: 'user', exec: { ...exec, args: exec.args ?? [], env } }, issued);
      } else if (authProvider) {
        const { OpenIDConnectAuth } = await import('@kubernetes/client-node/dist/oidc_auth.js');
        await new OpenIDConnectAuth().applyAuthentication({ name: 'user', authProvider }, issued);
      }
    } catch (error) {
      // A parser's message would quote the output, which may hold a secret.
      const why =
        error instanceof SyntaxError ? 'its output is not JSON' : messageOf(error).trim().replace(/\s+/g, ' ');
      throw new Error(`the credential plugin ${exec?.command ?? authProvider?.name} failed: ${why}`, { cause: error });
    }
    return issued;
  }
}

function serverOf({ cluster, context }: Target): string {
  const server = cluster.server ?? '';
  if (!/^https?:\/\//.test(server) || !URL.canParse(server)) {
    throw new Error(`the server of context ${JSON.stringify(context)} is not an https URL: ${JSON.stringify(server)}`);
  }
  return server.replace(/\/+$/, '');
}

function storedCredentials({ cluster, user }: Target): Credentials {
  const provider = user['auth-provider']?.name;
  if (provider && provider !== 'oidc') {
    throw new Error(`the kubeconfig's auth-provider ${JSON.stringify(provider)} is not supported: use an exec plugin`);
  }
  const headers = impersonation(user);
  const token = user.tokenFile ? readText('token file', user.tokenFile) : user.token;
  if (token) headers.Authorization = `Bearer ${token.trim()}`;
  else if (user.username) {
    headers.Authorization = `Basic ${Buffer.from(`${user.username}:${user.password ?? ''}`).toString('base64')}`;
  }
  const tls: Credentials['tls'] = {
    ca: pem('certificate authority', cluster['certificate-authority-data'], cluster['certificate-authority']),
    cert: pem('client certificate', user['client-certificate-data'], user['client-certificate']),
    key: pem('client key', user['client-key-data'], user['client-key']),
    rejectUnauthorized: !cluster['insecure-skip-tls-verify'],
  };
  if (cluster['tls-server-name']) tls.servername = cluster['tls-server-name'];
  return { headers, tls };
}

function impersonation(user: Target['user']): OutgoingHttpHeaders {
  const headers: OutgoingHttpHeaders = {};
  if (user.as) headers['Impersonate-User'] = user.as;
  if (user['as-uid']) headers['Impersonate-Uid'] = user['as-uid'];
  if (user['as-groups']?.length) headers['Impersonate-Group'] = user['as-groups'];
  for (const [key, values] of Object.entries(user['as-user-extra'] ?? {})) {
    headers[`Impersonate-Extra-${encodeURIComponent(key)}`] = values;
  }
  return headers;
}

function pem(what: string, base64: string | null | undefined, file: string | null | undefined): string | undefined {
  if (base64) return Buffer.from(base64, 'base64').toString();
  return file ? readText(what, file) : undefined;
}

function execInfo(target: Target): string {
  const { exec } = target.user;
  const ca = storedCredentials(target).tls.ca;
  const cluster = exec?.provideClusterInfo
    ? { ...target.cluster, 'certificate-authority-data': ca && Buffer.from(ca).toString('base64') }
    : undefined;
  return JSON.stringify({
    apiVersion: exec?.apiVersion,
    kind: 'ExecCredential',
    spec: { interactive: false, cluster },
  });
}
