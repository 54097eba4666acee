import type { V1Job } from '@kubernetes/client-node';
import * as z from 'zod';
import { JOB_METADATA_ANNOTATION, JOB_ROLES } from '../../api/constants.ts';
import type { Wire } from '../../kube/client/resources.ts';
import { parseJson } from '../../util/json.ts';
import { identityOf, type Namespaced } from './metadata.ts';

export type RawJob = Wire<V1Job>;

const orderSchema = z.object({
  /** `namespace/name/uid` */
  run: z.string(),
  nodeID: z.string(),
  role: z.enum(JOB_ROLES),
  attempt: z.int(),
  deadline: z.iso.datetime({ offset: true }),
  /** An earlier request for the same Job may still be on its way. */
  repeated: z.boolean().optional(),
  settleMs: z.number().optional(),
  bootID: z.string().optional(),
});
export type JobMetadata = z.output<typeof orderSchema>;

export interface CachedJob extends Namespaced {
  /** Absent on a Job that only carries our label. */
  order?: JobMetadata;
  createdAt?: string;
  finalizers: string[];
  deleting: boolean;
  complete: boolean;
  failure?: { reason?: string; message?: string };
}

export function transformJob({ metadata, status }: RawJob): CachedJob {
  const conditions = status?.conditions?.filter((condition) => condition.status === 'True') ?? [];
  const failure = conditions.find(({ type }) => type === 'Failed' || type === 'FailureTarget');
  return {
    ...identityOf(metadata),
    order: orderSchema.safeParse(parseJson(metadata?.annotations?.[JOB_METADATA_ANNOTATION])).data,
    createdAt: metadata?.creationTimestamp,
    finalizers: metadata?.finalizers ?? [],
    deleting: Boolean(metadata?.deletionTimestamp),
    complete: conditions.some(({ type }) => type === 'Complete') || Boolean(status?.succeeded),
    failure: failure && { reason: failure.reason, message: failure.message },
  };
}
