// Preloaded into the service, which has no hook for this. On SIGUSR2 it writes a reading to the file BENCH_READING.
const { renameSync, writeFileSync } = process.getBuiltinModule('node:fs');
const { Session } = process.getBuiltinModule('node:inspector/promises');
const { setTimeout: sleep } = process.getBuiltinModule('node:timers/promises');
const { isMainThread } = process.getBuiltinModule('node:worker_threads');

const file = process.env.BENCH_READING;
const tracksPeak = !!process.env.BENCH_TRACK_PEAK;
let peak = 0;
let stallMs = 0;
let tickedAt = performance.now();
let since = { cpu: process.cpuUsage(), time: performance.now() };

function notePeak() {
  peak = Math.max(peak, process.memoryUsage.rss());
  stallMs = Math.max(stallMs, performance.now() - tickedAt);
  tickedAt = performance.now();
}

/** After a plain collection V8 keeps up to 80 MiB of free pages, for as long as it sees fit. This one returns them. */
async function compact() {
  const session = new Session();
  session.connect();
  await session.post('HeapProfiler.collectGarbage');
  await sleep(0); // Leaves the inspector's own callback first.
  session.disconnect();
}

async function read() {
  const { user, system } = process.cpuUsage(since.cpu);
  const cpuMs = (user + system) / 1000;
  const cpuShare = cpuMs / (performance.now() - since.time);
  notePeak();
  const work = { cpuMs, cpuShare, stallMs };
  // The second collection takes what finalizers let go after the first. A peak rises from the service as it runs.
  for (const collect of [globalThis.gc, tracksPeak ? globalThis.gc : compact]) {
    await collect();
    await sleep(200);
  }
  const { rss, heapUsed } = process.memoryUsage();
  writeFileSync(`${file}.new`, JSON.stringify({ rss, heap: heapUsed, peak, ...work }));
  renameSync(`${file}.new`, file);
  [peak, stallMs, tickedAt] = [0, 0, performance.now()];
  since = { cpu: process.cpuUsage(), time: performance.now() };
}

if (isMainThread) {
  process.on('SIGUSR2', read);
  if (tracksPeak) setInterval(notePeak, 10).unref();
}
