/** Arguments that a shell, the kubelet or systemd would change if it got the chance. */
export const AWKWARD_ARGUMENTS = [
  [
    'two  words',
    `'single'`,
    '"double"',
    'a; echo b',
    '`id`',
    '*',
    '--',
    '-n',
    'back\\slash',
    'two\nlines',
    'end\n',
    '',
  ],
  ['$(NODE_ID)', '$$(NODE_ID)', '$(UNSET)', '$NODE_ID', '$$', '$$$', '$', '$(', 'größe ✓', '$é', '5$ or 5$€'],
  ['${NODE_ID}', 'a${UNSET}b', '%n', '%%', '100%', ';', '\\;', '\\x41', '\\'],
].flat();
