import { deflateRawSync, inflateRawSync } from 'node:zlib';

const LARGE_JSON_LENGTH = 8192;

function packedField(bytes: Buffer): PropertyDescriptor {
  let unpacked: WeakRef<object> | undefined;
  const get = (): object => {
    const value = unpacked?.deref() ?? (JSON.parse(inflateRawSync(bytes).toString()) as object);
    unpacked = new WeakRef(value);
    return value;
  };
  return { get, enumerable: true };
}

/**
 * A copy that reads like the original, but keeps each large field compressed. Parsed JSON can take twenty times the
 * room of its text. A field that is read stays unpacked for as long as something refers to it.
 */
export function pack<T extends object>(object: T): T {
  const copy: Record<string, unknown> = {};
  for (const [name, value] of Object.entries(object)) {
    const json = typeof value === 'object' ? JSON.stringify(value) : '';
    if (json.length <= LARGE_JSON_LENGTH) copy[name] = value;
    // Copied, to let go of zlib's larger buffer.
    else Object.defineProperty(copy, name, packedField(Buffer.from(deflateRawSync(json, { level: 1 }))));
  }
  return copy as T;
}
