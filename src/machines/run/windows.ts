import { DateTime, IANAZone } from 'luxon';
import { DAYS, type Window } from '../../api/nodereload/spec.ts';

export interface WindowState {
  open: boolean;
  /** When to look again: the end of an open window, or the start of the next. */
  changesAt?: number;
}

export function isTimeZone(name: string): boolean {
  // Not `isValidZone`, which builds a formatter on every call.
  return name === 'UTC' || IANAZone.create(name).isValid;
}

/** A time that the clocks show twice means the first. One that they skip moves on by the gap. */
function instant(day: DateTime, timeOfDay: string, zone: string): number {
  const [hours = 0, minute] = timeOfDay.split(':').map(Number);
  const { year, month, day: date } = day.plus({ days: Math.floor(hours / 24) });
  const local = DateTime.fromObject({ year, month, day: date, hour: hours % 24, minute }, { zone });
  return Math.min(...local.getPossibleOffsets().map((time) => time.toMillis()));
}

/** The window's openings, from the two days before, in order. A clock change can swallow one, so two weeks are searched. */
function* openings({ days, start, end, timeZone = 'UTC' }: Window, now: number): Generator<[number, number]> {
  const local = DateTime.fromMillis(now, { zone: timeZone });
  // Calendar arithmetic in UTC, where every day has a midnight.
  const today = DateTime.utc(local.year, local.month, local.day);
  for (let offset = -2; offset <= 15; offset++) {
    const day = today.plus({ days: offset });
    if (days && !days.some((name) => name === DAYS[day.weekday - 1])) continue;
    const lastDay = end > start ? day : day.plus({ days: 1 });
    const [opens, closes] = [instant(day, start, timeZone), instant(lastDay, end, timeZone)];
    if (opens < closes) yield [opens, closes];
  }
}

export function windowState(windows: Window[] | undefined, now: number): WindowState {
  if (!windows?.length) return { open: true };
  let nextOpening: number | undefined;
  for (const window of windows) {
    for (const [opens, closes] of openings(window, now)) {
      if (closes <= now) continue;
      if (opens <= now) return { open: true, changesAt: closes };
      nextOpening = Math.min(opens, nextOpening ?? opens);
      break;
    }
  }
  return { open: false, changesAt: nextOpening };
}
