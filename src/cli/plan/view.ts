import { DateTime } from 'luxon';
import { count } from '../../api/text.ts';
import { sections, table, type Tint, wrap } from '../terminal/layout.ts';
import type { Screen } from '../terminal/screen.ts';
import { type Finding, isObstacle, type PolicyReport, type Report, type Severity } from './report.ts';

/** A terminal gets the ends of a long list. A pipe gets all of it. */
const MOST_WAVES = 15;
const LAST_WAVES = 3;
const MOST_FINDINGS_OF_A_KIND = 5;
const MOST_LINES_A_WAVE = 3;

function stageTable(screen: Screen, { stages }: Report): string[] {
  const rows = stages.map(({ name, nodes, requireApproval, soak }) => ({
    cells: [name, String(nodes), requireApproval ? 'approval' : '-', soak ? `soak ${soak}` : '-'],
  }));
  return rows.length > 0 ? table(screen, ['STAGE', 'NODES', 'BEFORE', 'AFTER'], rows) : [];
}

function waveTable(screen: Screen, { waves, stages }: Report): string[] {
  if (waves.length === 0) return [];
  const staged = (...cells: string[]): string[] => (stages.length > 0 ? cells : cells.toSpliced(1, 1));
  const rows = waves.map(({ stage, nodes }, index) => ({ cells: staged(String(index + 1), stage, nodes.join(', ')) }));
  const hidden = rows.length - MOST_WAVES + 1;
  if (screen.isTerminal && hidden > 1) {
    const cells = staged('...', '', `${hidden} more waves; pipe the output to see all`);
    rows.splice(MOST_WAVES - LAST_WAVES - 1, hidden, { cells });
  }
  return table(screen, staged('WAVE', 'STAGE', 'NODES'), rows, MOST_LINES_A_WAVE);
}

function abridge(findings: Finding[]): Finding[] {
  return [...new Set(findings.map(({ reason }) => reason))].flatMap((reason) => {
    const alike = findings.filter((finding) => finding.reason === reason);
    const [next, ...others] = alike.slice(MOST_FINDINGS_OF_A_KIND);
    if (!next || others.length === 0) return alike;
    const message = `${others.length + 1} more like these; pipe the output to see all.`;
    return [...alike.slice(0, MOST_FINDINGS_OF_A_KIND), { ...next, message }];
  });
}

function findingTable(screen: Screen, { findings }: Report | PolicyReport): string[] {
  const { red, yellow, cyan, dim } = screen.paint;
  const tints: Record<Severity, Tint> = { Fails: red, Blocks: yellow, Waits: cyan, Note: dim };
  const rows = (screen.isTerminal ? abridge(findings) : findings).map(({ severity, reason, message }) => ({
    cells: [severity, reason, message],
    tints: [tints[severity]],
  }));
  return rows.length > 0 ? table(screen, ['EFFECT', 'REASON', 'MESSAGE'], rows) : [];
}

function conclusion({ paint }: Screen, { findings }: Report | PolicyReport): string {
  const obstacles = findings.filter(isObstacle).length;
  if (obstacles > 0) return paint.red(`Found ${count(obstacles, 'obstacle')}.`);
  const partly = findings.some(({ reason }) => reason === 'NotChecked');
  return paint.green(partly ? 'Found no obstacle in what could be checked.' : 'Found no obstacle.');
}

function tickList(screen: Screen, { namespace, name, timetable }: Report): string[] {
  if (!timetable) return [];
  const { schedule, timeZone: zone, nextTicks } = timetable;
  const rows = nextTicks.map((tick) => ({
    cells: [DateTime.fromISO(tick, { zone, locale: 'en-US' }).toFormat('ccc yyyy-MM-dd HH:mm ZZ'), tick],
  }));
  return sections(
    wrap(`${namespace}/${name}: schedule "${schedule}" in ${zone}`, screen.width).map(screen.paint.bold),
    table(screen, ['NEXT TICKS', 'UTC'], rows),
  );
}

export function policyView(screen: Screen, report: PolicyReport): string[] {
  const title = wrap(`${report.name}: policy`, screen.width).map(screen.paint.bold);
  return sections([...title, ...wrap(report.message, screen.width)], findingTable(screen, report), [
    conclusion(screen, report),
  ]);
}

export function planView(screen: Screen, report: Report): string[] {
  const { namespace, name, action, totalNodes, nodesAtOnce, waves } = report;
  const size = ` of ${count(totalNodes, 'node')} in ${count(waves.length, 'wave')}, at most ${nodesAtOnce} at once`;
  const subject = report.timetable ? 'Its first run' : `${namespace}/${name}`;
  const title = wrap(`${subject}: ${action}${totalNodes > 0 ? size : ''}`, screen.width);
  return sections(
    tickList(screen, report),
    title.map(screen.paint.bold),
    stageTable(screen, report),
    waveTable(screen, report),
    findingTable(screen, report),
    [conclusion(screen, report)],
  );
}
