// Which silences should exist. They follow from the active nodes in status, so nothing about them is stored.
import { timestamp } from '../../api/duration.ts';
import { formatMatcher, type Matcher, parseMatchers, silenceFault } from '../../api/nodereload/alertmanager.ts';
import { isFinished } from '../../api/nodereload/status.ts';
import type { StoredRun } from '../../model/run.ts';
import type { Silence } from '../../model/silences.ts';

/** How long a silence outlasts a dead controller. It must cover a change of leader. */
export const LEASE_MS = 600_000;
const RENEW_MS = 120_000;
/** Alertmanager turns a past start into its own now, so a clock that is ahead of it delays nothing. */
const BACKDATE_MS = 300_000;

export type Wanted = Pick<Silence, 'matchers' | 'comment'>;

export type SilenceChange =
  | { type: 'Put'; silence: Omit<Silence, 'id'> & { id?: string } }
  | { type: 'Expire'; silence: Silence };

/** The UID of the run that a silence is for. */
export function ownerOf({ comment }: Wanted): string | undefined {
  return /\(run ([\w-]+)\)$/.exec(comment)?.[1];
}

export function identityOf({ matchers }: { matchers: Matcher[] }): string {
  return matchers.map(formatMatcher).sort().join();
}

/** Also shortly after its end, since a leader may have died before it lifted them. */
export function mayHaveSilences(run: StoredRun, now: number): boolean {
  if (run.defect !== undefined || !run.spec.silences?.length) return false;
  return !isFinished(run.status?.phase) || now - Date.parse(run.status?.finishedAt ?? '') < LEASE_MS;
}

/** Nodes whose matchers come out the same share a silence. An entry with a fault gives none. */
export function wantedBy(run: StoredRun | undefined): { wanted: Map<string, Wanted>; faults: string[] } {
  const wanted = new Map<string, Wanted>();
  if (!run || run.defect !== undefined) return { wanted, faults: [] };
  const nodes = run.status?.activeNodes.filter(({ failure }) => !failure) ?? [];
  const faults = (run.spec.silences ?? []).flatMap((entry, index) => {
    const fault = silenceFault(entry, index);
    if (fault) return fault;
    for (const { nodeID } of nodes) {
      const comment = `NodeReload ${run.namespace}/${run.name} is reloading a node (run ${run.uid})`;
      const silence = { matchers: parseMatchers(entry.matchers, nodeID), comment };
      wanted.set(identityOf(silence), silence);
    }
    return [];
  });
  return { wanted, faults };
}

/** What turns one run's silences into the wanted ones. Duplicates, which a lost reply can leave, are expired. */
export function changesFor(wanted: Map<string, Wanted>, existing: Silence[], now: number): SilenceChange[] {
  const endsAt = timestamp(now + LEASE_MS);
  const missing = new Map(wanted);
  const changes = existing.flatMap((silence): SilenceChange[] => {
    if (!missing.delete(identityOf(silence))) return [{ type: 'Expire', silence }];
    return renewalTime(silence) <= now ? [{ type: 'Put', silence: { ...silence, endsAt } }] : [];
  });
  const startsAt = timestamp(now - BACKDATE_MS);
  const created = [...missing.values()].map((one): SilenceChange => ({
    type: 'Put',
    silence: { ...one, startsAt, endsAt },
  }));
  return [...created, ...changes];
}

export function renewalTime({ endsAt }: Pick<Silence, 'endsAt'>): number {
  return Date.parse(endsAt) - LEASE_MS + RENEW_MS;
}
