import type { V1Secret } from '@kubernetes/client-node';
import type { KubeClient } from '../../kube/client/client.ts';
import { isPermissionDenied } from '../../kube/client/errors.ts';
import { SECRETS } from '../../kube/client/resources.ts';
import { ProblemError } from '../../model/problem.ts';
import type { Run } from '../../model/run.ts';
import { messageOf } from '../../util/errors.ts';

/** The secret values stay inside these two functions, so no log or dump of the object can show them. */
export interface Credentials {
  authorization(): string;
  /** For every text from their side, which may echo what we sent. */
  redact(text: string): string;
}

/** The cluster's password is never read, so where their text quotes it, only the name of its field gives it away. */
const QUOTED_PASSWORD = /(password\\?["']?\s*[:=]\s*)(?:"(?:\\.|[^"\\])*"|'[^']*'|\S+)/gi;

export function secretNameOf({ spec }: Run): string {
  return spec.instaclustr?.credentialsSecret ?? 'instaclustr-credentials';
}

function unusable(message: string): ProblemError {
  return new ProblemError({ class: 'User', reason: 'CredentialsMissing', message });
}

export async function readCredentials(client: KubeClient, run: Run): Promise<Credentials> {
  const address = { namespace: run.namespace, name: secretNameOf(run) };
  const secretName = `Secret ${address.namespace}/${address.name}`;
  const secret = await client.get<V1Secret>(SECRETS, address).catch((error: unknown) => {
    if (!isPermissionDenied(error)) throw error;
    throw unusable(
      `the controller may not read ${secretName}; set the chart's instaclustr.enabled (${messageOf(error)})`,
    );
  });
  if (!secret) throw unusable(`${secretName} does not exist; create it with the keys username and apiKey`);

  const [username = '', apiKey = ''] = ['username', 'apiKey'].map((key) => {
    const value = Buffer.from(secret.data?.[key] ?? '', 'base64')
      .toString()
      .trim();
    if (value === '') throw unusable(`${secretName} has no value for the key ${key}; add it`);
    return value;
  });
  const basic = Buffer.from(`${username}:${apiKey}`).toString('base64');
  // A name of a letter or two would be found in every word.
  const secrets = [basic, apiKey, ...(username.length > 2 ? [username] : [])];
  return {
    authorization: () => `Basic ${basic}`,
    redact: (text) =>
      secrets
        .reduce((safe, value) => safe.replaceAll(value, '[redacted]'), text)
        .replace(QUOTED_PASSWORD, '$1[redacted]'),
  };
}
