// Loaded into the controller. It logs each long turn of the event loop, in the CPU time of the main thread, so that
// the other processes on the machine do not count.
import { readFileSync } from 'node:fs';

const cpuMs = () => Number(readFileSync('/proc/thread-self/schedstat', 'utf8').split(' ')[0]) / 1e6;

let last = cpuMs();
setInterval(() => {
  const blockMs = cpuMs() - last;
  last += blockMs;
  if (blockMs > 10) console.log(JSON.stringify({ blockMs, at: Date.now() }));
}, 2).unref();
