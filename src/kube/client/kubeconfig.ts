import { existsSync, readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { parse, YAMLParseError } from 'yaml';
import * as z from 'zod';
import { messageOf } from '../../util/errors.ts';

export interface ConnectionOptions {
  kubeconfig?: string;
  context?: string;
  env?: NodeJS.ProcessEnv;
  serviceAccountDirectory?: string;
}

/** One context, with every path made absolute. */
export interface Target {
  context?: string;
  namespace?: string;
  cluster: z.infer<ReturnType<typeof clusterSchema>>;
  user: z.infer<ReturnType<typeof userSchema>>;
}

type Kubeconfig = z.infer<ReturnType<typeof kubeconfigSchema>>;

const SERVICE_ACCOUNT_DIRECTORY = '/var/run/secrets/kubernetes.io/serviceaccount';

/** Looks where kubectl does: the flag, the files of KUBECONFIG, ~/.kube/config, and the pod's ServiceAccount. */
export function findTarget(options: ConnectionOptions): Target {
  const { kubeconfig, context, env = process.env } = options;
  if (kubeconfig) return selectContext([kubeconfig], context);
  const candidates = env.KUBECONFIG
    ? env.KUBECONFIG.split(delimiter).filter(Boolean)
    : [join(env.HOME ?? homedir(), '.kube', 'config')];
  const files = candidates.filter((file) => existsSync(file));
  if (files.length > 0) return selectContext(files, context);
  // Someone who named a file or a context meant that cluster, and not the one that this pod happens to be in.
  const target = env.KUBECONFIG || context ? undefined : inCluster(env, options.serviceAccountDirectory);
  if (target) return target;
  throw new Error(`no kubeconfig at ${candidates.join(' or ')}: name one with --kubeconfig or KUBECONFIG`);
}

export function readText(what: string, file: string): string {
  try {
    return readFileSync(file, 'utf8');
  } catch (error) {
    const why = (error as NodeJS.ErrnoException).code === 'ENOENT' ? 'no such file' : messageOf(error);
    throw new Error(`cannot read the ${what} ${file}: ${why}`, { cause: error });
  }
}

function inCluster(env: NodeJS.ProcessEnv, directory = SERVICE_ACCOUNT_DIRECTORY): Target | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  const tokenFile = join(directory, 'token');
  const namespaceFile = join(directory, 'namespace');
  if (!host || !port || !existsSync(tokenFile)) return undefined;
  return {
    namespace: existsSync(namespaceFile) ? readText('namespace file', namespaceFile).trim() : undefined,
    cluster: {
      server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
      'certificate-authority': join(directory, 'ca.crt'),
    },
    user: { tokenFile },
  };
}

/** Where files disagree, the first wins. */
function selectContext(files: string[], wanted: string | undefined): Target {
  const configs = files.map(readKubeconfig);
  const source = `the kubeconfig ${files.join(delimiter)}`;
  const named = <Entry extends { name: string }>(
    what: string,
    name: string,
    entriesOf: (config: Kubeconfig) => Entry[] | null | undefined,
  ): Entry => {
    const entry = configs.flatMap((config) => entriesOf(config) ?? []).find((other) => other.name === name);
    if (!entry) throw new Error(`${source} has no ${what} named ${JSON.stringify(name)}`);
    return entry;
  };
  if (!configs.some((config) => config.contexts?.length)) throw new Error(`${source} is empty: it has no contexts`);
  const name = wanted || configs.map((config) => config['current-context']).find(Boolean);
  if (!name) throw new Error(`${source} has no current-context: choose one with --context`);
  const { context } = named('context', name, (config) => config.contexts);
  const { cluster } = named('cluster', context.cluster ?? '', (config) => config.clusters);
  const user = context.user ? named('user', context.user, (config) => config.users).user : undefined;
  return { context: name, namespace: context.namespace ?? undefined, cluster, user: user ?? {} };
}

function readKubeconfig(file: string): Kubeconfig {
  const source = readText('kubeconfig', file);
  let document: unknown;
  try {
    document = parse(source, { logLevel: 'error', uniqueKeys: false });
  } catch (error) {
    // The parser's own message quotes the file, which holds secrets.
    const line = error instanceof YAMLParseError ? error.linePos?.[0].line : undefined;
    throw new Error(`the kubeconfig ${file} is not valid YAML${line ? ` at line ${line}` : ''}`);
  }
  const { data, error } = kubeconfigSchema(dirname(file)).safeParse(document ?? {});
  if (data) return data;
  const [issue] = error.issues;
  throw new Error(`the kubeconfig ${file} is malformed at ${issue?.path.join('.') || 'its top'}: ${issue?.message}`);
}

/* oxlint-disable typescript/explicit-function-return-type -- the types are inferred from these schemas */

const text = z.string().nullish();

function pathSchema(directory: string) {
  return text.transform((file) => file && resolve(directory, file)).optional();
}

function clusterSchema(directory: string) {
  return z.object({
    server: text,
    'certificate-authority': pathSchema(directory),
    'certificate-authority-data': text,
    'insecure-skip-tls-verify': z.boolean().nullish(),
    'tls-server-name': text,
    'proxy-url': text,
  });
}

function userSchema(directory: string) {
  const exec = z.object({
    apiVersion: text,
    // A bare name is looked up on PATH.
    command: z.string().transform((command) => (/[/\\]/.test(command) ? resolve(directory, command) : command)),
    args: z.array(z.string()).nullish(),
    env: z.array(z.object({ name: z.string(), value: z.string() })).nullish(),
    provideClusterInfo: z.boolean().nullish(),
  });
  return z.object({
    token: text,
    tokenFile: pathSchema(directory),
    'client-certificate': pathSchema(directory),
    'client-certificate-data': text,
    'client-key': pathSchema(directory),
    'client-key-data': text,
    username: text,
    password: text,
    as: text,
    'as-uid': text,
    'as-groups': z.array(z.string()).nullish(),
    'as-user-extra': z.record(z.string(), z.array(z.string())).nullish(),
    exec: exec.nullish(),
    'auth-provider': z.object({ name: z.string(), config: z.record(z.string(), z.unknown()).nullish() }).nullish(),
  });
}

function kubeconfigSchema(directory: string) {
  const name = z.string();
  const context = z.object({ cluster: text, user: text, namespace: text });
  return z.object({
    'current-context': text,
    contexts: z.array(z.object({ name, context })).nullish(),
    clusters: z.array(z.object({ name, cluster: clusterSchema(directory) })).nullish(),
    users: z.array(z.object({ name, user: userSchema(directory).nullish() })).nullish(),
  });
}
