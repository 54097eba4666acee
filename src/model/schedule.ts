import { createHash } from 'node:crypto';
import { type ScheduleSpec, scheduleSpecSchema } from '../api/schedule/spec.ts';
import { type ScheduleStatus, scheduleStatusSchema } from '../api/schedule/status.ts';
import { type RawObject, readableFields, specIssue } from './stored.ts';

interface ScheduleMetadata {
  namespace: string;
  name: string;
  uid: string;
  resourceVersion: string;
  generation: number;
  createdAt: number;
  deleting: boolean;
  status: Partial<ScheduleStatus>;
}

export type SpecOrDefect = { spec: ScheduleSpec; defect?: undefined } | { spec?: undefined; defect: string };
export type Schedule = ScheduleMetadata & SpecOrDefect;

const LONGEST_LABEL = 63;
const HASH_DIGITS = 8;

/** The value of the schedule label on a schedule's runs: its name, shortened if a label cannot hold it. */
export function scheduleLabelOf(name: string): string {
  if (name.length <= LONGEST_LABEL) return name;
  const hash = createHash('sha256').update(name).digest('hex').slice(0, HASH_DIGITS);
  return `${name.slice(0, LONGEST_LABEL - HASH_DIGITS - 1).replace(/[.-]+$/, '')}-${hash}`;
}

export function readScheduleSpec(written: unknown): SpecOrDefect {
  const { data: spec, error } = scheduleSpecSchema.safeParse(written);
  return spec ? { spec } : { defect: specIssue(error) };
}

/** Never throws: a spec that cannot be read comes back with its defect named. */
export function readSchedule({ metadata, spec, status }: RawObject): Schedule {
  const { namespace = '', name, uid, resourceVersion, generation = 1, creationTimestamp = '' } = metadata;
  return {
    namespace,
    name,
    uid,
    resourceVersion,
    generation,
    createdAt: Date.parse(creationTimestamp),
    deleting: metadata.deletionTimestamp !== undefined,
    status: readableFields(scheduleStatusSchema, status),
    ...readScheduleSpec(spec),
  };
}
