import {
  type AnyActorScope,
  type AnyStateMachine,
  createActor,
  createMachine,
  type EventFromLogic,
  type ExecutableActionObject,
  type SnapshotFrom,
} from 'xstate';

/** Never started. No machine here spawns an actor or sends to one, so they can all share it. */
const self = createActor(createMachine({}));

function ignore(): void {}

/** Like xstate's `transition`, which builds an actor for each call and so takes twice as long. */
export function transition<Machine extends AnyStateMachine>(
  machine: Machine,
  snapshot: SnapshotFrom<Machine>,
  event: EventFromLogic<Machine>,
): [SnapshotFrom<Machine>, ExecutableActionObject[]] {
  const actions: ExecutableActionObject[] = [];
  const scope: AnyActorScope = {
    self,
    system: self.system,
    id: '',
    sessionId: '',
    logger: ignore,
    defer: ignore,
    emit: ignore,
    stopChild: ignore,
    actionExecutor: (action) => void actions.push(action),
  };
  return [machine.transition(snapshot, event, scope) as SnapshotFrom<Machine>, actions];
}
