import { basename } from 'node:path';
import { printable } from '../api/text.ts';
import { messageOf } from '../util/errors.ts';
import { withKubectlHabits } from './arguments.ts';
import { EXIT } from './exit.ts';
import { createProgram } from './program.ts';

const [, executable = '', ...args] = process.argv;

// A reader such as `head` may leave early. Exit silently, with the code that SIGPIPE would give.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
  process.exit(EXIT.brokenPipe);
});

try {
  const program = createProgram({ asPlugin: /^kubectl[-_]/.test(basename(executable)) });
  if (basename(executable).startsWith('kubectl_complete-')) {
    const { complete } = await import('./completion/command.ts');
    const lines = await complete(program, args);
    // A request that took too long may still be open.
    await new Promise((resolve) => process.stdout.write(`${lines.join('\n')}\n`, resolve));
    process.exit(EXIT.ok);
  }
  await program.parseAsync(withKubectlHabits(args), { from: 'user' });
} catch (error) {
  process.stderr.write(`error: ${printable(messageOf(error))}\n`);
  process.exit(EXIT.error);
}
