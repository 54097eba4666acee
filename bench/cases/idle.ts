import { setTimeout as sleep } from 'node:timers/promises';
import { PLANNED_ANNOTATION } from '../../src/api/constants.ts';
import { CONTROLLER_USER, type Json, type Scope } from '../../test/sandbox/index.ts';
import { peakMiB, rebootAll, tally, untilTidy, withCluster, withController } from '../harness.ts';
import { atMost, figure, note, type Row } from '../report.ts';

const FINISHED_RUNS = 1000;
const EMPTY_SECONDS = 5;
/** Long enough for watches to be renewed. */
const IDLE_SECONDS = 35;

/** Stores what the controller left of a real run under another name. No controller may be running. */
async function copyRun({ metadata, spec, status }: Json, scope: Scope): Promise<void> {
  const { path, uid } = await scope.createRun(spec);
  const annotations = { [PLANNED_ANNOTATION]: uid };
  await scope.api.patch(path, { metadata: { annotations, finalizers: metadata.finalizers } });
  await scope.api.patch(`${path}/status`, { status: { ...status, runUID: uid } });
}

export function idle(): Promise<Row[]> {
  return withCluster({ audit: true }, async (sandbox) => {
    const scope = await sandbox.scope();
    const emptyMiB = await withController(sandbox, async (controller) => {
      await sleep(EMPTY_SECONDS * 1000);
      const peak = peakMiB(controller);
      await scope.addNodes(4);
      await rebootAll(scope);
      await untilTidy(scope);
      return peak;
    });
    const [finished] = await scope.api.list(scope.path('nodereloads'));
    await Promise.all(Array.from({ length: FINISHED_RUNS - 1 }, () => copyRun(finished, scope)));

    return withController(sandbox, async (controller) => {
      // From the moment that its caches are full, so that its first reconcile of every run counts.
      const since = Date.parse(controller.logs.find(({ msg }) => msg === 'leading').time);
      await sleep(IDLE_SECONDS * 1000);
      const requests = await sandbox.audit.requests({ user: CONTROLLER_USER, since });
      const others = requests.filter(({ verb, resource }) => verb !== 'watch' && resource !== 'leases');
      note(`  ${tally(requests)}`);

      const subject = `idle, ${figure(FINISHED_RUNS)} finished runs`;
      return [
        { subject, measure: 'requests but watches and Lease', ...atMost(others.length, 0), target: 'none' },
        { subject, measure: 'peak memory', result: `${figure(peakMiB(controller))} MiB` },
        { subject: 'idle, empty cluster', measure: 'peak memory', ...atMost(emptyMiB, 100, ' MiB') },
      ];
    });
  });
}
