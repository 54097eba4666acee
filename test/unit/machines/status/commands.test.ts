import { execFileSync } from 'node:child_process';
import { expect, test } from '@jest/globals';
import { pluginCommand, stopCommand } from '../../../../src/machines/status/commands.ts';
import { runOf } from '../../cli/support.ts';

/** What the plugin would be given, if the command were pasted into a shell. */
function pasted(command) {
  const output = execFileSync('sh', ['-c', `kubectl() { shift; printf '%s\\n' "$@"; }; ${command}`]);
  return output.toString().trimEnd().split('\n');
}

const hold = (...names) => runOf({ action: 'Manual', selector: undefined, nodes: names.map((nodeID) => ({ nodeID })) });

test('a hold of one Node is stopped by its release, and any other run is cancelled', () => {
  expect([hold('worker-1'), hold('worker-1', 'worker-2'), runOf({})].map(stopCommand)).toEqual([
    'kubectl nodereload release worker-1 -n ops',
    'kubectl nodereload cancel kernel -n ops',
    'kubectl nodereload cancel kernel -n ops',
  ]);
});

test.each(['two words', "it's", '$(echo x)', 'a;echo x', '*', '--force'])('the name %j stays one operand', (name) => {
  expect(pasted(stopCommand(hold(name)))).toEqual(['release', '-n', 'ops', '--', name]);
  expect(pasted(pluginCommand('approve', runOf({}), name))).toEqual(['approve', 'kernel', '-n', 'ops', '--', name]);
});
