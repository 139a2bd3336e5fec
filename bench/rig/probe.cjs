// Preloaded into the service, which has no hook for this. On SIGUSR2 it writes a reading to the file BENCH_READING.
const { subscribe } = process.getBuiltinModule('node:diagnostics_channel');
const { readdirSync, readFileSync, renameSync, statSync, writeFileSync } = process.getBuiltinModule('node:fs');
const { Session } = process.getBuiltinModule('node:inspector/promises');
const { setTimeout: sleep } = process.getBuiltinModule('node:timers/promises');

const file = process.env.BENCH_READING;
const tracksPeak = !!process.env.BENCH_TRACK_PEAK;
let peak = 0;
let stallMs = 0;
let tickedAt = performance.now();

const parsers = new Set();
subscribe('child_process', ({ process: parser }) => {
  parsers.add(parser);
  parser.on('exit', () => parsers.delete(parser));
});

/** Sums a figure of the parser processes. Only Linux tells it. */
function ofParsers(name, read) {
  if (process.platform !== 'linux') return 0;
  return [...parsers].reduce((sum, { pid }) => sum + read(readFileSync(`/proc/${pid}/${name}`, 'utf8')), 0);
}
const parsersRss = () => ofParsers('status', (text) => 1024 * Number(/^VmRSS:\s*(\d+)/m.exec(text)?.[1] ?? 0));

function countSockets() {
  if (process.platform !== 'linux') return 0;
  return readdirSync('/proc/self/fd').filter((fd) =>
    statSync(`/proc/self/fd/${fd}`, { throwIfNoEntry: false })?.isSocket(),
  ).length;
}

function cpuMsSoFar() {
  const { user, system } = process.cpuUsage();
  const ticksOf = (stat) => Number(stat.split(' ')[13]) + Number(stat.split(' ')[14]);
  return (user + system) / 1000 + 10 * ofParsers('stat', ticksOf);
}
let since = { cpuMs: cpuMsSoFar(), time: performance.now() };

function notePeak() {
  peak = Math.max(peak, process.memoryUsage.rss() + parsersRss());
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
  const cpuMs = cpuMsSoFar() - since.cpuMs;
  const cpuShare = cpuMs / (performance.now() - since.time);
  notePeak();
  const work = { cpuMs, cpuShare, stallMs };
  // The second collection takes what finalizers let go after the first. A peak rises from the service as it runs.
  for (const collect of [globalThis.gc, tracksPeak ? globalThis.gc : compact]) {
    await collect();
    await sleep(200);
  }
  const { heapUsed } = process.memoryUsage();
  const rss = process.memoryUsage.rss() + (tracksPeak ? parsersRss() : 0);
  writeFileSync(`${file}.new`, JSON.stringify({ rss, heap: heapUsed, peak, sockets: countSockets(), ...work }));
  renameSync(`${file}.new`, file);
  [peak, stallMs, tickedAt] = [0, 0, performance.now()];
  since = { cpuMs: cpuMsSoFar(), time: performance.now() };
}

process.on('SIGUSR2', read);
if (tracksPeak) setInterval(notePeak, 10).unref();
