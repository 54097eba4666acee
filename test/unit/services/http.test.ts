import { expect, test } from '@jest/globals';
import { http, urlUnder } from '../../../src/services/http.ts';
import { signedByIntermediate } from '../kube/client/certificates.ts';
import { serve } from '../kube/support.ts';

const get = (url, timeoutMs) => http({ method: 'GET', url: new URL(url), headers: {}, timeoutMs });

test('a deadline need not be a whole number of milliseconds', async () => {
  const { url } = await serve((_request, response) => response.end('ok'));
  expect(await get(url, 60_000.5)).toMatchObject({ status: 200, body: 'ok' });
});

test('the deadline covers a body that stops halfway', async () => {
  const { url } = await serve((_request, response) => response.write('{'));
  await expect(get(url, 200)).rejects.toThrow('no reply within 0.2s');
});

test('the CA may be an intermediate certificate, and another of the same root is refused', async () => {
  const { tls, ca, otherCa } = signedByIntermediate('service.test');
  const { url } = await serve((_request, response) => response.end('ok'), tls);
  const request = { method: 'GET', url: new URL(url), headers: {}, timeoutMs: 60_000 };
  expect(await http({ ...request, ca })).toMatchObject({ status: 200, body: 'ok' });
  await expect(http({ ...request, ca: otherCa })).rejects.toThrow(/certificate/);
});

test("a path goes under the base URL's own", () => {
  expect(urlUnder(new URL('http://127.0.0.1/proxy/'), '/a%2Fb').href).toBe('http://127.0.0.1/proxy/a%2Fb');
});

test('a request has a user agent, unless the caller gives another', async () => {
  const { url, requests } = await serve((_request, response) => response.end());
  await get(url, 60_000);
  await http({ method: 'GET', url: new URL(url), headers: { 'user-agent': 'ops' }, timeoutMs: 60_000 });
  expect(requests.map(({ headers }) => headers['user-agent'])).toEqual(['nodereload', 'ops']);
});
