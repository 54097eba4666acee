import { shortTimestamp } from '../../api/duration.ts';
import type { ScheduleSpec } from '../../api/schedule/spec.ts';
import type { ScheduleStatus } from '../../api/schedule/status.ts';
import type { Schedule } from '../../model/schedule.ts';
import { durationMs } from '../../model/settings.ts';
import { latestTick, nextTicks } from './ticks.ts';

export interface Ticks {
  cursor: ScheduleStatus['cursor'];
  /** The latest tick, if it has no run and is within its deadline. */
  due?: number;
  /** The latest tick, if it has no run and has just passed its deadline. */
  dropped?: number;
  next?: number;
  /** When one of these changes. */
  changesAt?: number;
}

/** For a spec that has no ticks. Its fix then counts as an edit of the line, so past ticks get no run. */
export function noTicks({ status, createdAt }: Schedule): Ticks {
  return { cursor: { schedule: '', time: status.cursor?.time ?? shortTimestamp(createdAt) } };
}

/** `lastCreated` is the last tick that is known to have had a run. */
export function ticksOf(schedule: Schedule, spec: ScheduleSpec, lastCreated: number | undefined, now: number): Ticks {
  const line = `${spec.schedule} ${spec.timeZone}`;
  const stored = schedule.status.cursor;
  // An edited line has ticks in the past hour that nobody asked for.
  const edited = stored && stored.schedule !== line;
  const done = Math.max(schedule.createdAt, lastCreated ?? 0, stored ? Date.parse(stored.time) : 0, edited ? now : 0);
  const [next] = nextTicks(spec, Math.max(now, done), 1);
  const cursorAt = (time: number): Ticks['cursor'] => ({ schedule: line, time: shortTimestamp(time) });

  const tick = latestTick(spec, now);
  if (tick === undefined || tick <= done) return { cursor: cursorAt(done), next, changesAt: next };
  const expiresAt = tick + durationMs(spec.startingDeadline) + 1;
  if (now >= expiresAt) return { cursor: cursorAt(tick), dropped: tick, next, changesAt: next };
  return { cursor: cursorAt(done), due: tick, next, changesAt: Math.min(expiresAt, next ?? expiresAt) };
}
