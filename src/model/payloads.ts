import type { JobRole } from '../api/constants.ts';
import type { NeedTest } from '../api/nodereload/only-if.ts';
import type { Hook } from '../api/nodereload/spec.ts';
import type { Placement } from './placement.ts';
import type { Run } from './run.ts';

/** What a Job runs: a command on the host, or the user's pod. */
export interface Payload extends Hook {
  role: JobRole;
  /** Where the spec has it, for messages. */
  field: string;
  /** It acts on its Node from another one. */
  outside?: boolean;
  /** Instead of a command: the tests of `onlyIf` that only the host can answer. */
  tests?: NeedTest[];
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
  const tests = spec.onlyIf?.anyOf.filter((test) => test.kernelVersionBelow === undefined);
  if (tests?.length) payloads.push({ tests, role: 'check', field: 'spec.onlyIf' });
  if (rescue) payloads.push({ podTemplate: rescue.podTemplate, role: 'rescue', field: 'spec.rescue', outside: true });
  return payloads;
}

export function payloadOf(run: Run, role: JobRole | undefined): Payload | undefined {
  return role && payloadsOf(run).find((payload) => payload.role === role);
}

/** What admission makes of one of the run's pods on one Node. */
export interface Admitted {
  payload: Payload;
  pod?: Placement;
  refusal?: string;
}
