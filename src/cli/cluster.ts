import { GROUP, NODE_RELOADS } from '../api/constants.ts';
import { KubeClient } from '../kube/client/client.ts';
import { hasCode } from '../kube/client/errors.ts';
import { HttpTransport } from '../kube/client/http-transport.ts';
import { pathOf } from '../kube/client/resources.ts';
import type { RawRun } from '../model/run.ts';

/** The flags that every command of the plugin has. */
export interface CommonOptions {
  namespace?: string;
  context?: string;
  kubeconfig?: string;
  output?: 'json' | 'yaml';
}

export interface Session {
  client: KubeClient;
  /** The flag's, else the context's. */
  namespace: string;
}

/** Flux undoes the edits of any manager whose name starts with `kubectl`, which would resume a paused run. */
const FIELD_MANAGER = 'nodereload-plugin';

export const CRD_MISSING = `the cluster has no resource ${NODE_RELOADS.plural}.${GROUP}; install the nodereload chart`;

export async function withCluster<T>(options: CommonOptions, work: (cluster: Session) => Promise<T>): Promise<T> {
  // Imported here, so that help and usage errors do not wait for the library.
  const { loadConnection } = await import('../kube/client/connection.ts');
  const connection = loadConnection({ kubeconfig: options.kubeconfig, context: options.context });
  // A login can take longer than a request's deadline.
  await connection.credentials();
  const transport = new HttpTransport(connection);
  try {
    return await work({
      client: new KubeClient(transport, FIELD_MANAGER),
      namespace: options.namespace || connection.kubectlNamespace || 'default',
    });
  } finally {
    transport.close();
  }
}

/** A 404 about an object or a namespace names it. One about a resource that is not served names nothing. */
export function isCrdMissing(error: unknown): boolean {
  return hasCode(error, 404) && !/"[^"]*" not found/.test(error.message);
}

/** Takes a name as kubectl does: bare, or after its kind, as `-o name` prints it. */
function bareName(name: string): string {
  return name.replace(/^(nr|nodereloads?)(\.nodereload\.io)?\//i, '');
}

export function qualifiedName({ metadata }: RawRun): string {
  return `nodereload.${GROUP}/${metadata.name}`;
}

export async function getRun({ client, namespace }: Session, name: string): Promise<RawRun> {
  const path = pathOf(NODE_RELOADS, { namespace, name: bareName(name) });
  try {
    return (await client.transport.request({ method: 'GET', path })) as RawRun;
  } catch (error) {
    if (!hasCode(error, 404)) throw error;
    const absent = `there is no run "${bareName(name)}" in namespace ${namespace}; list them with: kubectl get nr -A`;
    throw new Error(isCrdMissing(error) ? CRD_MISSING : absent, { cause: error });
  }
}

/** With strict field validation, as kubectl asks for it: a mistyped field is refused, not dropped. */
export function createRun(
  { client, namespace }: Session,
  manifest: unknown,
  { dryRun }: { dryRun: boolean },
): Promise<RawRun> {
  return client.create(NODE_RELOADS, { namespace }, manifest, { dryRun, strict: true });
}
