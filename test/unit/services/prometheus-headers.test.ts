import { expect, test } from '@jest/globals';
import { Prometheus } from '../../../src/services/prometheus.ts';

test('a query carries the extra headers, which cannot replace its own', async () => {
  const sent = [];
  const http = async ({ headers }) => ({ status: 200, body: sent.push(headers) });
  const headers = { 'x-scope-orgid': 'ops', 'content-type': 'text/plain' };
  await new Prometheus({ url: new URL('http://127.0.0.1'), headers }, http).read([{ name: 'up', query: 'up' }]);
  expect(sent).toEqual([{ 'x-scope-orgid': 'ops', 'content-type': 'application/x-www-form-urlencoded' }]);
});
