// `npm run record-release`: lists what this version offers, so that later versions are tested against it.
import { existsSync, writeFileSync } from 'node:fs';
import manifest from '../../package.json' with { type: 'json' };
import { formatFact } from './facts.ts';
import { compileProgram, knownReasons } from './reasons.ts';
import { readSurface } from './surface.ts';

const path = `test/fixtures/releases/${manifest.version}.txt`;

if (existsSync(path)) {
  console.error(`${path} exists, and a record is never rewritten. For a new release, raise the version first.`);
  process.exitCode = 1;
} else {
  const facts = readSurface(knownReasons(await compileProgram()));
  const heading = `# What release ${manifest.version} offers, one fact a line. Never change or remove a line.`;
  writeFileSync(path, `${[heading, ...facts.map(formatFact)].join('\n')}\n`);
  console.log(`Recorded ${facts.length} facts in ${path}.`);
}
