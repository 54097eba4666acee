import { type ChildProcess, spawn } from 'node:child_process';
import type { RequestOptions } from 'node:https';
import { resolve } from 'node:path';
import { isatty } from 'node:tty';
import { exportCluster, type Cluster } from '@kubernetes/client-node/dist/config_types.js';
import { ExecAuth } from '@kubernetes/client-node/dist/exec_auth.js';
import * as z from 'zod';
import { messageOf } from '../../util/errors.ts';

export const execSchema = z.object({
  apiVersion: z.string().nullish(),
  command: z.string().default(''),
  args: z.array(z.string()).nullish(),
  env: z.array(z.object({ name: z.string(), value: z.string() })).nullish(),
  installHint: z.string().nullish(),
  interactiveMode: z.string().nullish(),
  provideClusterInfo: z.boolean().nullish(),
});

/** The library's `ExecAuth` hides a plugin's prompts, gives it no input and sets no KUBERNETES_EXEC_INFO. */
export function execPlugin(
  exec: z.infer<typeof execSchema>,
  directory: string,
  cluster: Cluster,
): (options: RequestOptions) => Promise<void> {
  const interactive = exec.interactiveMode !== 'Never' && isatty(0);
  const command = /[/\\]/.test(exec.command) ? resolve(directory, exec.command) : exec.command;
  const execFn = (_command: string, _args: unknown, { env = process.env }): ChildProcess => {
    const child = spawn(command, exec.args ?? [], { env, stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'pipe'] });
    child.stderr.on('data', (text: string) => process.stderr.write(text));
    return child;
  };
  const tokenCache: { user?: { status: { expirationTimestamp?: string } } } = {};
  // Both fields are private to the library, so its version is pinned.
  const auth = Object.assign(new ExecAuth(), { execFn, tokenCache } as object);
  return async (options) => {
    try {
      if (exec.interactiveMode === 'Always' && !interactive) throw new Error('it needs a terminal on standard input');
      const caData = (options.ca as Buffer | undefined)?.toString('base64');
      const { cluster: info } = exportCluster({ ...cluster, caData }) as { cluster: object };
      const spec = { interactive, cluster: exec.provideClusterInfo ? info : undefined };
      const value = JSON.stringify({ apiVersion: exec.apiVersion, kind: 'ExecCredential', spec });
      const env = [...(exec.env ?? []), { name: 'KUBERNETES_EXEC_INFO', value }];
      await auth.applyAuthentication({ name: 'user', exec: { command, env } }, options);
      // kubectl keeps a credential with no expiry until a 401. The library would run the plugin, and prompt, each time.
      if (tokenCache.user) tokenCache.user.status.expirationTimestamp ??= '9999';
    } catch (error) {
      let why = messageOf(error);
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') why = `it is not installed. ${exec.installHint ?? ''}`;
      // A parser's message would quote the output, which may hold a secret.
      if (error instanceof SyntaxError) why = 'its output is not JSON';
      throw new Error(`the credential plugin ${command} failed: ${why.trim().replace(/\s+/g, ' ')}`, { cause: error });
    }
  };
}
