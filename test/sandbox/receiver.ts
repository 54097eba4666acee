import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';

export interface Delivery {
  path: string;
  headers: IncomingHttpHeaders;
  body: string;
  status: number;
}

/** A stand-in for a chat service or a webhook, on loopback. */
export class ReceiverStandIn {
  url = '';
  /** The status of its replies. An error repeats the address, as many proxies do. */
  status = 200;
  readonly requests: Delivery[] = [];
  private readonly server = createServer((request, response) => {
    let body = '';
    request.setEncoding('utf8').on('data', (chunk: string) => (body += chunk));
    request.on('end', () => {
      const { status } = this;
      this.requests.push({ path: request.url ?? '', headers: request.headers, body, status });
      response.writeHead(status).end(status === 200 ? 'ok' : `cannot POST ${this.url}${request.url}`);
    });
  });

  async start(): Promise<this> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
    return this;
  }

  stop(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  /** The requests to a path that it answered with 200. */
  taken(path: string): Delivery[] {
    return this.requests.filter((request) => request.path === path && request.status === 200);
  }
}
