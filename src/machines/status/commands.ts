import type { RunRef } from '../../model/run.ts';

/** A command of the plugin for one run, to show in a message. */
export function pluginCommand(verb: string, { name, namespace }: RunRef, operand?: string): string {
  const command = `kubectl nodereload ${verb} ${name}`;
  if (operand === undefined) return `${command} -n ${namespace}`;
  if (/^\w[\w.-]*$/.test(operand)) return `${command} ${operand} -n ${namespace}`;
  // A stage's name is any text, and the command will be pasted into a shell.
  return `${command} -n ${namespace} -- '${operand.replaceAll("'", `'\\''`)}'`;
}
