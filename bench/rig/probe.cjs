// Preloaded into the service, which has no hook for this. On SIGUSR2 it writes a reading to the file BENCH_READING.
const { renameSync, writeFileSync } = process.getBuiltinModule('node:fs');
const { isMainThread } = process.getBuiltinModule('node:worker_threads');

const file = process.env.BENCH_READING;
let peak = 0;
let since = { cpu: process.cpuUsage(), time: performance.now() };

function notePeak() {
  peak = Math.max(peak, process.memoryUsage.rss());
}

function read() {
  const { user, system } = process.cpuUsage(since.cpu);
  const cpuShare = (user + system) / 1000 / (performance.now() - since.time);
  notePeak();
  globalThis.gc();
  // The second collection takes what finalizers let go after the first.
  setTimeout(() => {
    globalThis.gc();
    const { rss, heapUsed } = process.memoryUsage();
    writeFileSync(`${file}.new`, JSON.stringify({ rss, heap: heapUsed, peak, cpuShare }));
    renameSync(`${file}.new`, file);
    peak = 0;
    since = { cpu: process.cpuUsage(), time: performance.now() };
  }, 200);
}

if (isMainThread) {
  process.on('SIGUSR2', read);
  if (process.env.BENCH_TRACK_PEAK) setInterval(notePeak, 10).unref();
}
