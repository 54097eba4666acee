import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { afterEach } from '@jest/globals';
import { KubeClient } from '../../../src/kube/client/client.ts';
import { HttpTransport } from '../../../src/kube/client/http-transport.ts';

const cleanUps = [];
export const afterTest = (cleanUp) => cleanUps.push(cleanUp);
afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
});

/** Lets every promise that can settle do so. */
export const settle = () => new Promise((resolve) => setImmediate(resolve));

export async function until(condition) {
  const deadline = Date.now() + 20_000;
  while (!condition()) {
    if (Date.now() > deadline) throw new Error(`never became true: ${condition}`);
    await new Promise((resolve) => setTimeout(resolve, 2));
  }
}

export class FakeClock {
  time = 1_800_000_000_000;
  timers = new Set<{ at: number; callback: () => void }>();

  now() {
    return this.time;
  }

  after(delayMs, callback) {
    const timer = { at: this.time + delayMs, callback };
    this.timers.add(timer);
    return () => void this.timers.delete(timer);
  }

  async advance(ms) {
    const end = this.time + ms;
    for (;;) {
      await settle();
      const [next] = [...this.timers].sort((a, b) => a.at - b.at);
      if (!next || next.at > end) break;
      this.timers.delete(next);
      this.time = Math.max(this.time, next.at);
      next.callback();
    }
    this.time = end;
  }
}

/** A server on loopback that keeps what it was asked. */
export async function serve(handle, tls?) {
  const requests = [];
  const sockets = [];
  const receive = async (request, response) => {
    const text = Buffer.concat(await request.toArray()).toString();
    const url = new URL(request.url, 'http://127.0.0.1');
    const { method, headers, socket } = request;
    const query = Object.fromEntries(url.searchParams);
    const seen = { method, headers, socket, path: url.pathname, query, body: text ? JSON.parse(text) : undefined };
    handle(seen, response, requests.push(seen));
  };
  const listener = (request, response) => void receive(request, response);
  const server = tls ? https.createServer(tls, listener) : http.createServer(listener);
  server.on('connection', (socket) => sockets.push(socket));
  const listen = (port) => once(server.listen(port, '127.0.0.1'), 'listening');
  const stop = () =>
    new Promise((resolve) => {
      server.close(resolve);
      for (const socket of sockets) socket.destroy();
    });
  await listen(0);
  afterTest(stop);
  const { port } = server.address();
  const url = `${tls ? 'https' : 'http'}://127.0.0.1:${port}`;
  return { server, url, port, requests, sockets, stop, restart: () => listen(port) };
}

export function json(response, code, body, headers = {}) {
  response.writeHead(code, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}

export function anonymous(server, tls = {}) {
  return { server, namespace: 'default', credentials: async () => ({ headers: {}, tls }), refresh: async () => false };
}

export function transportFor(connection, options?) {
  const transport = new HttpTransport(typeof connection === 'string' ? anonymous(connection) : connection, options);
  afterTest(() => transport.close());
  return transport;
}

export const clientFor = (url) => new KubeClient(transportFor(url));

/** A client with no network, for tests on a fake clock. */
export const clientOf = (answer) => new KubeClient({ request: async (request) => answer(request) });
