const LEADING_FLAG = /^(-n|--namespace|--context|--kubeconfig|--as|--as-group|--as-uid)(=.*)?$/s;

/** kubectl takes these flags before a command too. Here each command has its own, so they move behind it. */
export function withKubectlHabits(args: string[]): string[] {
  let index = 0;
  for (let flag; (flag = LEADING_FLAG.exec(args[index] ?? ''));) index += flag[2] === undefined ? 2 : 1;
  const ordered = [...args.slice(index, index + 1), ...args.slice(0, index), ...args.slice(index + 1)];
  // kubectl also takes `-o=json`, where commander would keep the sign.
  const end = ordered.includes('--') ? ordered.indexOf('--') : ordered.length;
  return ordered.flatMap((arg, at) => (at < end && /^-[a-z]=/.test(arg) ? [arg.slice(0, 2), arg.slice(3)] : arg));
}

/** After `reboot`, the words of a host command would be taken for Nodes. */
export function refuseDashes(args: string[]): void {
  if (args.includes('--')) throw new Error('reboot takes no command after --; for that, use start --action Reboot');
}

/** A host command must follow `--`. Otherwise `--nodes a b` would run `b` as root on `a`. */
export function refuseStrayWords(command: string[], args: string[]): void {
  const afterDashes = args.includes('--') ? args.length - args.indexOf('--') - 1 : 0;
  if (command.length <= afterDashes) return;
  throw new Error(`unexpected argument "${command[0]}"; put commas between nodes, and -- before a host command`);
}
