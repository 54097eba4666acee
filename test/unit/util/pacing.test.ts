import { expect, test } from '@jest/globals';
import { backoffMs } from '../../../src/util/backoff.ts';
import { RateLimiter } from '../../../src/util/rate-limiter.ts';
import { FakeClock } from '../kube/support.ts';

test('backoff doubles up to its cap, and jitter takes off at most half', () => {
  const delays = (random) => [1, 2, 3, 5, 5000].map((n) => backoffMs(n, { baseMs: 100, capMs: 1000 }, () => random));
  expect(delays(1)).toEqual([100, 200, 400, 1000, 1000]);
  expect(delays(0)).toEqual([50, 100, 200, 500, 500]);
});

test('the limiter passes a burst, then paces callers in order, and saves up no more than a burst', async () => {
  const clock = new FakeClock();
  const limiter = new RateLimiter(10, 2, clock);
  await clock.advance(60_000);
  const start = clock.now();
  const passed = [];
  for (const name of 'abcd') void limiter.take().then(() => passed.push(`${name}@${clock.now() - start}`));
  await clock.advance(1000);
  expect(passed).toEqual(['a@0', 'b@0', 'c@100', 'd@200']);
  expect(clock.timers.size).toBe(0);
});

test.each([0, -1, NaN])('a rate of %d is refused', (rate) => {
  expect(() => new RateLimiter(rate, 1)).toThrow('a rate above 0');
});
