import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { DAYS, specSchema } from '../../../../src/api/nodereload/spec.ts';
import { editableFault } from '../../../../src/machines/run/spec-faults.ts';
import { windowState } from '../../../../src/machines/run/windows.ts';

function stateAt(window, time) {
  const { open, changesAt } = windowState([window], Date.parse(time));
  return [open ? 'open' : 'shut', new Date(changesAt).toISOString().slice(0, 16)].join(' until ');
}

const friday = { days: ['Fri'], start: '22:00', end: '04:00' };
const berlin = (start, end) => ({ days: ['Sun'], start, end, timeZone: 'Europe/Berlin' });

test.each([
  ['belongs to the day on which it opens', friday, '2026-01-10T01:00Z', 'open until 2026-01-10T04:00'],
  ['is shut in the small hours of that day', friday, '2026-01-09T01:00Z', 'shut until 2026-01-09T22:00'],
  ['is open at its start', friday, '2026-01-09T22:00Z', 'open until 2026-01-10T04:00'],
  ['is shut at its end', friday, '2026-01-10T04:00Z', 'shut until 2026-01-16T22:00'],
  [
    'lasts a day if it ends as it starts',
    { days: ['Mon'], start: '09:00', end: '09:00' },
    '2026-01-06T08:59Z',
    'open until 2026-01-06T09:00',
  ],
  [
    'may end at 24:00',
    { days: ['Mon'], start: '00:00', end: '24:00' },
    '2026-01-05T23:59Z',
    'open until 2026-01-06T00:00',
  ],
  [
    'takes its day from its own zone',
    { ...friday, timeZone: 'Pacific/Kiritimati' },
    '2026-01-09T09:00Z',
    'open until 2026-01-09T14:00',
  ],
  [
    'is an hour shorter when clocks go forward',
    berlin('01:00', '04:00'),
    '2026-03-29T00:00Z',
    'open until 2026-03-29T02:00',
  ],
  [
    'is an hour longer when clocks go back',
    berlin('01:00', '04:00'),
    '2026-10-24T23:00Z',
    'open until 2026-10-25T03:00',
  ],
  [
    'opens at the first of a repeated time',
    berlin('02:30', '05:00'),
    '2026-10-24T12:00Z',
    'shut until 2026-10-25T00:30',
  ],
  [
    'opens after the gap at a skipped time',
    berlin('02:30', '05:00'),
    '2026-03-28T12:00Z',
    'shut until 2026-03-29T01:30',
  ],
  ['waits a week if the gap swallows it', berlin('02:30', '03:15'), '2026-03-23T12:00Z', 'shut until 2026-04-05T00:30'],
])('a window %s', (_name, window, time, expected) => {
  expect(stateAt(window, time)).toBe(expected);
});

const ZONES = ['UTC', 'Europe/Berlin', 'America/Santiago', 'Australia/Lord_Howe', 'Asia/Kathmandu'];
const timeOfDay = fc
  .integer({ min: 0, max: 1439 })
  .map((minutes) => new Date(minutes * 60_000).toISOString().slice(11, 16));
const window = fc.record({
  days: fc.subarray([...DAYS], { minLength: 1 }),
  start: timeOfDay,
  end: timeOfDay,
  timeZone: fc.constantFrom(...ZONES),
});
const instant = fc.integer({ min: Date.parse('2026-01-01'), max: Date.parse('2028-01-01') });
const HOUR = 3_600_000;

const formats = new Map(
  ZONES.map((timeZone) => [
    timeZone,
    new Intl.DateTimeFormat('en-GB', {
      timeZone,
      weekday: 'short',
      hour: '2-digit',
      minute: '2-digit',
      hourCycle: 'h23',
    }),
  ]),
);
const wallClock = (timeZone, time) => formats.get(timeZone).format(time).split(/,? /);

test('away from a clock change, a window is open just when the wall clock says so', () => {
  fc.assert(
    fc.property(window, instant, ({ days, start, end, timeZone }, now) => {
      fc.pre(wallClock(timeZone, now - 24 * HOUR)[1] === wallClock(timeZone, now + 24 * HOUR)[1]);
      const [today, time] = wallClock(timeZone, now);
      const yesterday = DAYS.at(DAYS.indexOf(today) - 1);
      const expected =
        start < end
          ? days.includes(today) && time >= start && time < end
          : (days.includes(today) && time >= start) || (days.includes(yesterday) && time < end);
      expect(windowState([{ days, start, end, timeZone }], now).open).toBe(expected);
    }),
    { numRuns: 300 },
  );
});

test('windows stay as they are until the time given, and shut ones open then', () => {
  fc.assert(
    fc.property(fc.array(window, { minLength: 1, maxLength: 3 }), instant, fc.nat(), (windows, now, later) => {
      const { open, changesAt } = windowState(windows, now);
      expect(changesAt).toBeGreaterThan(now);
      expect(windowState(windows, now + (later % (changesAt - now))).open).toBe(open);
      expect(open || windowState(windows, changesAt).open).toBe(true);
    }),
    { numRuns: 200 },
  );
});

test('any text in a window is refused, or gives a time to wake', () => {
  const anyTime = fc.oneof(timeOfDay, timeOfDay, fc.constant('24:00'), fc.string());
  const fields = fc.record({
    start: anyTime,
    end: anyTime,
    timeZone: fc.oneof(fc.constantFrom(...ZONES, 'utc', '+02:00', 'local', 'system'), fc.string()),
  });
  fc.assert(
    fc.property(fields, instant, (given, now) => {
      const spec = specSchema.safeParse({ action: 'Reboot', windows: [given] }).data;
      const refused = !spec || editableFault(spec) !== undefined;
      expect(refused || windowState(spec.windows, now).changesAt > now).toBe(true);
    }),
    { numRuns: 400, examples: [[{ start: '24:00', end: '00:00', timeZone: 'UTC' }, 0]] },
  );
});

test('a window that was asked before answers as a new one does, whichever way time has moved', () => {
  const window = berlin('01:30', '03:30');
  const times = fc.integer({ min: Date.parse('2026-03-20'), max: Date.parse('2026-04-10') });
  fc.assert(fc.property(times, (now) => expect(windowState([window], now)).toEqual(windowState([{ ...window }], now))));
});
