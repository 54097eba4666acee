import { Counter, Gauge, Registry } from 'prom-client';

/** The registry, with the metrics of the process as a whole. Each controller adds its own. */
export class ManagerMetrics {
  readonly registry = new Registry();
  readonly leader = new Gauge({
    name: 'nodereload_leader',
    help: 'Whether this process leads.',
    registers: [this.registry],
  });
  readonly errors = new Counter({
    name: 'nodereload_errors_total',
    help: 'Errors, by class: User, API or Unexpected.',
    labelNames: ['class'],
    registers: [this.registry],
  });
  readonly requests = new Counter({
    name: 'nodereload_api_requests_total',
    help: 'Requests to the API server, by method and HTTP status. Code 0 means that no reply came.',
    labelNames: ['method', 'code'],
    registers: [this.registry],
  });

  constructor() {
    for (const errorClass of ['User', 'API', 'Unexpected']) this.errors.inc({ class: errorClass }, 0);
  }
}
