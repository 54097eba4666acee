// Finds what the last word of a command line stands for, from the definitions of the commands.
import type { Command, Option } from 'commander';
import { withKubectlHabits } from '../arguments.ts';

export interface Line {
  /** What is typed so far of the word to complete. */
  partial: string;
  /** Offers that need no cluster. */
  words?: string[];
  /** The long name of the flag, or the name of the argument, that the word is a value of. */
  slot?: string;
  command?: string;
  operands: string[];
  /** By the names that commander gives them. */
  flags: Map<string, string[]>;
}

function optionNamed(command: Command, word: string): Option | undefined {
  return command.options.find(({ long, short }) => word === long || word === short);
}

export function readLine(program: Command, args: string[]): Line {
  const typed = args.at(-1) ?? '';
  const [name = '', ...before] = withKubectlHabits(args.slice(0, -1));
  const line: Line = { partial: typed, operands: [], flags: new Map() };
  const visible = program.createHelp().visibleCommands(program);
  const command = visible.find((one) => one.name() === name);
  if (!command) {
    const takesValue = /^-[^=]*$/.test(args.at(-2) ?? '');
    const isFirst = name === '' || name === 'help' || name.startsWith('-');
    return { ...line, words: isFirst && !takesValue ? visible.map((one) => one.name()) : [] };
  }
  if (before.includes('--')) return { ...line, words: [] };

  let awaiting: Option | undefined;
  const take = (option: Option, value: string): void => {
    line.flags.set(option.attributeName(), [...(line.flags.get(option.attributeName()) ?? []), value]);
  };
  for (const word of before) {
    const [flag = '', value] = word.split(/=(.*)/s);
    const option = optionNamed(command, flag);
    if (awaiting) take(awaiting, word);
    else if (option && value !== undefined) take(option, value);
    else if (!word.startsWith('-')) line.operands.push(word);
    awaiting = !awaiting && option?.required && value === undefined ? option : undefined;
  }

  // After `--flag=` the shell expects only the value.
  const [flag = '', value] = typed.split(/=(.*)/s);
  const option = awaiting ?? (value === undefined ? undefined : optionNamed(command, flag));
  const known = { ...line, command: name };
  if (option)
    return { ...known, partial: awaiting ? typed : (value ?? ''), slot: option.long, words: option.argChoices };
  if (typed.startsWith('-')) {
    const options = command.createHelp().visibleOptions(command);
    return { ...known, words: options.flatMap(({ long }) => long ?? []) };
  }
  const { registeredArguments: all } = command;
  const argument = all[line.operands.length] ?? (all.at(-1)?.variadic ? all.at(-1) : undefined);
  return { ...known, slot: argument?.name() };
}
