import { existsSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import type { Json } from './plane/api.ts';
import { Daemon, freePort, retryOnPortRace, tempDir } from './processes.ts';

/** conda-forge has no Alertmanager, so this is Debian's, installed or unpacked by `.ci/debian-programs`. */
export const ALERTMANAGER = (process.env.PATH ?? '')
  .split(delimiter)
  .map((folder) => join(folder, 'prometheus-alertmanager'))
  .find((path) => existsSync(path));

/** A real Alertmanager on loopback, which tells nobody. An alert named `Inhibitor` inhibits others of its `team`. */
export class Alertmanager {
  url = '';
  private daemon?: Daemon;
  private readonly dir = tempDir();

  async start(): Promise<void> {
    const program = ALERTMANAGER!;
    const config = join(this.dir.path, 'alertmanager.yaml');
    const rule = {
      source_matchers: ['alertname="Inhibitor"'],
      target_matchers: ['alertname!="Inhibitor"'],
      equal: ['team'],
    };
    writeFileSync(
      config,
      JSON.stringify({ route: { receiver: 'nobody' }, receivers: [{ name: 'nobody' }], inhibit_rules: [rule] }),
    );
    await retryOnPortRace(async () => {
      const address = `127.0.0.1:${await freePort()}`;
      this.url = `http://${address}`;
      this.daemon = new Daemon(program, [
        `--config.file=${config}`,
        `--storage.path=${this.dir.path}`,
        `--web.listen-address=${address}`,
        '--cluster.listen-address=',
      ]);
      await this.daemon.waitUntil(async () => (await fetch(`${this.url}/-/ready`)).ok);
    });
  }

  async stop(): Promise<void> {
    await this.daemon?.kill();
    this.dir.remove();
  }

  /** A GET of a path under `/api/v2`, or with a body a POST. */
  async call(path: string, body?: unknown): Promise<Json> {
    const post = { method: 'POST', body: JSON.stringify(body), headers: { 'content-type': 'application/json' } };
    const response = await fetch(`${this.url}/api/v2${path}`, body === undefined ? {} : post);
    const text = await response.text();
    if (!response.ok) throw new Error(`Alertmanager answered ${response.status}: ${text}`);
    return text && JSON.parse(text);
  }

  /** Fires an alert for an hour, or ends it. */
  async setAlert(labels: Record<string, string>, firing = true): Promise<void> {
    const endsAt = new Date(Date.now() + (firing ? 3_600_000 : 0));
    await this.call('/alerts', [{ labels, startsAt: new Date(Date.now() - 1000), endsAt }]);
  }
}
