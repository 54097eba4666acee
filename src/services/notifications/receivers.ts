// Reads --notifications-file. An address or a key may be pasted anywhere in it by mistake, so no error quotes it.
import { readFile } from 'node:fs/promises';
import { Webhook } from 'standardwebhooks';
import { parseDocument } from 'yaml';
import * as z from 'zod';
import { DEFAULT_EVENTS, EVENTS, type Subscription } from '../../model/notifications.ts';
import { codeOf } from '../../util/errors.ts';

const FORMATS = ['slack', 'teams', 'cloudevents'] as const;

export interface Receiver extends Subscription {
  format: (typeof FORMATS)[number];
  url: string;
  signingKey?: string;
}

const MOST_RECEIVERS = 20;
const name = z
  .string('must be a name')
  .regex(/^[a-zA-Z0-9][\w.-]{0,62}$/, 'must be a name of up to 63 letters, digits, dots, dashes and underscores');
const path = z.string('must be the path of a file').min(1, 'must be the path of a file');
const fields = {
  name,
  format: z.enum(FORMATS, `must be one of ${FORMATS.join(', ')}`),
  urlFile: path,
  signingKeyFile: path.optional(),
  events: z
    .array(z.enum(EVENTS, `must be one of ${EVENTS.join(', ')}`), 'must be a list')
    .min(1, 'must name an event; leave it out for the default')
    .default([...DEFAULT_EVENTS]),
  namespaces: z
    .array(z.string('must be a namespace').regex(/^[a-z0-9][a-z0-9-]{0,62}$/, 'must be a namespace'), 'must be a list')
    .max(50, 'may have at most 50 entries')
    .default([]),
};
const fileSchema = z
  .array(z.strictObject(fields, `must be a map with the fields ${Object.keys(fields).join(', ')}`), 'must be a list')
  .max(MOST_RECEIVERS, `may have at most ${MOST_RECEIVERS} receivers`);

function describe(issue: z.core.$ZodIssue): string {
  const [index, field] = issue.path;
  const place = index === undefined ? 'the file' : `receiver ${Number(index) + 1}`;
  if (issue.code !== 'unrecognized_keys') return `${place}${field ? `: ${String(field)}` : ''} ${issue.message}`;
  const words = issue.keys.filter((key) => /^[a-zA-Z]{1,20}$/.test(key)).join(', ');
  return `${place} has an unknown field${words && ` (${words})`}; it ${issue.message}`;
}

function parse(text: string): z.output<typeof fileSchema> {
  const document = parseDocument(text, { logLevel: 'silent' });
  const [fault] = document.errors;
  if (fault) throw new Error(`it is not valid YAML: ${fault.code} in line ${fault.linePos?.[0].line}`);
  let value: unknown;
  try {
    value = document.toJS();
  } catch {
    throw new Error('it is not valid YAML: an alias cannot be resolved');
  }
  const { data, error } = fileSchema.safeParse(value);
  if (error) throw new Error(error.issues.slice(0, 3).map(describe).join('; '));
  return data;
}

async function read(what: string, file: string): Promise<string> {
  const result = await readFile(file, 'utf8').catch((error: unknown) => ({ code: codeOf(error) }));
  if (typeof result === 'string') return result;
  throw new Error(`cannot read ${what}: ${result.code === 'ENOENT' ? 'no such file (ENOENT)' : result.code}`);
}

function isSigningKey(key: string): boolean {
  try {
    return /^(whsec_)?[\w+/=]{8,}$/.test(key) && Boolean(new Webhook(key));
  } catch {
    return false;
  }
}

async function resolve({ urlFile, signingKeyFile, ...rest }: z.output<typeof fileSchema>[number]): Promise<Receiver> {
  const of = (field: string): string => `the ${field} of receiver ${rest.name}`;
  const url = (await read(of('urlFile'), urlFile)).trim();
  if (!/^https?:\/\/\S+$/.test(url) || !URL.canParse(url)) {
    throw new Error(`${of('urlFile')} must hold one URL that starts with https:// or http://`);
  }
  if (signingKeyFile === undefined) return { ...rest, url };
  if (rest.format !== 'cloudevents') throw new Error(`${of('signingKeyFile')} has a meaning only for cloudevents`);
  const signingKey = (await read(of('signingKeyFile'), signingKeyFile)).trim();
  if (!isSigningKey(signingKey)) throw new Error(`${of('signingKeyFile')} must hold whsec_ and a key in base64`);
  return { ...rest, url, signingKey };
}

/** The receivers, with their addresses and keys. Throws if any part is wrong. */
export async function loadReceivers(file: string): Promise<Receiver[]> {
  try {
    const entries = parse(await read('it', file));
    const twice = entries.find((entry, index) => entries.findIndex((other) => other.name === entry.name) < index);
    if (twice) throw new Error(`the name ${twice.name} is used twice`);
    const receivers: Receiver[] = [];
    // In turn, so that the same fault always gives the same error.
    for (const entry of entries) receivers.push(await resolve(entry));
    return receivers;
  } catch (error) {
    throw new Error(`--notifications-file: ${(error as Error).message}`, { cause: error });
  }
}
