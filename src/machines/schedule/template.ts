// From a schedule's template to its runs.
import { NODE_RELOADS, SCHEDULE_LABEL, TICK_FINALIZER } from '../../api/constants.ts';
import { type Spec, specSchema } from '../../api/nodereload/spec.ts';
import { SCHEDULES } from '../../api/schedule/kind.ts';
import type { ScheduleSpec } from '../../api/schedule/spec.ts';
import { labelKeyFault, selectorFault } from '../../api/selector.ts';
import { scheduleLabelOf } from '../../model/schedule.ts';
import { specFault } from '../run/spec-faults.ts';
import { runNameOf } from './run-names.ts';
import { timetableFault } from './ticks.ts';

export interface RunManifest {
  apiVersion: string;
  kind: string;
  metadata: {
    name: string;
    namespace: string;
    labels: Record<string, string>;
    annotations?: Record<string, string>;
    ownerReferences: object[];
    finalizers?: string[];
  };
  spec: ScheduleSpec['template']['spec'];
}

interface Owner {
  namespace: string;
  name: string;
  uid: string;
  spec: ScheduleSpec;
}

/** The spec that each of its runs has, with the defaults. */
export function runSpecOf({ template }: ScheduleSpec): Spec {
  return specSchema.parse(template.spec);
}

/** What is wrong with a schedule in ways that the API server cannot judge. */
export function scheduleFault(spec: ScheduleSpec, now: number): string | undefined {
  const { labels, annotations = {} } = spec.template.metadata ?? {};
  const inLabels = selectorFault({ matchLabels: labels });
  if (inLabels) return `spec.template.metadata.labels: ${inLabels}`;
  // Unlike a label's key, an annotation's may have capitals before its slash.
  const inAnnotations = Object.keys(annotations).map((key) => labelKeyFault(key.toLowerCase()));
  if (inAnnotations.some(Boolean)) return `spec.template.metadata.annotations: ${inAnnotations.find(Boolean)}`;
  return timetableFault(spec, now) ?? specFault(runSpecOf(spec))?.replace(/^spec\b/, 'spec.template.spec');
}

/** A run of this schedule under any name. It counts as the schedule's own, and stands for no tick. */
export function runManifest({ namespace, name: owner, uid, spec: { template } }: Owner, name: string): RunManifest {
  const { apiVersion, kind } = SCHEDULES;
  return {
    apiVersion: NODE_RELOADS.apiVersion,
    kind: NODE_RELOADS.kind,
    metadata: {
      name,
      namespace,
      labels: { ...template.metadata?.labels, [SCHEDULE_LABEL]: scheduleLabelOf(owner) },
      annotations: template.metadata?.annotations,
      ownerReferences: [{ apiVersion, kind, name: owner, uid, controller: true, blockOwnerDeletion: true }],
    },
    spec: template.spec,
  };
}

/** The finalizer keeps the run as evidence until status has its tick, so that a crash and a deletion cannot repeat it. */
export function tickManifest(schedule: Owner, tick: number): RunManifest {
  const manifest = runManifest(schedule, runNameOf(schedule.name, tick));
  return { ...manifest, metadata: { ...manifest.metadata, finalizers: [TICK_FINALIZER] } };
}
