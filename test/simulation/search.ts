import fc from 'fast-check';
import { schedules } from './arbitraries.ts';
import { type Outcome, play } from './play.ts';
import type { Schedule } from './schedule.ts';

export interface Tally {
  schedules: number;
  writes: number;
  crashes: number;
  reloads: number;
  /** How many nodes, each in one attempt, met each limit of a promise. */
  limits: Record<string, number>;
}

export interface Finding {
  tally: Tally;
  /** The first broken promise, with its schedule shrunk. */
  failure?: { message: string; schedule: Schedule };
}

const SHRINK_TRIES = 600;

export function emptyTally(): Tally {
  return { schedules: 0, writes: 0, crashes: 0, reloads: 0, limits: {} };
}

export function addTo(total: Tally, part: Tally): void {
  for (const key of ['schedules', 'writes', 'crashes', 'reloads'] as const) total[key] += part[key];
  for (const [limit, count] of Object.entries(part.limits)) total.limits[limit] = (total.limits[limit] ?? 0) + count;
}

function tallyOf({ writes, crashes, reloads, limits }: Outcome): Tally {
  const counts = limits.map((limit) => [limit, limits.filter((other) => other === limit).length] as const);
  return { schedules: 1, writes, crashes, reloads, limits: Object.fromEntries(counts) };
}

/** Plays `count` generated schedules. One seed always gives the same ones. */
export async function search(count: number, seed: number, among = schedules): Promise<Finding> {
  const tally = emptyTally();
  let failed = false;
  let tries = 0;
  const property = fc.asyncProperty(among, async (schedule) => {
    if (failed && ++tries > SHRINK_TRIES) return;
    const outcome = await play(schedule).catch((error: unknown) => {
      failed = true;
      throw error;
    });
    if (!failed) addTo(tally, tallyOf(outcome));
  });
  // A bias towards small values would put most incidents before the first node starts.
  const { counterexample, errorInstance } = await fc.check(property, { numRuns: count, seed, unbiased: true });
  return {
    tally,
    failure: counterexample ? { message: String(errorInstance), schedule: counterexample[0] } : undefined,
  };
}

export function describeFailure({ message, schedule }: NonNullable<Finding['failure']>): string {
  return `${message}\nTo see all that happened:\nnpm run -s test:soak -- --explain '${JSON.stringify(schedule)}'`;
}
