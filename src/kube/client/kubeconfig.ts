import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { Cluster, User } from '@kubernetes/client-node/dist/config_types.js';
import { parseDocument } from 'yaml';
import * as z from 'zod';
import { messageOf } from '../../util/errors.ts';
import { execSchema } from './exec-plugin.ts';

export interface KubeconfigOptions {
  kubeconfig?: string;
  context?: string;
  /** Stands for `/` in the path of the pod's ServiceAccount. */
  podRoot?: string;
}

export interface KubeContext {
  name?: string;
  namespace?: string;
  cluster: Cluster;
  user: Omit<User, 'exec'> & z.infer<typeof userSchema> & { directory?: string };
}

/** The library drops these fields of a user, or passes them on unchecked. */
const userSchema = z.object({
  tokenFile: z.string().nullish(),
  'as-uid': z.string().nullish(),
  'as-groups': z.array(z.string()).nullish(),
  'as-user-extra': z.record(z.string(), z.array(z.string())).nullish(),
  'auth-provider': z.object({ name: z.string(), config: z.record(z.string(), z.unknown()).nullish() }).nullish(),
  exec: execSchema.nullish(),
});
const list = z.array(z.unknown()).nullish();
const users = z.array(z.object({ name: z.string().nullish(), user: userSchema.nullish() })).nullish();
const fileSchema = z.object({ clusters: list, contexts: list, users });

/** Looks where kubectl does. The library's own search fails on a missing file, and on a name that two files share. */
export function findContext({ kubeconfig, context: wanted, podRoot }: KubeconfigOptions): KubeContext {
  const { KUBECONFIG, HOME = homedir() } = process.env;
  const candidates = KUBECONFIG ? KUBECONFIG.split(delimiter).filter(Boolean) : [join(HOME, '.kube', 'config')];
  const files = kubeconfig ? [kubeconfig] : candidates.filter((file) => existsSync(file));
  // Someone who named a file or a context meant that cluster, and not the one that this pod happens to be in.
  const pod = files.length > 0 || KUBECONFIG || wanted ? undefined : podContext(podRoot);
  if (pod) return pod;
  if (!files[0])
    throw new Error(`no kubeconfig at ${candidates.join(' or ')}: name one with --kubeconfig or KUBECONFIG`);

  const configs = files.map(loadFile);
  const first = <T>(read: (config: KubeConfig) => T, fault: string): NonNullable<T> => {
    const found = configs.map(read).find(Boolean);
    if (!found) throw new Error(`the kubeconfig ${files.join(delimiter)} ${fault}`);
    return found;
  };
  first((config) => config.contexts[0], 'is empty: it has no contexts');
  const name = wanted || first((config) => config.currentContext, 'has no current-context: choose one with --context');
  const context = first((config) => config.getContextObject(name), `has no context named "${name}"`);
  const cluster = first(
    (config) => config.getCluster(context.cluster),
    `has no cluster named "${context.cluster}" that has a server`,
  );
  // kubectl takes a bare host and port for plain HTTP.
  const server = (cluster.server.includes('://') ? cluster.server : `http://${cluster.server}`).replace(/\/+$/, '');
  if (!/^https?:/.test(server) || !URL.canParse(server)) {
    throw new Error(`the server of context "${name}" is not an https URL: "${cluster.server}"`);
  }
  const user = configs.map((config) => config.getUser(context.user)).find(Boolean);
  // Plain HTTP, as to `kubectl proxy`, needs no user.
  if (context.user && server.startsWith('https:')) first(() => user, `has no user named "${context.user}"`);
  // The library leaves out the cluster's TLS settings unless there is a user.
  return { name, namespace: context.namespace, cluster: { ...cluster, server }, user: user ?? { name: 'anonymous' } };
}

/** The pod's ServiceAccount, if this is a pod. */
export function podContext(root?: string): KubeContext | undefined {
  if (!process.env.KUBERNETES_SERVICE_HOST || !process.env.KUBERNETES_SERVICE_PORT) return undefined;
  const config = new KubeConfig();
  config.loadFromCluster(root);
  const cluster = config.getCurrentCluster();
  const tokenFile = join(dirname(cluster?.caFile ?? ''), 'token');
  if (!cluster || !existsSync(tokenFile)) return undefined;
  // The library takes ports 80, 8001 and 8080 for plain HTTP.
  const server = cluster.server.replace(/^http:/, 'https:');
  const namespace = process.env.POD_NAMESPACE || config.contexts[0]?.namespace?.trim();
  return { namespace, cluster: { ...cluster, server }, user: { name: 'pod', tokenFile } };
}

export function readText(what: string, file: string): string {
  try {
    return readFileSync(file, 'utf8');
  } catch (error) {
    const why = (error as NodeJS.ErrnoException).code === 'ENOENT' ? 'no such file' : messageOf(error);
    throw new Error(`cannot read the ${what} ${file}: ${why}`, { cause: error });
  }
}

function loadFile(file: string): KubeConfig {
  // The library's parser refuses an empty file, a repeated key and a second document, and its errors quote secrets.
  const yaml = parseDocument(readText('kubeconfig', file), { logLevel: 'silent', uniqueKeys: false, merge: true });
  const line = yaml.errors[0]?.linePos?.[0].line;
  if (yaml.errors[0]) throw new Error(`the kubeconfig ${file} is not valid YAML at line ${line ?? 1}`);
  const directory = resolve(dirname(file));
  const config = new KubeConfig();
  try {
    // kubectl reads YAML 1.1, where `yes` is true.
    const reviver = (key: unknown, value: unknown): unknown =>
      key === 'insecure-skip-tls-verify' ? /^(true|y|yes|on)$/i.test(String(value)) : value;
    const document: unknown = yaml.toJS({ maxAliasCount: 10_000, reviver }) ?? {};
    const entries = fileSchema.parse(document).users ?? [];
    // kubectl accepts an incomplete entry that is not in use.
    config.loadFromString(JSON.stringify(document), { onInvalidEntry: 'filter' });
    config.makePathsAbsolute(directory);
    for (const user of config.users)
      Object.assign(user, entries.find(({ name }) => name === user.name)?.user, { directory });
    return config;
  } catch (error) {
    const issue = error instanceof z.ZodError ? error.issues[0] : undefined;
    const where = issue ? ` at ${issue.path.join('.') || 'its top'}` : '';
    throw new Error(`the kubeconfig ${file} is malformed${where}: ${issue?.message ?? messageOf(error)}`);
  }
}
