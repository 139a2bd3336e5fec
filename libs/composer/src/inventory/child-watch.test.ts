import type { KubeObject } from '@plumbline/model';
import { digest, GUARDED, LIVE, liveOf, NEW } from '../../test/examples';
import type { ChildState } from '../child/state';
import type { CacheEntry, Informer } from '../workspace/informers';
import { ChildWatch } from './child-watch';

const blue = (version: number): KubeObject => liveOf({ color: 'blue' }, `${version}`);
const red = (version: number): KubeObject => liveOf({ color: 'red' }, `${version}`);
const entryOf = (object: KubeObject): CacheEntry => ({
  version: object.metadata.resourceVersion,
  digest: digest(object),
  unready: undefined,
});

/** A child's watch, and what it has told its listener. The clock moves on before each step. */
class Watched {
  readonly told: string[] = [];
  needsObjects = false;
  readonly watch = new ChildWatch({
    state: () => this.state,
    needsObjects: () => this.needsObjects,
    onEdit: () => {
      this.told.push('edit');
      this.state = { ...this.state, isDirty: true };
    },
    onStatus: ({ version }, object) => this.told.push(`status ${version}${object ? '' : ' from a list'}`),
    onInformerChange: () => this.told.push('informer'),
  });

  constructor(public state: ChildState = GUARDED) {}

  event(object: KubeObject): void {
    jest.advanceTimersByTime(1);
    this.watch.onEvent(object, entryOf(object));
  }

  /** The informer has listed, and found `object`. The list began `ageMs` ago. */
  list(version: number, object: KubeObject | undefined, ageMs = 0): void {
    jest.advanceTimersByTime(1);
    const listed = { at: performance.now() - ageMs, version: `${version}` };
    this.watch.informer = { listed, cached: () => object && entryOf(object) } as unknown as Informer;
    this.watch.onInformerChange();
  }

  /** A batch takes the child, and leaves it as `live`. Returns the object that the watch had for it. */
  batch(live: KubeObject, meanwhile?: () => void): KubeObject | undefined {
    jest.advanceTimersByTime(1);
    const object = this.watch.beginBatch()?.object;
    this.state = { ...this.state, isDirty: false, seenDigest: digest(live) };
    meanwhile?.();
    this.watch.noteContact(live);
    this.watch.endBatch();
    return object;
  }
}

/** A batch has read it at version 10. */
function known(): Watched {
  const child = new Watched();
  child.batch(LIVE);
  return child;
}

beforeAll(() => jest.useFakeTimers().advanceTimersByTime(100));
afterAll(() => jest.useRealTimers());

type Row = [name: string, steps: (child: Watched) => void, told: string[], forBatch?: KubeObject];

function testEach(start: () => Watched, rows: Row[]): void {
  for (const [name, steps, told, forBatch] of rows) {
    test(name, () => {
      const child = start();
      steps(child);
      expect(child.told).toEqual(told);
      expect(child.watch.beginBatch()?.object).toEqual(forBatch);
    });
  }
}

describe('an event', () => {
  testEach(known, [
    ['of the version that was read is an echo', (child) => child.event(red(10)), []],
    ['of an older version is an echo', (child) => child.event(red(9)), []],
    ['with the same guarded part is a change of status', (child) => child.event(blue(11)), ['status 11']],
    ['is told once', (child) => [blue(11), blue(11)].forEach((one) => child.event(one)), ['status 11']],
    ['with another guarded part is an edit', (child) => child.event(red(11)), ['edit'], red(11)],
    [
      'that undoes a waiting edit replaces it, and is no further edit',
      (child) => [red(11), blue(12)].forEach((one) => child.event(one)),
      ['edit'],
      blue(12),
    ],
    ['by which the object leaves the watch needs a read', (child) => child.watch.onEvent(blue(11)), ['edit']],
  ]);
});

describe('an edit before any batch', () => {
  const afterListOfAge = (ageMs: number) => (child: Watched) => {
    child.list(10, LIVE, ageMs);
    child.event(red(11));
  };
  const told = ['informer', 'status 10 from a list', 'edit'];
  testEach(
    () => new Watched(),
    [
      ['is handed on if the informer has listed since the load', afterListOfAge(0), told, red(11)],
      ['needs a read if the informer is older than the load', afterListOfAge(50), told],
    ],
  );
});

describe('during a batch', () => {
  /** The batch's write is answered with version 12. */
  const during = (meanwhile: (child: Watched) => void) => (child: Watched) =>
    void child.batch(blue(12), () => meanwhile(child));
  testEach(known, [
    [
      'the echoes of a claim and an apply come to nothing',
      during((child) => [red(11), blue(12)].forEach((one) => child.event(one))),
      [],
    ],
    [
      'an edit after the write is told afterwards',
      during((child) => [blue(12), red(13)].forEach((one) => child.event(one))),
      ['edit'],
      red(13),
    ],
    ['a change of status is told afterwards', during((child) => child.event(blue(13))), ['status 13']],
    ['a list from before the write is passed over', during((child) => child.list(11, red(11), 1)), ['informer']],
    [
      'a list replaces the events before it',
      during((child) => {
        child.event(red(13));
        child.list(14, blue(14));
      }),
      ['informer', 'status 14 from a list'],
    ],
    [
      'an event after a list is told after it',
      during((child) => {
        child.list(13, blue(13));
        child.event(red(14));
      }),
      ['informer', 'status 13 from a list', 'edit'],
      red(14),
    ],
  ]);

  test('nothing is told', () => {
    const child = known();
    child.watch.beginBatch();
    child.list(11, undefined);
    child.event(red(12));
    expect(child.told).toEqual([]);
  });
});

describe('a list', () => {
  testEach(known, [
    [
      'with the same guarded part brings the status',
      (child) => child.list(20, blue(11)),
      ['informer', 'status 11 from a list'],
    ],
    ['with another guarded part needs a read', (child) => child.list(20, red(11)), ['informer', 'edit']],
    ['without the child needs a read', (child) => child.list(20, undefined), ['informer', 'edit']],
    [
      'that began before the last read, and is older, is passed over',
      (child) => child.list(9, red(9), 50),
      ['informer'],
    ],
    [
      'that began before the last read, but is newer, counts',
      (child) => child.list(11, red(11), 50),
      ['informer', 'edit'],
    ],
    [
      'with lower versions counts, as after a restore of etcd, and so do its events',
      (child) => {
        child.list(3, blue(2));
        child.event(red(4));
      },
      ['informer', 'status 2 from a list', 'edit'],
      red(4),
    ],
    [
      'needs a read where a blueprint wants the object',
      (child) => {
        child.needsObjects = true;
        child.list(20, LIVE);
      },
      ['informer', 'edit'],
    ],
    ['that has failed is only told', (child) => child.watch.onInformerChange(), ['informer']],
  ]);
  testEach(() => new Watched(NEW), [['is nothing to a child that is not ours', (child) => child.list(20, LIVE), []]]);
  testEach(
    () => new Watched({ ...GUARDED, seenDigest: 'absent' }),
    [['without a child that is known to be absent is no edit', (child) => child.list(20, undefined), ['informer']]],
  );
});

test('the time of the first edit is kept until a batch leaves the child clean', () => {
  const child = known();
  child.event(red(11));
  const first = performance.now();
  child.event(red(12));
  child.batch(red(12), () => (child.state = { ...child.state, isDirty: true }));
  expect(child.watch.editedSince).toBe(first);
  child.batch(blue(13));
  expect(child.watch.editedSince).toBeUndefined();
});
