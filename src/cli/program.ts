import { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { controllerCommand } from './controller-command.ts';
import { notifyCommand } from './notify-command.ts';
import { addPluginCommands } from './plugin-commands.ts';

export function createProgram({ asPlugin = false } = {}): Command {
  const name = asPlugin ? 'kubectl nodereload' : 'nodereload';
  const program = new Command(name)
    .description(manifest.description)
    .version(manifest.version)
    .addHelpText('after', `\nFor the flags and examples of a command: ${name} COMMAND --help`);
  addPluginCommands(program);
  program.addCommand(notifyCommand(), { hidden: asPlugin });
  return program.addCommand(controllerCommand(), { hidden: asPlugin });
}
