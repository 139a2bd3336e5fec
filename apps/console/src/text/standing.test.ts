import { standingOf } from './standing';

/** Each condition is `type=status message` or `type=status/reason message`. */
function standing(health: string, conditions: string[], more: object = {}, status: object = {}) {
  const parsed = conditions.map(
    (one) => /^(?<type>\w+)=(?<status>\w+)\/?(?<reason>\w*) ?(?<message>.*)/.exec(one)!.groups,
  );
  const whole = { observedGeneration: 2, appliedGeneration: 2, conditions: parsed, ...status };
  return standingOf({ health, generation: 2, mode: 'revert', status: whole, ...more } as never);
}

test.each<[Parameters<typeof standing>, string]>([
  [['stalled', ['Stalled=True Job/a: it has failed']], 'Revision 2 is stalled: Job/a: it has failed.'],
  [['stalled', ['Stalled=True a hook'], { deletion: 'delete' }], 'Its deletion is stalled: a hook.'],
  [['progressing', ['Ready=True'], {}, { observedGeneration: 1 }], 'Revision 2 waits to be taken up.'],
  [['drifted', ['Ready=False web is down', 'ComponentDrift=True x']], 'Revision 2 is not ready: web is down.'],
  [['drifted', ['Ready=True', 'ComponentDrift=True x\u202ey']], 'An edit stands: x\\u{202e}y.'],
  [['drifted', ['Ready=True', 'ComponentDrift=True x', 'Paused=True']], 'An edit stands during a pause: x.'],
  [['progressing', ['Applied=True/Applied every child is applied'], { deletion: 'delete' }], 'It is being deleted.'],
  [['progressing', ['Applied=False/Deleting 2 to go'], { deletion: 'delete' }], 'It is being deleted: 2 to go.'],
  [['paused', ['Ready=False', 'Paused=True'], {}, { appliedGeneration: 1 }], 'Revision 2 waits for the pause to end.'],
  [['paused', ['Ready=True', 'Paused=True'], { deletion: 'delete' }], 'Its deletion waits for the pause to end.'],
  [
    ['paused', ['Ready=False nothing is written', 'Paused=True'], { mode: 'observe' }],
    'It only observes, and is paused.',
  ],
  [['ready', ['Ready=False nothing is written'], { mode: 'observe' }], 'It only observes, and finds no difference.'],
])('%j', (given, sentence) => expect(standing(...given)).toBe(sentence));
