// What holds of every write to a Node.
import { STEPS } from '../../../src/api/nodereload/steps.ts';
import { holderOf } from '../world/objects.ts';
import type { World } from '../world/world.ts';
import { checkIntent } from './reloads.ts';

export function watchCordons({ objects, ledger }: World): void {
  /** Nodes that the controller has cordoned under their present hold. */
  const cordonedByUs = new Set<string>();
  objects.onChange('nodes', (before, after, call) => {
    if (!after) return;
    const { name, uid } = after.metadata;
    const [earlier, holder] = [holderOf(before), holderOf(after)];
    const [was, is] = [before?.spec?.unschedulable, after.spec?.unschedulable];
    // A Node that is first seen held and cordoned was loaded from a stored run.
    const ours = call !== undefined || (!before && holder !== undefined);
    if (!before || was !== is)
      ledger.cordons.set(name, { by: ours ? (holder ?? earlier) : undefined, version: objects.version });
    if (ours && is && !was) cordonedByUs.add(uid);
    if (!call) return;

    if (earlier && holder && earlier !== holder) ledger.breach('one run a node', `${name} was taken from its holder`);
    // If someone lifts our cordon and sets their own, nothing on the Node shows it: that one is lifted too.
    if (was && !is && !cordonedByUs.has(uid)) ledger.breach("others' cordons stay", `${name} was uncordoned`);
    if (!holder || (was && !is)) cordonedByUs.delete(uid);

    const run = ledger.runs.get(holder ?? '');
    if (!earlier && run) checkIntent(ledger, run, name, STEPS, call);
  });
}
