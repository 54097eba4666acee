import * as z from 'zod';

const ids = z.array(z.string());

const daemon = z.object({
  id: z.string(),
  name: z.string(),
  /** Its containers before the reload. */
  instance: z.string(),
  /** Of its DaemonSet. A static pod has none. */
  revision: z.string().optional(),
});

/** An owner whose Ready pods the drain evicts, as it stood before that. */
const workload = z.object({
  id: z.string(),
  name: z.string(),
  /** How many of its pods were Ready on this Node, Ready anywhere, and there at all. */
  lost: z.int(),
  ready: z.int(),
  live: z.int(),
  /** With those that the drains of other Nodes had taken, and those that came up on this one, if that is more. */
  readyBefore: z.int().optional(),
  /** When its youngest pod was created, and which of that second's pods were not Ready. */
  youngest: z.string(),
  unready: ids,
  /** By Node: the pods that its own drain had lost, and that were replaced by then. */
  replaced: z.record(z.string(), z.int()).optional(),
  /** Absent for an owner that we cannot read. */
  revision: z.string().optional(),
});

const drain = z.object({
  /** The pods that it has taken on, with their owners and PDBs. */
  pods: ids,
  owners: ids,
  pdbs: ids,
  /** Those of them that are not Ready, and count as lost only if they come up before their eviction. */
  unready: ids.optional(),
  /** The DaemonSet pods that it leaves. */
  daemons: ids,
  /** Those owners' pods that had no Node before it, and those that had one and were not Ready. */
  pending: ids.optional(),
  starting: ids.optional(),
});

/** What a held Node remembers of its pods. Status has no room for it. Every ID is a short one. */
export const podRecordSchema = z.object({
  bootID: z.string().optional(),
  daemons: z.array(daemon),
  workloads: z.array(workload),
  drain: drain.optional(),
});

export type PodRecord = z.output<typeof podRecordSchema>;
export type DaemonRecord = z.output<typeof daemon>;
export type WorkloadRecord = z.output<typeof workload>;
