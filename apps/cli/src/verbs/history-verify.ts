// `history --verify`: of the service's database, or of an export, with no service.
import { ExportCheck, type ExportVerdict } from '@plumbline/audit';
import type { Link } from '@plumbline/model';
import type { Verification } from '../api/replies';
import { EXIT, Failure, refusal } from '../failure';
import { linesOf } from '../input/text-file';
import { counted } from '../output/cells';
import { printedData, type Format } from '../output/print';
import { note, printable, write } from '../output/terminal';
import type { Session } from '../session';

const HOW_TO_EXPORT = '`plumbline history --export` makes one that is whole.';

async function report(
  output: Format,
  verdict: Verification | ExportVerdict,
  subject: string,
  advice: string,
): Promise<void> {
  const { intact, entries, head, brokenAt, message = `entry ${brokenAt} does not fit` } = verdict;
  if (!(await printedData(output, verdict)) && intact) {
    await write(`intact: ${counted(entries, 'entry', 'entries')}, head ${printable(`${head?.seq}:${head?.hash}`)}\n`);
  }
  if (!intact) throw new Failure(EXIT.differs, `The ${subject} is not intact: ${message}.`, advice);
}

function noteHead(head: Link | undefined): void {
  if (!head) note('Keep the head elsewhere. Given later as --head, it also shows whether entries were cut off.');
}

export async function verifyStored(session: Session, head: Link | undefined): Promise<void> {
  const verification = await session.api.send<Verification>('GET', `${session.tenant()}/history/verify`, {
    query: head && { ...head },
  });
  const advice = 'Someone changed the database, or it was restored. Compare it with a backup or an export.';
  await report(session.output, verification, 'history', advice);
  const { checkpoint } = verification;
  if (checkpoint) note(`Retention has removed the entries up to the checkpoint ${checkpoint.seq}:${checkpoint.hash}.`);
  noteHead(head);
}

export async function verifyExport(
  output: Format,
  file: string,
  known: { head?: Link; checkpoint?: Link },
): Promise<void> {
  const check = new ExportCheck(known);
  for await (const line of linesOf(file)) check.take(line);
  const verdict = check.verdict();
  if (!verdict.entries && !verdict.unchecked)
    throw refusal(`${file} holds no entry: an export has one on each line, as JSON.`, HOW_TO_EXPORT);
  const advice =
    verdict.brokenAt === 1 && verdict.message?.startsWith('entry 1 is missing')
      ? 'The file may be cut off, since the oldest entries come last, or be only a part: a filter, or a caller with a scope, leaves entries out. If retention has removed them, give the --checkpoint that `plumbline history --verify` names.'
      : `The file was changed, or was exported with a filter or by a caller with a scope. ${HOW_TO_EXPORT}`;
  await report(output, verdict, 'export', advice);
  if (verdict.unchecked)
    note(
      `Entry ${verdict.unchecked} was not checked, nor whether older ones were cut off: that needs the checkpoint just before the export's oldest entry.`,
    );
  noteHead(known.head);
}
