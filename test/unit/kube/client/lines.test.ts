import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { KubeError } from '../../../../src/kube/client/errors.ts';
import { splitLines } from '../../../../src/kube/client/lines.ts';
import { readJsonLines } from '../../../../src/kube/client/replies.ts';

async function collect(values) {
  const all = [];
  for await (const value of values) all.push(value);
  return all;
}

function cut(text, positions) {
  const bytes = Buffer.from(text);
  const ends = [...positions.map((at) => at % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  return ends.map((end, index) => bytes.subarray(ends[index - 1] ?? 0, end));
}

const cuts = fc.array(fc.nat(), { maxLength: 40, size: 'max' });

test('lines come out the same wherever the bytes are cut, even inside a character', async () => {
  const texts = fc.array(fc.string({ unit: 'binary' })).map((lines) => lines.join('\n'));
  await fc.assert(
    fc.asyncProperty(texts, cuts, async (text, positions) => {
      expect(await collect(splitLines(cut(text, positions)))).toEqual(text.split('\n').filter(Boolean));
    }),
  );
});

test('any JSON values survive a stream that is cut anywhere', async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(fc.jsonValue({ stringUnit: 'binary' })), cuts, async (values, positions) => {
      const lines = values.map((value) => JSON.stringify(value));
      const read = await collect(readJsonLines(cut(lines.join('\r\n'), positions)));
      expect(read.map((value) => JSON.stringify(value))).toEqual(lines);
    }),
  );
});

test('garbage in a stream is a KubeError that does not quote it', async () => {
  await fc.assert(
    fc.asyncProperty(fc.uint8Array(), async (bytes) => {
      const reading = collect(readJsonLines([Buffer.from('{}\n<'), Buffer.from(bytes)]));
      await expect(reading).rejects.toEqual(new KubeError(0, "the API server's reply is not JSON"));
    }),
  );
});

test('a line of a megabyte arrives whole from small chunks', async () => {
  const chunks = Array.from({ length: 4096 }, () => Buffer.alloc(256, 'x'));
  const lines = await collect(splitLines([...chunks, Buffer.from('\nnext\n')]));
  expect(lines.map((line) => line.length)).toEqual([2 ** 20, 4]);
});

test('the limit is on each line, and stops one that never ends', async () => {
  function* endless() {
    for (;;) yield Buffer.from('xxx');
  }
  expect(await collect(splitLines([Buffer.from('1234\n5678\n')], 4))).toEqual(['1234', '5678']);
  await expect(collect(splitLines(endless(), 100))).rejects.toThrow('a line is longer than 100 bytes');
});
