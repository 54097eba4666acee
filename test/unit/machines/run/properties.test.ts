import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { ids, Model, nodeList } from '../model.ts';

const RUNS = { numRuns: 80, seed: 1 };
const NAMES = ['a', 'b', 'c', 'd', 'e', 'f', 'g'];

const node = fc.record({
  labels: fc.record({ zone: fc.constantFrom('east', 'west') }),
  controlPlane: fc.constantFrom(false, false, true),
  dies: fc.constantFrom(false, false, false, false, true),
});
const cluster = fc
  .array(node, { minLength: 1, maxLength: NAMES.length })
  .map((nodes) => nodes.map((fields, index) => ({ ...fields, name: NAMES[index] })));
const stage = fc.record(
  {
    count: fc.constantFrom(1, 2, '30%'),
    selector: fc.constant({ matchLabels: { zone: 'west' } }),
    soak: fc.constant('1h'),
    requireApproval: fc.boolean(),
  },
  { requiredKeys: [] },
);
const WINDOW = { start: '12:00', end: '12:30' };
const spec = fc.record(
  {
    nodes: fc.shuffledSubarray(NAMES, { minLength: 1 }).map((names) => nodeList(...names)),
    maxUnavailable: fc.constantFrom(1, 2, 3, '50%'),
    maxFailures: fc.constantFrom(0, 1, '100%'),
    settleTime: fc.constant('1m'),
    topologyKey: fc.constant('zone'),
    windows: fc.constant([WINDOW]),
    stages: fc
      .array(stage, { maxLength: 2 })
      .map((stages) => [...stages, {}].map((fields, index) => ({ ...fields, name: `s${index}` }))),
  },
  { requiredKeys: ['nodes', 'maxUnavailable', 'maxFailures'] },
);
const name = fc.constantFrom(...NAMES);
const happening = fc.oneof(
  { weight: 6, arbitrary: fc.constant({ kind: 'reconcile' }) },
  { weight: 3, arbitrary: fc.constant({ kind: 'boot' }) },
  { weight: 2, arbitrary: fc.record({ kind: fc.constant('wait'), minutes: fc.constantFrom(1, 20, 24 * 60) }) },
  { weight: 1, arbitrary: fc.record({ kind: fc.constantFrom('turnUnhealthy', 'remove', 'skip'), name }) },
  { weight: 2, arbitrary: fc.record({ kind: fc.constantFrom('Paused', 'Run', 'Run', 'retry', 'approve') }) },
  { weight: 1, arbitrary: fc.record({ kind: fc.constantFrom('fix', 'fix', 'fix', 'Cancelled') }) },
);
const history = fc.array(happening, { minLength: 20, maxLength: 80 });

function fix(model) {
  for (const machine of model.nodes.values()) {
    machine.dies = false;
    if (!machine.down) model.setReady(machine.name, true);
  }
}

function approve(model) {
  model.edit({ approvedStages: model.spec.stages?.map((each) => each.name) });
}

function apply(model, { kind, name: nodeID, minutes }) {
  if (kind === 'boot') model.boot();
  if (kind === 'wait') model.now += minutes * 60_000;
  if (kind === 'turnUnhealthy' && model.nodes.has(nodeID)) model.setReady(nodeID, false);
  if (kind === 'remove') model.nodes.delete(nodeID);
  if (kind === 'fix') fix(model);
  if (kind === 'skip') model.edit({ skipNodes: [...(model.spec.skipNodes ?? []), nodeID] });
  if (kind === 'retry') model.edit({ attempt: (model.spec.attempt ?? 1) + 1 });
  if (kind === 'approve') approve(model);
  if (['Paused', 'Run', 'Cancelled'].includes(kind)) model.edit({ state: kind });
}

/** Checks each reconcile of each generated history, given the nodes that it started and how things stood before it. */
function onEveryReconcile(check) {
  fc.assert(
    fc.property(spec, cluster, history, (generated, nodes, happenings) => {
      const model = new Model(generated, nodes);
      for (const each of happenings) {
        apply(model, each);
        const before = { status: model.status, nodes: structuredClone(model.nodes) };
        const told = model.events.length;
        model.reconcile();
        const started = ids(model.events.slice(told).filter(({ reason }) => reason === 'NodeStarted'));
        check(model, started, before);
      }
    }),
    RUNS,
  );
}

test('every planned node is in exactly one list', () => {
  onEveryReconcile(({ status, spec: { nodes } }) => {
    const listed = ['pending', 'active', 'completed', 'failed', 'skipped'].flatMap((list) =>
      ids(status[`${list}Nodes`]),
    );
    const planned = status.startedAt ? ids(nodes) : [];
    expect(new Set(listed)).toEqual(new Set(planned));
    expect(listed).toHaveLength(planned.length);
    expect(status.nodeInProgress?.nodeID).toBe(status.activeNodes[0]?.nodeID);
  });
});

test('no healthy node starts over maxUnavailable, and no more nodes are held than it allows', () => {
  onEveryReconcile(({ status, spec: { maxUnavailable, nodes: plan }, nodes }, started, before) => {
    const limit = maxUnavailable === '50%' ? Math.max(1, Math.floor(plan.length / 2)) : maxUnavailable;
    const counted = ids(plan).filter((id) => nodes.has(id) && !ids(status.skippedNodes).includes(id));
    const held = counted.filter((id) => ids(status.activeNodes).includes(id) || before.nodes.get(id).held);
    const unhealthy = counted.filter((id) => !before.nodes.get(id).ready);
    const tookHealthy = started.some((id) => before.nodes.get(id)?.ready && !before.nodes.get(id).held);
    expect(held.length).toBeLessThanOrEqual(limit);
    expect(tookHealthy ? new Set([...held, ...unhealthy]).size : 0).toBeLessThanOrEqual(limit);
  });
});

test('active nodes share a zone, and at most one held node is of the control plane', () => {
  onEveryReconcile(({ status, spec: { topologyKey }, nodes }) => {
    const active = ids(status.activeNodes).flatMap((id) => nodes.get(id) ?? []);
    expect(new Set(active.map(({ labels }) => labels[topologyKey])).size).toBeLessThanOrEqual(1);
    expect([...nodes.values()].filter(({ held, controlPlane }) => held && controlPlane).length).toBeLessThanOrEqual(1);
  });
});

test('no node starts while the run is paused, cancelled, outside its window or short of an approval', () => {
  onEveryReconcile(({ status, spec: { state, windows, stages, approvedStages = [] }, now }, started) => {
    const minute = (now / 60_000) % (24 * 60);
    const shut = state === 'Paused' || status.cancelled || (windows && (minute < 720 || minute >= 750));
    const unapproved = stages?.filter((each) => each.requireApproval && !approvedStages.includes(each.name)) ?? [];
    expect(shut ? started : []).toEqual([]);
    expect(status.activeNodes.filter((each) => unapproved.some((barred) => barred.name === each.stage))).toEqual([]);
  });
});

test('a node that never failed starts only once every earlier stage is completed', () => {
  onEveryReconcile(({ status }, started) => {
    for (const { stage: own } of status.activeNodes.filter((each) => started.includes(each.nodeID) && !each.baseline)) {
      const earlier = status.stages.slice(
        0,
        Math.max(
          0,
          status.stages.findIndex((each) => each.name === own),
        ),
      );
      expect(earlier.filter(({ phase }) => phase !== 'Completed')).toEqual([]);
    }
  });
});

test('no node reboots twice in one attempt, and Succeeded means that none is failed or pending', () => {
  onEveryReconcile(({ status, reboots }) => {
    expect(new Set(reboots.map((reboot) => `${reboot.name} ${reboot.attempt}`)).size).toBe(reboots.length);
    const unfinished = [...status.pendingNodes, ...status.activeNodes, ...status.failedNodes];
    expect(status.phase === 'Succeeded' ? unfinished : []).toEqual([]);
  });
});

test('nodes reboot in spec order, however often the run is paused', () => {
  const pauses = fc.array(fc.constantFrom('reconcile', 'reconcile', 'boot', 'Paused', 'Run'), { maxLength: 60 });
  fc.assert(
    fc.property(
      fc.shuffledSubarray(NAMES, { minLength: 1 }),
      fc.integer({ min: 1, max: 4 }),
      pauses,
      (order, maxUnavailable, kinds) => {
        const model = new Model(
          { nodes: nodeList(...order), maxUnavailable },
          NAMES.map((each) => ({ name: each })),
        );
        for (const kind of kinds) {
          apply(model, { kind });
          model.reconcile();
        }
        model.edit({ state: 'Run' });
        expect(model.runOut().reboots.map((reboot) => reboot.name)).toEqual(order);
      },
    ),
    RUNS,
  );
});

test('restoring from JSON at each step changes nothing', () => {
  fc.assert(
    fc.property(spec, cluster, history, (generated, nodes, happenings) => {
      const models = [true, false].map((throughJson) => new Model(generated, nodes, { throughJson }));
      for (const each of happenings) {
        for (const model of models) {
          apply(model, each);
          model.reconcile();
        }
        expect(models[0].status).toEqual(models[1].status);
      }
      expect(models[0].events).toEqual(models[1].events);
    }),
    RUNS,
  );
});

test('once all is fixed and approved, the run ends, and leaves no completed node held or cordoned', () => {
  fc.assert(
    fc.property(spec, cluster, history, (generated, nodes, happenings) => {
      const model = new Model(generated, nodes);
      for (const each of happenings) {
        apply(model, each);
        model.reconcile();
      }
      fix(model);
      approve(model);
      model.boot();
      model.settle().edit({ state: 'Run', attempt: 1000 });
      const { status } = model.runOut();
      expect(['Succeeded', 'Failed', 'Cancelled']).toContain(status.phase);
      const completed = ids(status.completedNodes).flatMap((id) => model.nodes.get(id) ?? []);
      expect(completed.filter(({ held, cordoned }) => held || cordoned)).toEqual([]);
    }),
    RUNS,
  );
});
