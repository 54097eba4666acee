import { expect, test } from '@jest/globals';
import type { HttpReply } from '../../../src/services/http.ts';
import { Prometheus } from '../../../src/services/prometheus.ts';

const reply = (status: number, body: object) => (): Promise<HttpReply> =>
  Promise.resolve({ status, body: JSON.stringify(body) });
const answer = (result: object[], more = {}) =>
  reply(200, { status: 'success', data: { resultType: 'vector', result }, ...more });

const BLOCKED = { blocking: ['check returns a sample'] };
const failed = (errorClass: string, reason: string): object => ({
  blocking: [],
  problem: { class: errorClass, reason, message: "query check: it failed, and the controller's log has the cause" },
});

test.each([
  ['how many series there are', answer([{ metric: {} }, { metric: {} }]), 'and 1 more', BLOCKED],
  ['that there are very many', () => Promise.resolve({ status: 200 }), 'too many', BLOCKED],
  ['a warning', answer([], { warnings: ['store payroll is down'] }), 'payroll', failed('API', 'QueryFailed')],
  [
    'an error with status 400 that only quotes a syntax error',
    reply(400, { error: 'duplicate series {a="1:1: parse error: ", team="payroll"}' }),
    'payroll',
    failed('User', 'QueryFailed'),
  ],
  [
    "the server's address",
    () => Promise.reject(new Error('connect ECONNREFUSED 127.0.0.1:9090')),
    '9090',
    failed('API', 'PrometheusUnreachable'),
  ],
])('only the full reading tells %s', async (_, http, words, expected) => {
  const prometheus = new Prometheus({ url: new URL('http://127.0.0.1') }, http);
  const { full, redacted } = await prometheus.read([{ name: 'check', query: 'up' }]);
  expect(JSON.stringify(full)).toContain(words);
  expect(redacted).toEqual(expected);
});

test("a query's name cannot pass an error off as one of syntax", async () => {
  const prometheus = new Prometheus({ url: new URL('http://127.0.0.1') }, reply(422, { error: 'payroll' }));
  const { redacted } = await prometheus.read([{ name: 'a: HTTP 400: 1:1: parse error: ', query: 'up' }]);
  expect(redacted.problem?.message).toMatch(/: it failed, and the controller's log has the cause$/);
});
