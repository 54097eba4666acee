import type { PatchOperation } from './client.ts';

/** Removes one finalizer whatever else has changed. It fails with 422 if the object is another, or the finalizer has moved. */
export function finalizerRemoval(uid: string, index: number, finalizer: string): PatchOperation[] {
  const path = `/metadata/finalizers/${index}`;
  return [
    { op: 'test', path: '/metadata/uid', value: uid },
    { op: 'test', path, value: finalizer },
    { op: 'remove', path },
  ];
}
