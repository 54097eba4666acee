import { expect, test } from '@jest/globals';
import { anonymous, json, serve, transportFor, until } from '../support.ts';
import { selfSigned } from './certificates.ts';

const GET = { method: 'GET', path: '/x' };
const POST = { method: 'POST', path: '/x', body: { text: 'é' } };
const ok = (_, response) => json(response, 200, { ok: true });
const TLS = selfSigned('api.test');
const TRUST = { ca: TLS.cert, servername: 'api.test' };

test('requests share one TLS connection, and each is reported', async () => {
  const { url, sockets, requests } = await serve(ok, TLS);
  const seen = [];
  const transport = transportFor(anonymous(url, TRUST), { onRequest: ({ method, code }) => seen.push(method + code) });
  for (const request of [GET, POST, GET]) expect(await transport.request(request)).toEqual({ ok: true });
  expect([sockets.length, requests[1].body, seen]).toEqual([1, POST.body, ['GET200', 'POST200', 'GET200']]);
});

test('a server with an unknown certificate is told nothing', async () => {
  const { url, requests } = await serve(ok, TLS);
  await expect(transportFor(url).request(GET)).rejects.toThrow(/self.signed certificate/);
  expect(requests).toEqual([]);
});

test("an error carries the server's message, reason and causes", async () => {
  const causes = [{ reason: 'FieldValueInvalid', message: 'bad', field: 'spec' }];
  const { url } = await serve((_, response) =>
    json(response, 422, { message: 'no', reason: 'Invalid', details: { causes } }),
  );
  await expect(transportFor(url).request(POST)).rejects.toMatchObject({
    code: 422,
    message: 'no',
    reason: 'Invalid',
    causes,
  });
});

test("a proxy's error page becomes one short line, and the write is not repeated", async () => {
  const { url, requests } = await serve((_, response) => response.writeHead(502).end('<p>\nbad\u001b'.repeat(500)));
  await expect(transportFor(url).request(POST)).rejects.toThrow(/^the API server answered 502: [ -~]{200}$/);
  expect(requests).toHaveLength(1);
});

test('a server that is down is named, with code 0', async () => {
  const { url, stop } = await serve(ok);
  await stop();
  const message = expect.stringContaining(`${url} failed: connect ECONNREFUSED`);
  await expect(transportFor(url).request(GET)).rejects.toMatchObject({ code: 0, message });
});

test('the deadline covers the body, and after it no idle socket is trusted', async () => {
  const { url, requests, sockets } = await serve(({ path }, response) =>
    path === '/stall' ? response.write('{') : ok(path, response),
  );
  const transport = transportFor(url);
  await Promise.all([GET, GET, GET].map((request) => transport.request(request)));
  const stalled = transport.request({ ...GET, path: '/stall', timeoutMs: 100 });
  await expect(stalled).rejects.toMatchObject({ code: 0, message: expect.stringContaining('within 0.1 s') });
  await transport.request(POST);
  expect(sockets.indexOf(requests.at(-1).socket)).toBe(3);
});

test.each([
  ['a read is repeated', GET, { ok: true }, 3],
  ['a write is not repeated', POST, 0, 2],
])('when a pooled socket turns out to be closed, %s', async (_, request, outcome, total) => {
  const { url, requests } = await serve((seen, response, count) =>
    count === 2 ? seen.socket.destroy() : ok(seen, response),
  );
  const transport = transportFor(url);
  await transport.request(GET);
  expect(await transport.request(request).catch((error) => error.code)).toEqual(outcome);
  expect(requests).toHaveLength(total);
});

test('a 429 is retried no sooner than Retry-After says', async () => {
  const times = [];
  const { url } = await serve((seen, response) =>
    times.push(performance.now()) === 1 ? json(response, 429, {}, { 'retry-after': '1' }) : ok(seen, response),
  );
  expect(await transportFor(url).request(POST)).toEqual({ ok: true });
  expect(times[1] - times[0]).toBeGreaterThan(950);
});

test.each([
  ['is an answer', { retryThrottled: false }, '1', 1],
  ['asks for a long wait', {}, '3600', 1],
  ['keeps coming', {}, '0', 5],
])('a 429 that %s goes to the caller', async (_, options, seconds, attempts) => {
  const { url, requests } = await serve((_, response) => json(response, 429, {}, { 'retry-after': seconds }));
  const failure = { code: 429, retryAfterMs: seconds * 1000 };
  await expect(transportFor(url).request({ ...POST, ...options })).rejects.toMatchObject(failure);
  expect(requests).toHaveLength(attempts);
});

test('an urgent request passes the rate limit, and closing fails those that wait', async () => {
  const { url, requests } = await serve(ok);
  const transport = transportFor(url, { qps: 0.001, burst: 1 });
  await transport.request(GET);
  const waiting = transport.request(POST).catch((error) => error.reason);
  await transport.request({ ...GET, urgent: true });
  transport.close();
  expect([await waiting, requests.length]).toEqual(['Cancelled', 2]);
});

test('the fence stops a write whose handshake outlasted the lead, and lets reads and urgent writes by', async () => {
  let leading = true;
  const SNICallback = (_, done) => {
    leading = false;
    done(null);
  };
  const { url, requests } = await serve(ok, { ...TLS, SNICallback });
  const refusal = new Error('not the leader');
  const beforeWrite = () => {
    if (!leading) throw refusal;
  };
  const transport = transportFor(anonymous(url, TRUST), { beforeWrite });
  await expect(transport.request(POST)).rejects.toBe(refusal);
  await transport.request(GET);
  await transport.request({ ...POST, method: 'PUT', urgent: true });
  await expect(transport.request(POST)).rejects.toBe(refusal);
  expect(requests.map(({ method }) => method)).toEqual(['GET', 'PUT']);
});

test('a stream yields values as they come, and ends its connection when aborted', async () => {
  const { url, sockets } = await serve((_, response) => response.write('{"n":1}\n{"n"'));
  const abort = new AbortController();
  const values = await transportFor(url).stream(GET, abort.signal);
  expect((await values.next()).value).toEqual({ n: 1 });
  abort.abort();
  await expect(values.next()).rejects.toMatchObject({ code: 0, reason: 'Cancelled' });
  await until(() => sockets[0].destroyed);
});

test('a stream that breaks before it is read fails its reader, not the process', async () => {
  const { url, sockets } = await serve((_, response) => response.flushHeaders());
  const values = await transportFor(url).stream(GET, new AbortController().signal);
  sockets[0].resetAndDestroy();
  await transportFor(url).stream(GET, new AbortController().signal);
  await expect(values.next()).rejects.toMatchObject({ code: 0 });
});
