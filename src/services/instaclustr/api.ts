import * as z from 'zod';
import type { Cluster } from '../../actions/action.ts';
import type { Operation } from '../../api/nodereload/status.ts';
import { clip } from '../../api/text.ts';
import { type Problem, ProblemError } from '../../model/problem.ts';
import type { Run } from '../../model/run.ts';
import { messageOf } from '../../util/errors.ts';
import { parseJson } from '../../util/json.ts';
import { RateLimiter } from '../../util/rate-limiter.ts';
import { type Http, urlUnder } from '../http.ts';
import { type Credentials, readCredentials, secretNameOf } from './credentials.ts';

export interface InstaclustrOptions {
  url: URL;
  requestsPerSecond: number;
  timeoutMs: number;
  /** Throws if this process may no longer act. */
  fence?: () => void;
  /** Is told of each wait for the rate limit, which is no sign of being stuck. */
  excuse?: (wait: Promise<void>) => Promise<void>;
}

export interface Reply {
  status: number;
  /** Undefined for a body that is empty, not JSON, or too large. */
  json: unknown;
  empty: boolean;
  retryAfterMs?: number;
  credentials: Credentials;
}

const CREDENTIALS_TTL_MS = 30_000;
const LONGEST_RETRY_AFTER_MS = 60_000;

const text = z.string().optional().catch(undefined);
const operationSchema = z.object({
  operationId: text,
  status: text,
  message: text,
  timeCreated: text,
  timeModified: text,
});
const errorSchema = z.object({ message: text, error: text, errors: z.array(z.object({ message: text })).catch([]) });
// Names no other field: the body can hold the cluster's password.
const clusterSchema = z.object({
  dataCentres: z.array(
    z.object({ nodes: z.array(z.object({ id: z.string().min(1), rack: text, status: text })).default([]) }),
  ),
});

export function operationIn({ json, credentials }: Reply): Operation | undefined {
  const fields = Object.entries(operationSchema.safeParse(json).data ?? {}).flatMap(([key, value]) =>
    value ? [[key, clip(credentials.redact(value), key === 'message' ? 512 : 48)] as const] : [],
  );
  return fields.length > 0 ? Object.fromEntries(fields) : undefined;
}

export function wordsOf({ status, json, credentials }: Reply): string {
  const body = status >= 300 ? errorSchema.safeParse(json).data : { message: 'the reply cannot be read' };
  const words = body?.message ?? (body && 'errors' in body ? (body.errors[0]?.message ?? body.error) : undefined);
  return `Instaclustr answered HTTP ${status}${words ? `: ${clip(credentials.redact(words), 300)}` : ''}`;
}

export function problemIn(run: Run, reply: Reply): Problem {
  const { status, retryAfterMs } = reply;
  if (status === 401 || status === 403) {
    const message = `${wordsOf(reply)}; put a user name and a Provisioning API key that may write into Secret ${run.namespace}/${secretNameOf(run)}`;
    return { class: 'User', reason: 'CredentialsRefused', message };
  }
  if (status >= 300 && status < 400) {
    return {
      class: 'User',
      reason: 'Redirected',
      message: `${wordsOf(reply)}, a redirect, which is never followed; check --instaclustr-url`,
    };
  }
  return { class: 'API', reason: 'InstaclustrUnavailable', message: wordsOf(reply), retryAfterMs };
}

/** A URL resolves `.` and `..` even when they are escaped. */
export function isAddressable(id: string): boolean {
  return !/^\.\.?$|\p{Cs}/u.test(id);
}

/** The three calls of Instaclustr's Cluster Management API that a reload needs. */
export class InstaclustrApi {
  private readonly rate: RateLimiter;
  private readonly credentials = new Map<string, { value: Credentials; readAt: number }>();

  constructor(
    private readonly cluster: Cluster,
    private readonly options: InstaclustrOptions,
    private readonly http: Http,
  ) {
    this.rate = new RateLimiter(options.requestsPerSecond, 1, cluster.clock);
  }

  /** Undefined for a node that was never reloaded, which may read as a 404 or as any kind of nothing. */
  async latestOperation(run: Run, nodeID: string): Promise<Operation | undefined> {
    const reply = await this.call(run, 'GET', reloadPath(nodeID));
    // An ID that they cannot parse is left for the POST to fail, in their words.
    if (reply.status === 404 || reply.status === 400) return undefined;
    if (reply.status < 300 && (reply.empty || reply.json !== undefined)) return operationIn(reply);
    throw new ProblemError(problemIn(run, reply));
  }

  startReload(run: Run, nodeID: string): Promise<Reply> {
    return this.call(run, 'POST', reloadPath(nodeID));
  }

  /** Undefined if there is no such cluster. */
  async nodesOf(run: Run, clusterID: string): Promise<{ id: string; rack: string }[] | undefined> {
    if (!isAddressable(clusterID)) return undefined;
    const path = `/cluster-management/v2/resources/applications/postgresql/clusters/v2/${encodeURIComponent(clusterID)}/`;
    const reply = await this.call(run, 'GET', path);
    if (reply.status === 404 || reply.status === 400) return undefined;
    const cluster = reply.status < 300 && clusterSchema.safeParse(reply.json).data;
    if (!cluster) throw new ProblemError(problemIn(run, reply));
    const nodes = cluster.dataCentres.flatMap((centre) => centre.nodes).filter(({ status }) => status !== 'DELETED');
    return [...new Map(nodes.map(({ id, rack = '' }) => [id.toLowerCase(), { id, rack }])).values()];
  }

  forget(runUID: string): void {
    this.credentials.delete(runUID);
  }

  private async credentialsOf(run: Run): Promise<Credentials> {
    const { client, clock } = this.cluster;
    const cached = this.credentials.get(run.uid);
    if (cached && clock.now() - cached.readAt < CREDENTIALS_TTL_MS) return cached.value;
    const value = await readCredentials(client, run);
    this.credentials.set(run.uid, { value, readAt: clock.now() });
    return value;
  }

  private async call(run: Run, method: 'GET' | 'POST', path: string): Promise<Reply> {
    const { url, timeoutMs, fence, excuse = (wait) => wait } = this.options;
    const credentials = await this.credentialsOf(run);
    await excuse(this.rate.take());
    fence?.();
    const headers = { authorization: credentials.authorization(), accept: 'application/json' };
    const { status, body, retryAfter } = await this.http({
      method,
      url: urlUnder(url, path),
      headers,
      timeoutMs,
    }).catch((error: unknown) => {
      const message = `cannot reach Instaclustr: ${credentials.redact(messageOf(error))}`;
      throw new ProblemError({ class: 'API', reason: 'InstaclustrUnavailable', message });
    });
    if (status === 401 || status === 403) this.forget(run.uid);
    const retryAfterMs = Math.min(Number(retryAfter) * 1000, LONGEST_RETRY_AFTER_MS) || undefined;
    return { status, json: parseJson(body), empty: body?.trim() === '', retryAfterMs, credentials };
  }
}

function reloadPath(nodeID: string): string {
  return `/cluster-management/v2/operations/applications/postgresql/nodes/v2/${encodeURIComponent(nodeID)}/reload`;
}
