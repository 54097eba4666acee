import { afterAll, afterEach, beforeAll } from '@jest/globals';
import { HOST_IMAGE } from '../kubelet/host/images.ts';
import { pathOf, useSandbox, type Json, type Run, type Sandbox, type Scope } from '../sandbox/jest.ts';
import { Guest, NODE_NAME } from './guest/guest.ts';

export interface GuestCluster {
  sandbox: Sandbox;
  guest: Guest;
  /** A namespace whose workloads run on the guest. It is there once the tests start. */
  scope: () => Scope;
  /** Creates a run on the guest alone. */
  applyRun: (spec: Json) => Promise<Run>;
}

/** A control plane, the built controller and one guest for the enclosing file. Each test finds the guest in service. */
export function useGuest(): GuestCluster {
  const sandbox = useSandbox({
    realKubelet: true,
    apiServerArgs: ['--kubelet-preferred-address-types=Hostname'],
    controller: { args: [`--host-image=${HOST_IMAGE}`, '--host-image-pull-policy=Never'] },
  });
  const guest = new Guest(sandbox);
  let scope: Scope;

  beforeAll(async () => {
    await guest.start();
    scope = await sandbox.scope();
    await sandbox.api.patch(pathOf('nodes', '', NODE_NAME), { metadata: { labels: scope.nodeSelector } });
  });
  afterEach(async () => {
    await scope.kubectl(['delete', 'nodereloads', '--all', '--timeout=10m']);
    await sandbox.kubectl(['uncordon', NODE_NAME]);
  });
  afterAll(() => guest.stop());

  const applyRun = (spec: Json): Promise<Run> =>
    scope.applyRun({ nodes: [{ nodeID: NODE_NAME }], settleTime: '0s', ...spec });
  return { sandbox, guest, scope: () => scope, applyRun };
}
