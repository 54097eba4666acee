import { shortTimestamp } from '../../api/duration.ts';
import { printable } from '../../api/text.ts';
import { REQUESTED_BY } from '../requester.ts';
import { sections, table, wrap } from '../terminal/layout.ts';
import type { Screen } from '../terminal/screen.ts';
import type { NodeRecord, RunRecord } from './record.ts';

const HEADINGS: Record<keyof NodeRecord, string> = {
  nodeID: 'Node',
  stage: 'Stage',
  outcome: 'Outcome',
  reason: 'Reason',
  startedAt: 'Started',
  finishedAt: 'Finished',
  kernelBefore: 'Kernel before',
  kernelAfter: 'Kernel after',
  message: 'Message',
};
const COLUMNS = Object.keys(HEADINGS) as (keyof NodeRecord)[];

/** A spreadsheet takes a cell that begins with one of these, in either width, for a formula. */
const FORMULA = /^\s*[=+\-@＝＋－＠]/;

function csvCell(value: string | null | undefined): string {
  const line = printable(value ?? '');
  const text = FORMULA.test(line) ? `'${line}` : line;
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** Every row names its run, so that the reports of many runs can be joined. */
export function toCsv(record: RunRecord): string[] {
  const { namespace, name: run, action, requestedBy, requestReason, schedule, nodes } = record;
  const shared = { namespace, run, action, requestedBy, requestReason, schedule };
  const rows = nodes.map((node) => [...Object.values(shared), ...COLUMNS.map((column) => node[column])]);
  return [[...Object.keys(shared), ...COLUMNS], ...rows].map((cells) => cells.map(csvCell).join(','));
}

function facts(record: RunRecord): [string, string][] {
  const { action, requestedBy, requestReason, schedule, createdAt, startedAt, finishedAt, phase, message } = record;
  const all = {
    Action: action,
    'Requested by': requestedBy ?? `not recorded (the run has no annotation ${REQUESTED_BY})`,
    Reason: requestReason,
    Schedule: schedule,
    Created: createdAt,
    Started: startedAt && shortTimestamp(startedAt),
    Finished: finishedAt && shortTimestamp(finishedAt),
    Phase: phase,
    Message: message,
  };
  return Object.entries(all).flatMap(([label, value]): [string, string][] => (value ? [[label, value]] : []));
}

/** Also what would turn a bare address into a link. */
function escapeMarkdown(text: string): string {
  return printable(text).replace(/[\\`*_[\]<>|&~#$@!]|:(?=\/\/)|(?<=www)\./gi, '\\$&');
}

export function toMarkdown(record: RunRecord): string[] {
  const { namespace, name, nodes } = record;
  const columns = COLUMNS.filter((column) => nodes.some((node) => node[column]));
  const row = (cells: string[]): string => `| ${cells.map(escapeMarkdown).join(' | ')} |`;
  const head = [columns.map((column) => HEADINGS[column]), columns.map(() => '---')];
  const rows = nodes.map((node) => columns.map((column) => node[column] ?? ''));
  return sections(
    [`# ${escapeMarkdown(`${namespace}/${name}`)}`],
    facts(record).map(([label, value]) => `- ${label}: ${escapeMarkdown(value)}`),
    rows.length > 0 ? [...head, ...rows].map(row) : [],
  );
}

export function reportView(screen: Screen, record: RunRecord): string[] {
  const rows = record.nodes.map(
    ({ nodeID, outcome, reason, startedAt, finishedAt, kernelBefore, kernelAfter, message }) => {
      const details = [
        reason && message ? `${reason}: ${message}` : reason,
        startedAt && [startedAt, finishedAt].flatMap((time) => (time ? shortTimestamp(time) : [])).join(' to '),
        kernelBefore && `kernel ${kernelBefore}${kernelAfter ? ` to ${kernelAfter}` : ''}`,
      ];
      return { cells: [nodeID, outcome, details.filter(Boolean).join('; ')] };
    },
  );
  return sections(
    [
      ...wrap(`${record.namespace}/${record.name}`, screen.width).map(screen.paint.bold),
      ...facts(record).flatMap(([label, value]) => wrap(`${label}: ${value}`, screen.width)),
    ],
    rows.length > 0 ? table(screen, ['NODE', 'OUTCOME', 'DETAILS'], rows) : [],
  );
}
