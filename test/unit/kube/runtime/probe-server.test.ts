import { expect, test } from '@jest/globals';
import { parseAddress, startProbeServer } from '../../../../src/kube/runtime/probe-server.ts';
import { afterTest } from '../support.ts';

async function start(routes) {
  const server = await startProbeServer('127.0.0.1:0', routes);
  afterTest(() => server.close());
  return server;
}

test('it serves its routes, and answers 500 for one that throws and 404 for any other', async () => {
  const { address } = await start({
    '/readyz': async () => ({ status: 503, body: 'syncing' }),
    '/broken': () => Promise.reject(new Error('stuck')),
  });
  const ask = async (path, method?) => {
    const response = await fetch(`http://${address}${path}`, { method });
    return `${response.status} ${await response.text()}`.trim();
  };
  expect(await ask('/readyz?verbose')).toBe('503 syncing');
  expect(await ask('/broken')).toBe('500 stuck');
  expect(await ask('/other')).toBe('404 not found');
  expect(await ask('/readyz', 'POST')).toBe('405 method not allowed');
});

test('a busy address is one clear line', async () => {
  const { address } = await start({});
  await expect(startProbeServer(address, {})).rejects.toThrow(
    `cannot listen on ${address}: the address is already in use`,
  );
});

test.each([
  [':8081', { port: 8081 }],
  ['localhost:0', { host: 'localhost', port: 0 }],
  ['[::1]:80', { host: '::1', port: 80 }],
])('%s is an address', (text, address) => {
  expect(parseAddress(text)).toEqual(address);
});

test.each(['', '8081', 'host:', ':65536', '::1:80', 'http://host:80'])('%j is not an address', (text) => {
  expect(() => parseAddress(text)).toThrow('write host:port or :port');
});
