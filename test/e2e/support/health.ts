import { expect } from '@jest/globals';
import { consistently, eventually } from '../../sandbox/index.ts';
import { Hopeless } from '../../sandbox/wait.ts';
import { expectMarks, FREE } from './holds.ts';
import { names } from './reboot.ts';

/** The options of a workload whose pods never share a node. */
export function onePerNode(app, replicas) {
  const term = { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { app } } };
  return {
    replicas,
    spec: { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } } },
  };
}

/** Edits the spec, and waits until the controller has acted on the edit. */
export async function edit(run, spec) {
  const { metadata } = await run.patch(spec);
  return run.waitFor(({ observedGeneration }) => observedGeneration >= metadata.generation);
}

/** Times out the waits that follow a reboot, but not the reboot itself. The machine must have `holdRunning: ['reboot']`. */
export async function shortenWaitsAfterReboot(run, machine, spec = {}) {
  await eventually(() => machine.ledger.commands.length > 0);
  await edit(run, { nodeTimeout: '2s', ...spec });
  machine.set({ holdRunning: [] });
}

/** Waits until the node is in a step, and says that it waits for `awaited`. */
export function waitsIn(run, machine, step, awaited) {
  const matches = (node) => node.nodeID === machine.name && node.step === step && node.message?.includes(awaited);
  const isWaiting = ({ activeNodes, phase, observedGeneration }, { metadata }) => {
    if (phase === 'Succeeded' && observedGeneration === metadata.generation) throw new Hopeless('The run did not wait');
    return activeNodes?.some(matches);
  };
  return run.waitFor(isWaiting, {
    what: `${machine.name} to wait for ${awaited} in ${step}`,
  });
}

export const staysUntouched = (...machines) =>
  consistently(() => expect(machines.flatMap(({ ledger }) => ledger.order('held'))).toEqual([]), 700);

/** The run succeeds, these machines were rebooted once each in this order, and they are back in service. */
export async function expectRebooted(scope, run, machines) {
  // Less than the minute after which the wait for a pod that never appears ends by itself.
  const status = await run.waitForPhase('Succeeded', { timeoutMs: 50_000 });
  expect(scope.ledger.rebootOrder).toEqual(names(machines));
  for (const machine of machines.filter(({ isRegistered }) => isRegistered)) await expectMarks(machine, FREE);
  return status;
}
