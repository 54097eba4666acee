import { CONTROLLER_USER } from '../../test/sandbox/index.ts';
import * as harness from '../harness.ts';
import { atMost, figure, note, type Row } from '../report.ts';

const ONLY_IF = { anyOf: [{ fileExists: '/run/reboot-required' }] };

export function nightlyCheck(nodes: number): Promise<Row[]> {
  return harness.withCluster({ audit: true }, async (sandbox) => {
    const scope = await sandbox.scope();
    await scope.addNodes(nodes);
    return harness.withController(sandbox, async (controller) => {
      const since = Date.now();
      const runs = await harness.Mirror.of(scope, scope.path('nodereloads'));
      const spec = { nodes: undefined, selector: scope.selector, onlyIf: ONLY_IF };
      const seconds = await harness.timeRun(scope, runs, [], spec).finally(runs.stop);
      await harness.untilTidy(scope);
      const checked = new Set(scope.ledger.runsOf('check').map(({ node }) => node)).size;
      if (checked !== nodes || scope.ledger.reboots.length > 0)
        throw new Error(`${checked} of ${nodes} nodes were checked, and ${scope.ledger.reboots.length} rebooted`);
      const requests = await sandbox.audit.requests({ user: CONTROLLER_USER, since });
      note(`  ${figure(seconds)} s, ${figure(harness.cpuSeconds(controller))} s of the controller's CPU`);
      note(`  ${harness.tally(requests)}`);

      const subject = `a check of ${figure(nodes)} nodes, none in need`;
      return [
        { subject, measure: 'requests a node', ...atMost(requests.length / nodes, 4, '', 1) },
        { subject, measure: 'peak memory', ...atMost(harness.peakMiB(controller), 256, ' MiB') },
        { subject, measure: 'time a node', result: `${figure((1000 * seconds) / nodes)} ms` },
      ];
    });
  });
}
