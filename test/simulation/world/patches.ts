import type { PatchOperation } from '../../../src/kube/client/client.ts';
import { KubeError } from '../../../src/kube/client/errors.ts';

type Fields = Record<string, unknown>;

function isMap(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** RFC 7386, on a copy. */
export function mergePatch<T>(target: T, patch: unknown): T {
  if (!isMap(patch)) return patch as T;
  const result: Fields = isMap(target) ? { ...target } : {};
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else if (value !== undefined) result[key] = mergePatch(result[key], value);
  }
  return result as T;
}

/** The part of RFC 6902 that the controller uses, on a copy. */
export function jsonPatch<T>(target: T, operations: PatchOperation[]): T {
  return operations.reduce((result, operation) => apply(result, operation.path.split('/').slice(1), operation), target);
}

function apply<T>(target: T, [key = '', ...rest]: string[], operation: PatchOperation): T {
  const { op, value } = operation;
  const copy = (Array.isArray(target) ? [...target] : { ...target }) as Fields;
  const mustExist = rest.length > 0 || op !== 'add';
  if ((mustExist && !(key in copy)) || (rest.length === 0 && op === 'test' && copy[key] !== value))
    throw new KubeError(422, 'the server rejected our request due to an error in our request');

  if (rest.length > 0) copy[key] = apply(copy[key], rest, operation);
  else if (op !== 'remove') copy[key] = value;
  else if (Array.isArray(copy)) copy.splice(Number(key), 1);
  else delete copy[key];
  return copy as T;
}
