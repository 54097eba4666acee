import { existsSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { Daemon, exec, retryOnPortRace } from '../../sandbox/processes.ts';
import { consistently, eventually } from '../../sandbox/wait.ts';

const PARENT = `
  import { Daemon, tempDir } from ${JSON.stringify(new URL('../../sandbox/processes.ts', import.meta.url).href)};
  console.log(JSON.stringify({ pid: new Daemon('sleep', ['600']).pid, dir: tempDir().path }));
`;

// An orphan stays a zombie where nothing reaps it, as in many containers.
async function isAlive(pid) {
  const { stdout } = await exec('ps', ['-o', 'stat=', '-p', String(pid)], { allowFailure: true });
  return /^[^Z]/.test(stdout.trim());
}

test.each(['SIGKILL', 'SIGINT'])('programs and folders go when their parent gets %s', async (signal) => {
  const parent = new Daemon(process.execPath, ['--import=tsx', '--input-type=module', '--eval', PARENT]);
  const { pid, dir } = await eventually(() => JSON.parse(parent.lines.at(-1)));
  expect([await isAlive(pid), existsSync(dir)]).toEqual([true, true]);

  parent.signal(signal);

  await eventually(async () => expect([await isAlive(pid), existsSync(dir)]).toEqual([false, false]));
});

test('a program that ends while starting fails the wait with its output', async () => {
  const daemon = new Daemon('sh', ['-c', 'echo bad flag >&2; exit 3']);
  await expect(daemon.waitUntil(() => false)).rejects.toThrow('sh ended while starting\nbad flag');
  expect(await daemon.exited).toEqual({ code: 3, signal: null });
});

test('a start is tried again after a port race, and after nothing else', async () => {
  const failures = ['bind: address already in use', 'bad flag', 'never reached'];
  await expect(retryOnPortRace(() => Promise.reject(new Error(failures.shift())))).rejects.toThrow('bad flag');
});

test('a wait that times out gives the last failure', async () => {
  const failing = () => Promise.reject(new Error('still down'));
  await expect(eventually(failing, { timeoutMs: 20, what: 'a node' })).rejects.toThrow('for a node\nstill down');
});

test('a check that stops holding fails', async () => {
  let calls = 0;
  await expect(consistently(() => ++calls < 3, 60_000)).rejects.toThrow('Stopped being true');
});
