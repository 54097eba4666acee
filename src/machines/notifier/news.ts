import * as z from 'zod';
import { clip } from '../../api/text.ts';
import type { EventName, Notification } from '../../model/notifications.ts';

/** What has been derived from one object so far. */
export const seenSchema = z.object({
  /** Of the events about the object as a whole. */
  keys: z.array(z.string()),
  onNodes: z.boolean(),
  attempt: z.number().optional(),
  /** Sets of nodes: see `NodeSets`. */
  started: z.string().optional(),
  completed: z.string().optional(),
  failed: z.string().optional(),
});
export type Seen = z.output<typeof seenSchema>;

export interface News {
  notifications: Notification[];
  seen: Seen;
}

/** Something that status shows. Its key tells it from others of the same event and object. */
export interface Occurrence extends Pick<Notification, 'key' | 'nodeID' | 'reason' | 'message' | 'command'> {
  event: EventName;
}

const MESSAGE_BYTES = 1024;
/** Keys that no longer hold are kept for a while, so that a condition that flaps is reported once. */
const MOST_PAST_KEYS = 6;

const keyOf = ({ event, key }: Occurrence): string => `${event}/${key}`;

/** The occurrences that are new, and the keys to remember. */
export function unseen(current: Occurrence[], before: string[] = []): { fresh: Occurrence[]; keys: string[] } {
  const keys = current.map(keyOf);
  const past = before.filter((key) => !keys.includes(key)).slice(-MOST_PAST_KEYS);
  return { fresh: current.filter((one) => !before.includes(keyOf(one))), keys: [...past, ...keys] };
}

export function notificationOf(
  uid: string,
  about: Pick<Notification, 'namespace' | 'run' | 'schedule' | 'time'>,
  occurrence: Occurrence,
): Notification {
  const message = clip(occurrence.message, MESSAGE_BYTES);
  return { ...about, ...occurrence, message, key: `${uid}/${keyOf(occurrence)}` };
}
