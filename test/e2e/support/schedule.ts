import type { Json } from '../../sandbox/jest.ts';

/** A schedule of runs with this spec. Unless `fields` say otherwise, its tick is years away. */
export function scheduleManifest(name: string, spec: Json, fields: Json = {}): Json {
  return {
    apiVersion: 'nodereload.io/v1alpha1',
    kind: 'NodeReloadSchedule',
    metadata: { name },
    spec: { schedule: '0 0 29 2 *', template: { spec }, ...fields },
  };
}
