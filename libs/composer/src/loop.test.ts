import { trace } from '@opentelemetry/api';
import { NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
import fc from 'fast-check';
import { KubeError } from '@plumbline/kube';
import { againIn, Loop, RETRY, type LoopOptions, type RetryPolicy, type WorkResult } from './loop';

const DAY_MS = 86_400_000;
const advance = (ms: number) => jest.advanceTimersByTimeAsync(ms);

/** A loop whose runs last until the test ends them. Times count from its making. */
function manualLoop(options: Partial<LoopOptions> = {}) {
  const madeAt = performance.now();
  const starts: number[] = [];
  const waits: number[] = [];
  const logged: [unknown, number][] = [];
  const open: { resolve(result: WorkResult): void; reject(error: unknown): void }[] = [];
  const loop = new Loop({
    work: (waitedMs) => {
      starts.push(performance.now() - madeAt);
      waits.push(waitedMs);
      return new Promise((resolve, reject) => open.push({ resolve, reject }));
    },
    retry: { delayMs: (failures) => failures * 100, wakeDuringFailure: 'runs at once' },
    logFailure: (error, failures) => logged.push([error, failures]),
    ...options,
  });
  const succeed = (result: WorkResult = 'done') => (open.shift()!.resolve(result), advance(0));
  const fail = (error: unknown = 'broken') => (open.shift()!.reject(error), advance(0));
  return { loop, starts, waits, logged, open, succeed, fail };
}

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

describe('a wake', () => {
  test('starts the work before it returns, and nothing else does', async () => {
    const { loop, starts, succeed } = manualLoop();
    await advance(DAY_MS);
    loop.wake();
    expect(starts).toEqual([DAY_MS]);
    await succeed();
    expect([loop.hasNextRun, jest.getTimerCount()]).toEqual([false, 0]);
  });

  test('during a run brings one more run after it, however many come', async () => {
    const { loop, starts, succeed } = manualLoop();
    loop.wake();
    expect(loop.hasNextRun).toBe(false);
    loop.wake();
    await advance(10);
    loop.wake();
    expect([starts, loop.hasNextRun]).toEqual([[0], true]);
    await succeed(againIn(1000));
    await succeed();
    await advance(DAY_MS);
    expect(starts).toEqual([0, 10]);
  });

  test('with a delay brings a run forward, and never postpones one', async () => {
    const { loop, starts, succeed } = manualLoop();
    for (const delayMs of [300, 200, 400]) loop.wake(delayMs);
    await advance(200);
    loop.wake(50);
    await succeed();
    await advance(DAY_MS);
    expect(starts).toEqual([200, 250]);
  });

  test('waits for the rest after a run, and no longer', async () => {
    const { loop, starts, succeed } = manualLoop({ restMs: (tookMs) => tookMs * 4 });
    loop.wake();
    await advance(10);
    await succeed();
    loop.wake();
    await advance(50);
    await succeed();
    await advance(940);
    loop.wake();
    expect(starts).toEqual([0, 50, 1000]);
  });
});

describe('a time that the work asks for', () => {
  test.each([0, 1, 5000, 2 ** 31, 100 * DAY_MS])('is kept when it is %d ms away', async (ms) => {
    const { loop, starts, succeed } = manualLoop();
    loop.wake();
    await succeed(againIn(ms));
    await advance(ms);
    expect(starts).toEqual([0, ms]);
  });

  test('is replaced by the next run', async () => {
    const { loop, starts, succeed } = manualLoop();
    loop.wake();
    await succeed(againIn(100));
    await advance(10);
    loop.wake();
    await succeed(againIn(500));
    await advance(DAY_MS);
    expect(starts).toEqual([0, 10, 510]);
  });

  test.each([-DAY_MS, DAY_MS])("does not move when the system's clock is set by %d ms", async (ms) => {
    const { loop, starts, succeed } = manualLoop();
    loop.wake();
    const result = againIn(100);
    jest.setSystemTime(Date.now() + ms);
    await succeed(result);
    await advance(100);
    expect(starts).toEqual([0, 100]);
  });
});

describe('a failure', () => {
  test('is logged and backs off, and a success resets the count', async () => {
    const { loop, starts, logged, succeed, fail } = manualLoop();
    loop.wake();
    await fail('a');
    await advance(100);
    await fail('b');
    await advance(200);
    await succeed(againIn(0));
    await fail('c');
    await advance(100);
    expect(starts).toEqual([0, 100, 300, 300, 400]);
    expect(logged.map(String)).toEqual(['a,1', 'b,2', 'c,1']);
  });

  test('counts also where the work throws before it returns a promise', async () => {
    const { loop, logged } = manualLoop({
      work: () => {
        throw 'early';
      },
    });
    loop.wake();
    await advance(100);
    expect(logged.map(String)).toEqual(['early,1', 'early,2']);
  });

  test.each([
    ['runs at once', 0],
    ['awaits the retry', 100],
  ] as const)('leaves a wake that came during its run, which %s', async (wakeDuringFailure, at) => {
    const { loop, starts, fail } = manualLoop({ retry: { delayMs: () => 100, wakeDuringFailure } });
    loop.wake();
    loop.wake();
    await fail();
    await advance(100);
    expect(starts).toEqual([0, at]);
  });

  test('has its back-off cut short by a later wake', async () => {
    const { loop, starts, fail } = manualLoop({ retry: { delayMs: () => 100, wakeDuringFailure: 'awaits the retry' } });
    loop.wake();
    await fail();
    await advance(10);
    loop.wake();
    expect([starts, loop.failures]).toEqual([[0, 10], 1]);
  });

  test('sets no timer where the next wake is the retry', async () => {
    const { loop, starts, fail } = manualLoop({ retry: RETRY.atNextWake });
    loop.wake();
    await fail();
    expect(jest.getTimerCount()).toBe(0);
    loop.wake();
    expect(starts).toEqual([0, 0]);
  });
});

describe('with a dispatch', () => {
  function dispatchedLoop() {
    const causes: string[] = [];
    return { causes, ...manualLoop({ dispatch: (cause) => causes.push(cause) }) };
  }

  test('one run answers all wakes before it, and is told how long the oldest has waited', async () => {
    const { loop, causes, starts, waits, succeed } = dispatchedLoop();
    loop.wake();
    await advance(30);
    loop.wake();
    expect([causes, starts]).toEqual([['wake'], []]);
    void loop.run();
    await succeed();
    expect([causes, waits]).toEqual([['wake'], [30]]);
  });

  test('the cause is the timer only where the loop has waited', async () => {
    const { loop, causes, succeed } = dispatchedLoop();
    void loop.run();
    await succeed(againIn(0));
    void loop.run();
    await succeed(againIn(10));
    await advance(10);
    expect(causes).toEqual(['wake', 'timer']);
  });

  test('a run that is asked for during another is dispatched after it', async () => {
    const { loop, causes, starts, succeed } = dispatchedLoop();
    void loop.run();
    await loop.run();
    expect([causes, starts]).toEqual([[], [0]]);
    await succeed();
    expect([causes, starts]).toEqual([['wake'], [0]]);
  });
});

describe('a stop', () => {
  test('ends the timer, and nothing starts a run after it', async () => {
    const { loop, starts } = manualLoop();
    loop.wake(10);
    loop.stop();
    expect(jest.getTimerCount()).toBe(0);
    loop.wake();
    void loop.run();
    await advance(DAY_MS);
    expect(starts).toEqual([]);
  });

  test('lets a run end, and neither logs nor retries its failure', async () => {
    const { loop, starts, logged, fail } = manualLoop();
    loop.wake();
    loop.wake();
    loop.stop();
    let hasEnded = false;
    void loop.runEnded().then(() => (hasEnded = true));
    await advance(10);
    expect(hasEnded).toBe(false);
    await fail();
    expect([hasEnded, starts, logged, jest.getTimerCount()]).toEqual([true, [0], [], 0]);
  });
});

test('whatever happens, runs never overlap, and a run starts after the last wake', async () => {
  const steps = fc.array(fc.constantFrom('wake', 'wake later', 'run', 'done', 'again', 'fail', 'wait'), {
    size: 'medium',
  });
  const policies = fc.constantFrom<RetryPolicy>(RETRY.standard, RETRY.probe, RETRY.after(50), RETRY.atNextWake);
  const property = fc.asyncProperty(steps, policies, fc.nat(50), async (script, retry, restMs) => {
    const { loop, starts, open, succeed, fail } = manualLoop({ retry, restMs: () => restMs });
    let runsBeforeWake = -1;
    for (const step of script) {
      if (step === 'wake' || step === 'wake later' || step === 'run') runsBeforeWake = starts.length;
      if (step === 'wake') loop.wake();
      else if (step === 'wake later') loop.wake(40);
      else if (step === 'run') void loop.run();
      else if (step === 'wait' || !open.length) await advance(30);
      else await (step === 'fail' ? fail() : succeed(step === 'done' ? 'done' : againIn(20)));
      expect(open.length).toBeLessThanOrEqual(1);
    }
    if (open.length) await succeed();
    await advance(DAY_MS);
    expect(starts.length).toBeGreaterThan(runsBeforeWake);
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

describe('the retry policies', () => {
  const outage = Object.assign(new Error('refused'), { code: 'ECONNREFUSED' });
  const bug = new Error('a bug');
  const pass = RETRY.pass((error) => error === outage);

  test.each<[string, RetryPolicy, unknown, number, number]>([
    ['a step', RETRY.standard, bug, 250, 30_000],
    ['a step that a server fails', RETRY.standard, new KubeError('Unreachable', 'down'), 250, 30_000],
    ['a step without Postgres', RETRY.standard, outage, 250, 2000],
    ['a pass', pass, bug, 20, 30_000],
    ['a pass whose failure is expected', pass, outage, 20, 2000],
    ['a probe', RETRY.probe, bug, 500, 10_000],
  ])('%s doubles from its first delay to its last, less a jitter', (_, policy, error, firstMs, maxMs) => {
    for (const [failures, ms] of [
      [1, firstMs],
      [2, firstMs * 2],
      [5000, maxMs],
    ] as const) {
      expect(policy.delayMs(failures, error)).toBeGreaterThanOrEqual(Math.floor(ms * 0.75));
      expect(policy.delayMs(failures, error)).toBeLessThanOrEqual(ms);
    }
  });

  test("a step and a probe honour a server's Retry-After", () => {
    const throttled = new KubeError('Throttled', 'slow down', [], 45_000);
    expect([RETRY.standard.delayMs(1, throttled), RETRY.probe.delayMs(1, throttled)]).toEqual([45_000, 45_000]);
  });
});

test('a run is no part of the trace of whoever woke it', () => {
  new NodeTracerProvider().register();
  const spans: unknown[] = [];
  const work = async (): Promise<WorkResult> => {
    spans.push(trace.getActiveSpan());
    return 'done';
  };
  const loop = new Loop({ work, retry: RETRY.atNextWake, logFailure: () => {} });
  trace.getTracer('test').startActiveSpan('call', (span) => {
    expect(trace.getActiveSpan()).toBe(span);
    loop.wake();
  });
  expect(spans).toEqual([undefined]);
});
