// What people do by habit, whatever the schedule says.
import { edit, SUSPEND_AT } from './people.ts';
import type { StoredRun } from './world/objects.ts';
import type { World } from './world/world.ts';

const WORK_TAKES_MS = 3000;

export function attend(world: World): void {
  const { objects, clock, ledger } = world;
  const handedOver = ({ spec, status }: StoredRun) =>
    spec.action === 'Manual'
      ? (status?.activeNodes ?? [])
          .filter(({ step, nodeID }) => step === 'Reloading' && !spec.doneNodes?.includes(nodeID))
          .map(({ nodeID }) => nodeID)
      : [];

  objects.onChange('nodereloads', (before, after) => {
    for (const nodeID of after ? handedOver(after) : []) {
      if (before && handedOver(before).includes(nodeID)) continue;
      clock.after(WORK_TAKES_MS, () => {
        const run = objects.current('nodereloads', after as StoredRun);
        if (!run || !handedOver(run).includes(nodeID)) return;
        ledger.worked(run, nodeID);
        edit(world, run, { doneNodes: [...(run.spec.doneNodes ?? []), nodeID] });
      });
    }
  });
  objects.onChange('nodereloadschedules', (before, after) => {
    if (before || !after || after.spec.suspend) return;
    // A suspended schedule still wakes at its ticks, so the next is put months away.
    const suspend = { metadata: { generation: 2 }, spec: { suspend: true, schedule: '0 0 1 7 *' } };
    const delayMs = Number(after.metadata.annotations?.[SUSPEND_AT]) - clock.now;
    clock.after(delayMs, () => objects.patch('nodereloadschedules', after, suspend));
  });
}
