import { expect, test } from '@jest/globals';
import { Watchdog } from '../../../../src/controllers/manager/watchdog.ts';
import { sleep } from '../../../../src/util/clock.ts';
import { FakeClock } from '../../kube/support.ts';

const MINUTE = 60_000;
const forever = () => new Promise(() => undefined);

function newWatchdog() {
  const clock = new FakeClock();
  return { clock, watchdog: new Watchdog(clock, MINUTE) };
}

test('work that never ends is stuck once past the limit, and the oldest is named', async () => {
  const { clock, watchdog } = newWatchdog();
  await clock.advance(60 * MINUTE);
  void watchdog.supervise('the first', forever);
  await clock.advance(MINUTE);
  void watchdog.supervise('the second', forever);
  expect(watchdog.stuck()).toBeUndefined();

  await clock.advance(2 * MINUTE);
  expect(watchdog.stuck()).toBe('the first has not ended after 180s, and waits for no server');
});

test('work that has ended, well or badly, is forgotten', async () => {
  const { clock, watchdog } = newWatchdog();
  await expect(watchdog.supervise('good', () => Promise.resolve(7))).resolves.toBe(7);
  await expect(watchdog.supervise('bad', () => Promise.reject(new Error('no')))).rejects.toThrow('no');
  await clock.advance(2 * MINUTE);
  expect(watchdog.stuck()).toBeUndefined();
});

test('work does not age while a request is out, be it its own or one that it queues behind', async () => {
  const { clock, watchdog } = newWatchdog();
  const transport = watchdog.watching({ request: () => sleep(clock, 10 * MINUTE), stream: forever });
  const ahead = watchdog.supervise('ahead', () => transport.request({}));
  void watchdog.supervise('behind', () => ahead.then(() => transport.request({})));
  for (let minute = 0; minute < 25; minute++) {
    await clock.advance(MINUTE);
    expect(watchdog.stuck()).toBeUndefined();
  }
});

test("open watches, and other runs' requests that succeed or fail, do not hide stuck work", async () => {
  const { clock, watchdog } = newWatchdog();
  const request = ({ path }) => sleep(clock, 1000).then(() => (path ? {} : Promise.reject(new Error('no'))));
  const transport = watchdog.watching({ request, stream: forever });
  void transport.stream({});
  void watchdog.supervise('it', forever);
  for (let round = 0; round < 8; round++) {
    void Promise.allSettled([transport.request({ path: '/' }), transport.request({})]);
    await clock.advance(10_000);
  }
  expect(watchdog.stuck()).toBe('it has not ended after 72s, and waits for no server');
});
