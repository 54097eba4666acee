import type { ContainerExit } from './behaviour.ts';

/** What a check can find out about a host. */
export interface Host {
  files: string[];
  uptimeSeconds: number;
  exitCodes: Record<string, number>;
}

const NOT_FOUND = 127;

/** Answers the arguments of a check's pod as its script does. */
export function answerCheck(args: string[], { files, uptimeSeconds, exitCodes }: Host): ContainerExit {
  const rest = [...args];
  const yes = (why: string): ContainerExit => ({ exitCode: 0, message: `yes: ${why}\n` });
  let unknown: string | undefined;
  while (rest.length > 0) {
    const [test, value = ''] = rest.splice(0, 2);
    if (test === 'file') {
      if (files.includes(value)) return yes(`${value} exists`);
    } else if (test === 'uptime') {
      if (uptimeSeconds >= Number(value)) return yes(`it has been up for ${uptimeSeconds}s`);
    } else if (test === 'command') {
      const [program = ''] = rest.splice(0, Number(rest.shift()));
      const code = exitCodes[program] ?? NOT_FOUND;
      if (code === Number(value)) return yes(`${program} exited ${code}`);
      if (code !== Number(value === '0')) unknown = `${program} exited ${code}, which is neither yes nor no.\n`;
    } else throw new Error(`The simulated machines do not know the test "${test}"`);
  }
  return unknown ? { exitCode: 1, message: unknown } : { exitCode: 0, message: 'no\n' };
}
