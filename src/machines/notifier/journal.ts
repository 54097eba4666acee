import * as z from 'zod';
import type { Subscription } from '../../model/notifications.ts';
import { type News, type Seen, seenSchema } from './news.ts';
import { type OnDrop, Outbox, outboxSchema, wants } from './outbox.ts';

export const journalSchema = outboxSchema.extend({
  savedAt: z.number(),
  /** By UID. */
  seen: z.record(z.string(), seenSchema),
  /** By receiver: the end of the wait that its Retry-After asked for. */
  retryAt: z.record(z.string(), z.number()),
});
export type StoredJournal = z.output<typeof journalSchema>;

/** One version of a run or a schedule. */
export interface Subject {
  uid: string;
  namespace: string;
  finishedAt?: number;
  news: (before: Seen | undefined, now: number) => News;
}

type Tracked = Pick<Subject, 'namespace' | 'finishedAt'> & { seen: Seen };

const SEEN_BYTES = 280_000;
/** Covers a late watch event, and clocks that differ between two leaders. */
const SLACK_MS = 600_000;
/** What ended longer ago is history, even if no leader reported it. */
const HISTORY_MS = 86_400_000;

/**
 * The notifier's memory: what it has seen of each object, and what it has yet to deliver. It takes changes before the
 * last leader's journal is read, since the run controller does not wait for that, and may retry or delete a run.
 */
export class Journal {
  outbox: Outbox;
  readonly retryAt = new Map<string, number>();
  private readonly tracked = new Map<string, Tracked>();
  /** Until `restore`: the first version of each object, which may show what the last leader did not store. */
  private firstSeen? = new Map<string, Subject>();

  constructor(private readonly onDrop: OnDrop) {
    this.outbox = new Outbox(onDrop);
  }

  get restored(): boolean {
    return this.firstSeen === undefined;
  }

  /** Returns whether there is anything new to store. */
  observe(subject: Subject, now: number): boolean {
    const { uid, namespace, finishedAt } = subject;
    const before = this.tracked.get(uid);
    const { notifications, seen } = subject.news(before?.seen, now);
    this.tracked.set(uid, { namespace, finishedAt, seen });
    if (this.firstSeen && !before) this.firstSeen.set(uid, subject);
    else this.outbox.add(notifications, seen.onNodes);
    const events = new Set(notifications.map(({ event }) => event));
    // A run that ended long ago is not in the stored journal, and a retry must put it back.
    const resumed = before?.finishedAt !== undefined && finishedAt === undefined;
    return this.outbox.subscriptions.some(
      (one) => wants(one, namespace, seen.onNodes) && (resumed || one.events.some((event) => events.has(event))),
    );
  }

  forget(uid: string): void {
    this.tracked.delete(uid);
  }

  /** What the last leader missed goes only to those who had asked for it then. With no journal, that is nobody. */
  restore(stored: StoredJournal | undefined, now: number): void {
    const outbox = new Outbox(this.onDrop);
    outbox.subscribe(stored?.subscriptions ?? []);
    outbox.append(stored?.entries ?? []);
    const horizon = Math.max((stored?.savedAt ?? now) - SLACK_MS, now - HISTORY_MS);
    for (const { uid, finishedAt = now, news } of this.firstSeen?.values() ?? []) {
      if (finishedAt < horizon) continue;
      const { notifications, seen } = news(stored?.seen[uid], now);
      outbox.add(notifications, seen.onNodes);
    }
    const { subscriptions, entries } = this.outbox.toStored();
    outbox.subscribe(subscriptions);
    outbox.append(entries);
    outbox.expire(now);
    for (const [name, time] of Object.entries(stored?.retryAt ?? {})) this.retryAt.set(name, time);
    this.outbox = outbox;
    this.firstSeen = undefined;
  }

  toStored(now: number): StoredJournal {
    const { subscriptions, entries } = this.outbox.toStored();
    const retryAt = Object.fromEntries([...this.retryAt].filter(([, time]) => time > now));
    return { savedAt: now, subscriptions, entries, retryAt, seen: this.seenToStore(subscriptions, now) };
  }

  /** What does not fit is reported again by the next leader, under the same keys. */
  private seenToStore(subscriptions: Subscription[], now: number): StoredJournal['seen'] {
    let room = SEEN_BYTES;
    const kept = [...this.tracked]
      .filter(([, { finishedAt = now }]) => finishedAt >= now - SLACK_MS)
      .filter(([, { namespace, seen }]) => subscriptions.some((one) => wants(one, namespace, seen.onNodes)))
      .map(([uid, { seen }]) => [uid, seen] as const)
      .sort(([, a], [, b]) => Number(b.onNodes) - Number(a.onNodes))
      .filter((entry) => (room -= Buffer.byteLength(JSON.stringify(entry))) >= 0);
    return Object.fromEntries(kept);
  }
}
