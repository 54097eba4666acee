const NEWLINE = 0x0a;
/** etcd stores no object over a few megabytes, and its JSON is a small multiple of that. */
const LONGEST_LINE_BYTES = 16 * 1024 * 1024;

/**
 * Yields each line that is not empty. Every byte is searched once and copied once, and only whole lines are decoded,
 * so a chunk may end inside a character. What follows the last newline is a line too.
 */
export async function* splitLines(
  chunks: AsyncIterable<Buffer> | Iterable<Buffer>,
  longestBytes: number = LONGEST_LINE_BYTES,
): AsyncGenerator<string> {
  let parts: Buffer[] = [];
  let length = 0;
  for await (const chunk of chunks) {
    for (let start = 0; start < chunk.length;) {
      const newline = chunk.indexOf(NEWLINE, start);
      const end = newline === -1 ? chunk.length : newline;
      length += end - start;
      if (length > longestBytes) throw new RangeError(`a line is longer than ${longestBytes} bytes`);
      parts.push(chunk.subarray(start, end));
      start = end + 1;
      if (newline === -1) break;
      if (length > 0) yield Buffer.concat(parts, length).toString();
      parts = [];
      length = 0;
    }
  }
  if (length > 0) yield Buffer.concat(parts, length).toString();
}
