import * as z from 'zod';

export const DEFAULT_EVENTS = [
  'Started',
  'AwaitingApproval',
  'NodeFailed',
  'Stalled',
  'Succeeded',
  'Failed',
  'Cancelled',
  'ScheduleBlocked',
] as const;
export const EVENTS = [...DEFAULT_EVENTS, 'NodeStarted', 'NodeCompleted'] as const;
export type EventName = (typeof EVENTS)[number];

export const notificationSchema = z.object({
  /** The same whenever this event is derived again, by any leader. */
  key: z.string(),
  event: z.enum([...EVENTS, 'Test']),
  namespace: z.string(),
  run: z.string().optional(),
  schedule: z.string().optional(),
  nodeID: z.string().optional(),
  reason: z.string(),
  message: z.string(),
  /** What a person would type next. */
  command: z.string(),
  /** When the controller saw it, in milliseconds since the epoch. */
  time: z.number(),
});
export type Notification = z.output<typeof notificationSchema>;

/** What a receiver asks for. */
export interface Subscription {
  name: string;
  events: EventName[];
  /** Empty: runs on Nodes, in any namespace. */
  namespaces: string[];
}

/** How fast a service takes messages. */
export interface Rate {
  intervalMs: number;
  /** Messages that may follow each other more closely, after a quiet time. */
  burst: number;
  /** One message can carry many notifications. */
  batches: boolean;
}
