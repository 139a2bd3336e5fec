import fc from 'fast-check';
import { afterAnswer, afterRetention, type Position } from './progress';

const START: Position = { deliveredSeq: 0, progress: { skipped: 0, missed: 0 }, waitMs: 0 };
const answered = ({ deliveredSeq, progress }: Position, answer) =>
  afterAnswer(progress, { firstSeq: deliveredSeq + 1, upTo: deliveredSeq + 1, count: 1, restMs: 0 }, answer);

test('each entry behind the cursor was taken, refused three times or removed, and the counts say which', () => {
  const step = fc.oneof(
    fc.constantFrom(200, 204, 302, 400, 400, 401, 403, 404, 408, 410, 413, 422, 429, 500).map((status) => ({ status })),
    fc.constantFrom({ error: 'cut' }, { status: 400 }, { trimmed: 3 }),
  );
  fc.assert(
    fc.property(fc.array(step, { maxLength: 60, size: 'max' }), (steps) => {
      let [position, taken, refusals, passedOver, removed] = [START, 0, 0, 0, 0];
      for (const one of steps) {
        const before = position.deliveredSeq;
        position = one.trimmed ? afterRetention(position, before + one.trimmed) : answered(position, one);
        removed += one.trimmed ?? 0;
        taken += Number(one.status < 300);
        refusals += Number([400, 413, 422].includes(one.status));
        passedOver += Number(refusals === 3);
        if (position.deliveredSeq > before) refusals = 0;
        expect(position.deliveredSeq).toBe(taken + passedOver + removed);
        expect(position.progress).toMatchObject({ skipped: passedOver + removed, missed: removed });
      }
    }),
    { seed: 3 },
  );
});

test('the wait grows from 1 s to 5 minutes, unless the receiver names one', () => {
  let position = START;
  const waits = Array.from({ length: 2000 }, () => (position = answered(position, { status: 503 })).waitMs);
  expect(waits[0]).toBe(1000);
  expect(waits.slice(0, 9)).toEqual(waits.slice(0, 9).toSorted((a, b) => a - b));
  expect(Math.min(...waits.slice(9))).toBeGreaterThanOrEqual(225_000);
  expect(Math.max(...waits)).toBeLessThanOrEqual(300_000);
  const asked = [1, 7000, 1e300].map((retryAfterMs) => answered(position, { status: 429, retryAfterMs }).waitMs);
  expect(asked).toEqual([1000, 7000, 86_400_000]);
});
