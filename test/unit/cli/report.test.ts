import { expect, test } from '@jest/globals';
import { reportView, toCsv, toMarkdown } from '../../../src/cli/report/formats.ts';
import { recordOf } from '../../../src/cli/report/record.ts';
import { at, completed, draining, failed, pending, pipe, rawRun } from './support.ts';

const lists = {
  completedNodes: [completed('a', 0, 60, { kernelBefore: '6.8.0-50', kernelAfter: '6.8.0-51' })],
  failedNodes: [failed('b')],
  activeNodes: [draining('c', 60)],
  pendingNodes: [pending('d')],
  skippedNodes: [{ nodeID: 'e', reason: 'NotNeeded' }],
};
const record = recordOf(
  rawRun({}, lists, { annotations: { 'nodereload.io/requested-by': 'ada', 'nodereload.io/reason': '=CVE' } }),
);
const saying = (message) => recordOf(rawRun({}, { failedNodes: [failed('b', { message })] }));

test('CSV has a row for each node, with who asked and why', () => {
  expect(toCsv(record)).toEqual([
    'namespace,run,action,requestedBy,requestReason,schedule,nodeID,stage,outcome,reason,startedAt,finishedAt,kernelBefore,kernelAfter,message',
    `ops,kernel,Reboot,ada,'=CVE,,a,,Completed,,${at(0)},${at(60)},6.8.0-50,6.8.0-51,`,
    "ops,kernel,Reboot,ada,'=CVE,,b,,Failed,ReloadTimeout,,,,,It did not come back",
    `ops,kernel,Reboot,ada,'=CVE,,c,,Active,Draining,${at(60)},,,,`,
    "ops,kernel,Reboot,ada,'=CVE,,d,,Pending,,,,,,",
    "ops,kernel,Reboot,ada,'=CVE,,e,,Skipped,NotNeeded,,,,,",
  ]);
});

test.each([
  ['=1+1', "'=1+1"],
  ['\t+1', "'+1"],
  ['\x00-1', "' -1"],
  ['＝1', "'＝1"],
  ['@SUM(1,"2")', `"'@SUM(1,""2"")"`],
  ['a\n=1\x1b[2J', 'a | =1 [2J'],
])('the CSV cell for %j stays text', (message, cell) => {
  expect(toCsv(saying(message))[1]).toBe(`ops,kernel,Reboot,,,,b,,Failed,ReloadTimeout,,,,,${cell}`);
});

test('Markdown has the facts and a table, in which no text makes a cell, a link or a tag', () => {
  expect(toMarkdown(record)).toEqual(
    expect.arrayContaining([
      '- Requested by: ada',
      `| a | Completed |  | ${at(0)} | ${at(60)} | 6.8.0-50 | 6.8.0-51 |  |`,
    ]),
  );
  expect(toMarkdown(saying('a\\|b\n[x](http://y) <b> `z`')).at(-1)).toBe(
    String.raw`| b | Failed | ReloadTimeout | a\\\|b \| \[x\](http\://y) \<b\> ` + '\\`z\\` |',
  );
});

test('says when nobody is recorded as having asked', () => {
  const anonymous = recordOf(rawRun({}, lists));
  expect(anonymous.requestedBy).toBeNull();
  for (const lines of [toMarkdown(anonymous), reportView(pipe, anonymous)])
    expect(lines.join('\n')).toContain('Requested by: not recorded');
});

test('refuses a status that was copied from another run', () => {
  expect(() => recordOf(rawRun({}, lists, { uid: 'u2' }))).toThrow('cannot be trusted: status belongs to another run');
});
