import { soak } from './soak';

test('two replicas under random revisions, edits and faults keep every invariant', async () => {
  const story: string[] = [];
  const totals = await soak(1, 15, (line) => story.push(line)).catch((error: unknown) => {
    console.error(story.join('\n'));
    throw error;
  });
  expect(totals.edits).toBeGreaterThan(0);
  expect(totals.hookRuns).toBeGreaterThan(0);
  expect(totals.notifications).toBeGreaterThan(totals.edits);
  expect(totals.faults).toBeGreaterThan(0);
}, 240_000);
