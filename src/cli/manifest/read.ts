import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { NODE_RELOADS } from '../../api/constants.ts';
import { listSome } from '../../api/text.ts';
import { messageOf } from '../../util/errors.ts';
import { type Fields, isObject, parseObjects } from './documents.ts';

export interface Manifest {
  /** For messages. */
  source: string;
  name: string;
  namespace?: string;
  object: Fields;
}

const READ_FAULTS: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder; name a file in it',
  EACCES: 'you may not read it',
};

function manifestOf(object: Fields, source: string): Manifest {
  const { apiVersion, kind } = NODE_RELOADS;
  if (object.apiVersion !== apiVersion || object.kind !== kind) {
    const written = `${JSON.stringify(object.apiVersion)} and ${JSON.stringify(object.kind)}`;
    throw new Error(`apiVersion and kind must be ${apiVersion} and ${kind}, not ${written}`);
  }
  const { name, generateName, namespace } = isObject(object.metadata) ? object.metadata : {};
  const shown = name ?? generateName;
  if (typeof shown !== 'string' || shown === '') throw new Error('metadata.name is missing, or is not text');
  if (typeof (namespace ?? '') !== 'string') throw new Error('metadata.namespace is not text; put it in quotes');
  return { source, name: shown, namespace: (namespace as string | null) || undefined, object };
}

/** Objects of other kinds are ignored, but not one that was meant as a run and is misspelled. */
export function runsIn(bytes: Buffer, source: string): Manifest[] {
  const objects = parseObjects(bytes);
  const runs = objects.filter(
    ({ apiVersion, kind }) => /^nodereload\.io(\/|$)/i.test(String(apiVersion)) || /^nodereloads?$/i.test(String(kind)),
  );
  if (runs.length > 0) return runs.map((object) => manifestOf(object, source));
  const kinds = listSome(objects.map(({ kind }) => String(kind)));
  throw new Error(kinds ? `it holds no NodeReload, only ${kinds}` : 'it holds no object');
}

/** The runs in a file, or for `-` on standard input. */
export async function readManifests(file: string): Promise<Manifest[]> {
  const source = file === '-' ? 'standard input' : file;
  try {
    return runsIn(await (file === '-' ? buffer(process.stdin) : readFile(file)), source);
  } catch (error) {
    const fault = READ_FAULTS[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
    throw new Error(`${source}: ${fault}`, { cause: error });
  }
}
