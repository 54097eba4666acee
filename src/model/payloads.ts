import * as z from 'zod';
import type { JobRole } from '../api/constants.ts';
import type { Hook } from '../api/nodereload/spec.ts';
import type { Run } from './run.ts';

/** What a Job runs: a command on the host, or the user's pod. */
export interface Payload extends Hook {
  role: JobRole;
  /** Where the spec has it, for messages. */
  field: string;
  /** It acts on its Node from another one. */
  outside?: boolean;
}

/** Every kind of Job that the run may create. */
export function payloadsOf({ spec, settings: { traits, command } }: Run): Payload[] {
  const { podTemplate, hooks = {}, rescue } = spec;
  const payloads: Payload[] = [];
  if (traits.role) {
    const what = podTemplate ? { podTemplate, field: 'spec.podTemplate' } : { command, field: 'the host command' };
    payloads.push({ ...what, role: traits.role, outside: podTemplate && traits.role === 'reboot' });
  }
  for (const role of ['before', 'drained', 'after'] as const)
    if (hooks[role]) payloads.push({ ...hooks[role], role, field: `spec.hooks.${role}` });
  if (rescue) payloads.push({ podTemplate: rescue.podTemplate, role: 'rescue', field: 'spec.rescue', outside: true });
  return payloads;
}

export function payloadOf(run: Run, role: JobRole | undefined): Payload | undefined {
  return role && payloadsOf(run).find((payload) => payload.role === role);
}

const requirements = z
  .array(z.object({ key: z.string(), operator: z.string(), values: z.array(z.string()).optional() }))
  .optional();
const term = z.object({ matchExpressions: requirements, matchFields: requirements });

/** The parts of a pod's spec that say where it can run. */
export const placementSchema = z.object({
  nodeName: z.string().optional(),
  hostPID: z.boolean().optional(),
  os: z.object({ name: z.string() }).optional(),
  nodeSelector: z.record(z.string(), z.string()).optional(),
  affinity: z
    .looseObject({
      nodeAffinity: z
        .looseObject({
          requiredDuringSchedulingIgnoredDuringExecution: z.object({ nodeSelectorTerms: z.array(term) }).optional(),
        })
        .optional(),
    })
    .optional(),
});
export type Placement = z.output<typeof placementSchema>;

/** What admission makes of one of the run's pods on one Node. */
export interface Admitted {
  payload: Payload;
  pod?: Placement;
  refusal?: string;
}
