// Every order in which drains can overlap, and in which the scheduler can hand out the room, in a cluster with none to spare.
import { expect, test } from '@jest/globals';
import { nextRecord } from '../../../../src/machines/node/pod-record.ts';
import { assessRecovery } from '../../../../src/machines/node/recovery.ts';
import { at, reloading, runOf, T0 } from '../../cli/support.ts';

const run = runOf({});
const CORDONED = ['recorded', 'drained'];
const isHeld = ({ step }) => step !== 'pending' && step !== 'released';
const readyOn = ({ pods }, name) => pods.filter(({ nodeName, ready }) => nodeName === name && ready);

function podOf(uid, created, nodeName?) {
  const fixed = { ownerID: 'web', owner: 'ReplicaSet/web', pdbs: [] };
  return { uid, nodeName, ready: nodeName !== undefined, createdAt: at(created), ...fixed };
}

function factsOf({ nodes, pods, room }, { record }) {
  const workload = { name: 'ReplicaSet shop/web', desired: nodes.length * room, revision: '1' };
  const losses = nodes.filter(isHeld).map(({ name, step, record: { workloads, drain } }) => {
    const [{ lost, ready, readyBefore = ready }] = workloads;
    const cordoned = CORDONED.includes(step);
    return { nodeID: name, id: name, cordoned, lost, ready, readyBefore, starting: drain.starting };
  });
  return { pods: { pods: [], record, owner: () => ({ workload, pods, losses }) } };
}

/** Whether the node waits, for two orders in which the cache may list the pods. */
function waits(state, node) {
  const holder = (name) => state.nodes.find((one) => one.name === name && isHeld(one));
  const world = { now: T0, holder, target: () => ({}) };
  const active = { ...reloading(node.name, 0), startedAt: at(node.started) };
  return [state.pods, state.pods.toReversed()].map(
    (pods) => assessRecovery(run, active, factsOf({ ...state, pods }, node), world).workloads.length > 0,
  );
}

/** What can happen next to a node. Only a drain takes time, so that pods differ in age. */
function nodeMoves(state, node, index) {
  const { nodes, pods, now, room } = state;
  const move = (what, change, rest = {}) => [
    [`${node.name} ${what}`, { ...state, ...rest, nodes: nodes.with(index, { ...node, ...change }) }],
  ];
  const own = readyOn(state, node.name);
  if (node.step === 'pending' && nodes[index - 1]?.step !== 'pending') {
    const drain = { remaining: own, staying: [], awaited: [] };
    const record = nextRecord(reloading(node.name, 0), factsOf(state, node), drain);
    return move('is cordoned', { step: 'recorded', record, started: now });
  }
  if (node.step === 'recorded') {
    const replacements = Array.from({ length: room }, (_, count) => podOf(`new-${node.name}${count}`, now + 10));
    const left = pods.filter((pod) => !own.includes(pod));
    return move('is drained', { step: 'drained' }, { pods: [...left, ...replacements], now: now + 20 });
  }
  if (node.step === 'drained') return move('is uncordoned', { step: 'recovering' });
  return node.step === 'recovering' && waits(state, node).includes(false)
    ? move('is released', { step: 'released' })
    : [];
}

function podMoves(state, pod, index) {
  const { nodes, pods, room } = state;
  const move = (what, change) => [`${pod.uid} ${what}`, { ...state, pods: pods.with(index, { ...pod, ...change }) }];
  if (pod.nodeName) return pod.ready ? [] : [move('is Ready', { ready: true })];
  return nodes
    .filter(({ name, step }) => !CORDONED.includes(step) && pods.filter((one) => one.nodeName === name).length < room)
    .map(({ name }) => move(`lands on ${name}`, { nodeName: name }));
}

/** Each state that can be reached, with a shortest way to it. */
function explore(names, room) {
  const pods = names.flatMap((name) =>
    Array.from({ length: room }, (_, count) => podOf(`old-${name}${count}`, 0, name)),
  );
  const start = { nodes: names.map((name) => ({ name, step: 'pending' })), pods, room, now: 10 };
  const reached = new Map([[JSON.stringify(start), { state: start, story: [] }]]);
  for (const { state, story } of reached.values()) {
    const moves = [
      ...state.nodes.flatMap((node, index) => nodeMoves(state, node, index)),
      ...state.pods.flatMap((pod, index) => podMoves(state, pod, index)),
    ];
    for (const [what, next] of moves) {
      const key = JSON.stringify(next);
      if (!reached.has(key)) reached.set(key, { state: next, story: [...story, what] });
    }
  }
  return [...reached.values()];
}

test.each([
  [2, 1],
  [2, 2],
  [3, 1],
])('of %i nodes with %i pods each, one waits for each pod that is down, and none for a cordoned one', (count, room) => {
  const reached = explore(['a', 'b', 'c'].slice(0, count), room);
  const firstStory = (isWrong) => reached.find(({ state }) => isWrong(state))?.story.join(', ');

  const isUnwatched = ({ nodes, pods }) => !nodes.some(isHeld) && pods.some(({ ready }) => !ready);
  const isHeldUp = (state) =>
    state.nodes.every(({ name, step }) => CORDONED.includes(step) || readyOn(state, name).length === room) &&
    state.nodes.some((node) => node.step === 'recovering' && waits(state, node).includes(true));
  expect({ unwatched: firstStory(isUnwatched), heldUp: firstStory(isHeldUp) }).toEqual({});
  expect(firstStory(({ nodes }) => nodes.every(({ step }) => step === 'released'))).toBeDefined();
});
